"""Cutting a scan into supervoxels, and describing them."""
