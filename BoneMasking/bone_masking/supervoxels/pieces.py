"""Giving a labelled mask's small pieces to the label that they lie against."""

import numpy as np
from scipy import ndimage

from vertebra_labeler.shared.base.volume import Array


def absorb_small_pieces(labels: Array, least_voxels: Array, takers: Array, is_cut: Array) -> None:
    """Relabels, in place, each small piece as the label that it lies most against.

    For each label, `least_voxels` says how large a piece must be to stay, and `takers` whether it
    may take pieces. A piece that touches no taker stays, and so does one with a voxel in
    `is_cut`, as it may go on beyond the array.
    """
    for label, box in reversed(list(enumerate(ndimage.find_objects(labels), 1))):
        if box is None or not least_voxels[label]:
            continue
        box = _widened(box)
        region = labels[box]
        pieces, _ = ndimage.label(region == label)
        is_small = np.bincount(pieces[pieces > 0], minlength=1) < least_voxels[label]
        is_small[pieces[is_cut[box]]] = False
        for piece, own_box in enumerate(ndimage.find_objects(pieces), 1):
            if is_small[piece]:
                around = _widened(own_box)
                _absorb(region[around], pieces[around] == piece, takers)


def _widened(box: tuple[slice, ...]) -> tuple[slice, ...]:
    return tuple(slice(max(side.start - 1, 0), side.stop + 1) for side in box)


def _absorb(labels: Array, piece: Array, takers: Array) -> None:
    beside = labels[ndimage.binary_dilation(piece) & ~piece]
    if takers[beside].any():
        labels[piece] = np.bincount(beside[takers[beside]]).argmax()
