"""Vertebral body centres from a mask of whole vertebrae."""

import numpy as np
from scipy import ndimage

from vertebra_labeler.shared.base.levels import ALL_LEVELS, LEVEL_OF_LABEL, SACRUM_LABEL
from vertebra_labeler.shared.base.volume import Array, Centres, Volume, unit

_CUT_WITHIN_MM = 9  # A body whose centre is this near the scan's end has lost part of itself.
_CORE_DEPTH = 0.6  # As a share of the greatest. Pedicles and processes are shallower.
_DENS_HEIGHT_MM = 14
_S1_TO_S2_MM = 26


def body_centres(mask: Volume) -> Centres:
    """The centre of each body in a mask with VerSe's numbers, but for any that the scan cuts."""
    found = {}
    for label, box in enumerate(ndimage.find_objects(mask.voxels.astype(np.uint8)), 1):
        if box is not None and label in LEVEL_OF_LABEL:
            part = mask.cropped([s.start - 1 for s in box], [s.stop + 1 for s in box])
            found[LEVEL_OF_LABEL[label]] = part.with_voxels(part.voxels == label)
    centres = {level: _core(part) for level, part in found.items()}
    if "C1" in found and "C2" in found:
        centres["C1"] = _dens_within(found["C1"], found["C2"])
    if {"L5", "S1"} <= centres.keys() and (mask.voxels == SACRUM_LABEL).any():
        centres["S2"] = _second_sacral(mask, centres["L5"], centres["S1"])
    return {
        level: centres[level]
        for level in ALL_LEVELS
        if level in centres and mask.depth_of(centres[level])[0] > _CUT_WITHIN_MM
    }


def _depth(part: Volume) -> Array:
    """How far each voxel lies inside the mask, in millimetres."""
    return ndimage.distance_transform_edt(np.pad(part.voxels, 1), part.spacing)[1:-1, 1:-1, 1:-1]


def _core(part: Volume) -> Array:
    """The middle of a vertebra's thickest part, which is its body."""
    depth = _depth(part)
    pieces, _ = ndimage.label(depth > _CORE_DEPTH * depth.max())
    # The laminae of a neck vertebra can be as thick as its body, but they are smaller.
    largest = np.bincount(pieces[pieces > 0]).argmax()
    return part.to_lps(np.argwhere(pieces == largest).mean(0))


def _dens_within(atlas: Volume, axis: Volume) -> Array:
    """C1's centre: the middle of C2's dens, which stands in the front of its ring."""
    ring, peg = (part.to_lps(np.argwhere(part.voxels)) for part in (atlas, axis))
    dens = peg[peg[:, 1] < ring[:, 1].mean() + 5]
    return dens[dens[:, 2] > dens[:, 2].max() - _DENS_HEIGHT_MM].mean(0)


def _second_sacral(mask: Volume, last_lumbar: Array, first: Array) -> Array:
    """S2's centre: the sacrum's middle, a step beyond S1 and bent back as the sacrum is."""
    guess = first + _S1_TO_S2_MM * unit(first - last_lumbar + [0, 12, 0])
    near = mask.around(guess, 12)
    bone = np.argwhere(near.voxels == SACRUM_LABEL)
    return near.to_lps(bone.mean(0)) if len(bone) else guess
