"""A small stand-in for desktop Slicer's Qt side, around slicer-core's real scene and views."""
