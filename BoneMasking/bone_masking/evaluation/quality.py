"""What an annotator sees first and Dice hides: lost cortex, closed discs, strays and crumbs."""

import itertools
from collections.abc import Mapping

import numpy as np
from scipy import ndimage

from bone_masking.supervoxels.cortex import cortex_like
from bone_masking.supervoxels.grid import SOLID_HU
from vertebra_labeler.shared.base.levels import counts_of, level_names
from vertebra_labeler.shared.base.volume import LEFT, Array, Centres, Volume, unit

CRUMB_MM3 = 50
LEAST_BONE_MM3 = 1000
_THICKEST_SLICE_MM = 3.01
_RIM_MM = 3
_LINE_OFFSETS_MM = list(itertools.product((-3, 0, 3), repeat=2))
_ALL_NEIGHBOURS = np.ones((3, 3, 3), bool)


def cortex_kept(
    scan: Volume, mask: Array, bones: Array, names: Mapping[int, str]
) -> dict[str, float]:
    """The masked share of the cortex of each reference bone of 1 mL or more, by its name.

    `bones` has a number for each bone, and 0 elsewhere.
    """
    cortex, sizes = cortex_like(scan.voxels), np.bincount(bones[bones > 0])
    whole, kept = (
        np.bincount(bones[part], minlength=len(sizes)) for part in (cortex, cortex & mask)
    )
    return {
        names.get(number, f"bone {number}"): float(kept[number] / whole[number])
        for number in np.flatnonzero(sizes * scan.spacing.prod() >= LEAST_BONE_MM3).tolist()
        if whole[number]
    }


def discs_open(mask: Volume, centres: Centres) -> dict[str, bool]:
    """Whether each disc from C2 to S1 is open. A scan with slices over 3 mm has none to judge.

    A disc is open when most of nine lines between its bodies leave the mask in their middle half.
    """
    if mask.spacing[0] > _THICKEST_SLICE_MM:
        return {}
    discs = {}
    for upper, lower in itertools.pairwise(level_names(*counts_of(centres))[1:-1]):
        if upper not in centres or lower not in centres:
            continue
        step = centres[lower] - centres[upper]
        back = unit(np.cross(LEFT, step))
        starts = centres[upper] + _LINE_OFFSETS_MM @ np.array([back, unit(np.cross(step, back))])
        points = starts[:, None] + np.linspace(0.25, 0.75, 61)[:, None] * step
        index = np.rint(mask.to_index(points)).astype(int).clip(0, mask.shape - 1)
        leaves = (mask.voxels[tuple(index.T)] == 0).any(0)
        discs[f"{upper}-{lower}"] = bool(leaves.mean() > 0.5)
    return discs


def stray_millilitres(scan: Volume, mask: Array, organs: Array | None) -> float:
    """The masked volume in `organs`, and in equipment: pieces that lie mostly against air."""
    stray = against_air(scan, mask)
    if organs is not None:
        stray |= mask & organs
    return float(stray.sum() * scan.spacing.prod() / 1000)


def against_air(scan: Volume, mask: Array) -> Array:
    """The pieces of a mask that have more air than tissue around them, as no living bone has.

    Empty slices are padding, and no part of the scan.
    """
    pieces, count = ndimage.label(mask, _ALL_NEIGHBOURS)
    reach = np.round(_RIM_MM / scan.spacing).clip(1, 2).astype(int)
    beside = ndimage.maximum_filter(pieces, 2 * reach + 1) * ~mask
    rim = (beside > 0) & (scan.voxels.max((1, 2), keepdims=True) >= SOLID_HU)
    air = np.bincount(beside[rim], scan.voxels[rim] < SOLID_HU, count + 1)
    return np.asarray((air > 0.5 * np.bincount(beside[rim], minlength=count + 1))[pieces])


def count_crumbs(labels: Volume) -> int:
    """The number of pieces of any one label that are under 50 cubic millimetres."""
    count = 0
    for label, box in enumerate(ndimage.find_objects(labels.voxels), 1):
        if box:
            pieces, _ = ndimage.label(labels.voxels[box] == label, _ALL_NEIGHBOURS)
            count += int(
                (np.bincount(pieces[pieces > 0])[1:] * labels.spacing.prod() < CRUMB_MM3).sum()
            )
    return count
