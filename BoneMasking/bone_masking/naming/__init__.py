"""Which bone each supervoxel of a mask belongs to, given the naming network's opinion."""
