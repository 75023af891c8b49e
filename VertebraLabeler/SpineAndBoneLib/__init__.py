"""The Slicer code that both modules use."""
