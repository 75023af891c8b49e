"""Finishing a mask by supervoxel. None of it needs torch, so it runs in Slicer itself."""
