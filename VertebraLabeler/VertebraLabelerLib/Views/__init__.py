"""What the module does in Slicer's views."""
