"""Reading a segment, which is made of voxels, by supervoxel."""

from collections.abc import Callable

import numpy as np

from vertebra_labeler.shared.base.volume import Array

from .canvas import NO_PROBE, Canvas, VoxelPatch

Reader = Callable[[Array], Array]  # Whether each of these voxels of the scan is in the segment.


def present_labels(canvas: Canvas, read: Reader) -> Array:
    """Whether each supervoxel is in the segment, judged by one of its voxels.

    One that owns no voxel, as between thick slices, goes by its neighbours on its own side of the
    model's edge.
    """
    probed = canvas.probes != NO_PROBE
    labels = np.zeros(canvas.count, bool)
    labels[probed] = read(canvas.probe_indices(probed))
    unprobed, neighbours, areas = canvas.unprobed_links
    votes = np.bincount(unprobed, np.where(labels[neighbours], areas, -areas), canvas.count)
    labels[~probed] = np.where(votes, votes > 0, canvas.automatic & labels.any())[~probed]
    return labels


def without_edits(piece: VoxelPatch, read: Reader, read_unedited: Reader) -> VoxelPatch:
    """A piece, less the voxels that the user has changed."""
    index, mask = piece.indices(), piece.mask.copy()
    mask[piece.mask] = read(index) == read_unedited(index)
    return VoxelPatch(piece.start, mask)
