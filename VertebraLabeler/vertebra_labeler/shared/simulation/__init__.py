"""Altering real scans, and making scans from label maps."""
