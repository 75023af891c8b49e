"""The Slicer side of the labeller: panel, scene logic and the worker's client."""
