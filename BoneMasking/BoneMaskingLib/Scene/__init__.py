"""Bone masking's scene logic. It has no widgets."""
