"""Volumes, levels and files. Nothing here needs torch."""
