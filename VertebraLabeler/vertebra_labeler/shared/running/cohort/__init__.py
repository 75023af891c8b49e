"""Many scans in one call. `run.py` finds them, plans their jobs, runs those and sums them up."""
