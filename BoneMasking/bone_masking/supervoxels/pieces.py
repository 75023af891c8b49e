"""Giving a labelled mask's small pieces to the label that they lie against."""

import numpy as np
from scipy import ndimage

from vertebra_labeler.shared.base.volume import Array

_NEIGHBOURS = np.argwhere(np.ones((3, 3, 3))) - 1


def absorb_small_pieces(labels: Array, least_voxels: Array, takers: Array, is_cut: Array) -> None:
    """Relabels, in place, each small piece as the label that it lies most against.

    For each label, `least_voxels` says how large a piece must be to stay, and `takers` whether it
    may take pieces. A piece that touches no taker stays, and so does one with a voxel in
    `is_cut`, as it may go on beyond the array.
    """
    for label, box in reversed(list(enumerate(ndimage.find_objects(labels), 1))):
        if box is None or not least_voxels[label]:
            continue
        box = tuple(slice(max(side.start - 1, 0), side.stop + 1) for side in box)
        region = labels[box]
        pieces, _ = ndimage.label(region == label)
        is_small = np.bincount(pieces[pieces > 0], minlength=1) < least_voxels[label]
        is_small[pieces[is_cut[box]]] = is_small[0] = False
        index = np.argwhere(is_small[pieces])
        owners = pieces[tuple(index.T)]
        contact = np.zeros((len(is_small), len(takers)), np.int32)
        for step in _NEIGHBOURS:
            beside = region[tuple((index + step).clip(0, np.subtract(region.shape, 1)).T)]
            taking = takers[beside] & (beside != label)
            np.add.at(contact, (owners[taking], beside[taking]), 1)
        region[tuple(index.T)] = np.where(contact.any(1), contact.argmax(1), label)[owners]
