"""The Supervoxel Paint effect: its tool, gestures and displays."""
