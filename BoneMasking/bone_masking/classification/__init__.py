"""Deciding which supervoxels are bone."""
