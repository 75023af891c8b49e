"""Running a command over one scan, or unattended over many."""
