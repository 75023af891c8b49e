"""Running an engine on one scan, on a cohort, or for Slicer."""
