"""Splitting a bone mask into its vertebrae, given their centres."""

import numpy as np
import torch
from scipy import ndimage
from torch import nn

from bone_masking.bone_names import LABEL_OF_LEVEL, OTHER_BONE_LABEL, SACRUM_LEVEL
from bone_masking.kinds import FIRST_SPARE_LABEL, KIND_OF_LABEL, Kind
from bone_masking.supervoxels.grid import box_of
from bone_masking.supervoxels.pieces import absorb_small_pieces
from vertebra_labeler.shared.base.levels import counts_of, level_names
from vertebra_labeler.shared.base.volume import Array, Centres, Volume, transform
from vertebra_labeler.shared.nets.devices import to_array
from vertebra_labeler.shared.nets.layers import run
from vertebra_labeler.shared.nets.resampling import grid_points, network_scale, sample

from .vertebra_patches import Patch, network_input

_LEAST_LOGIT = -1.0  # What is known to be bone needs less to count as this vertebra.
_LEAST_LOGIT_IF_NAMED = 1.0  # And what has been named as a rib, or another bone, needs more.
_SACRUM_HANDICAP = 100  # More than any logit: the sacrum is seen coarsely, so it yields to S1.
_EDGE_MM = 8.0  # A centre this near the scan's end is one that the labeller may have left out.
_FURTHEST_OUTSIDE_MM = 35.0  # A spinous process may hang this far below its centre.
_SPINE_MARGIN_MM = 15.0
# A piece of other bone that touches a vertebra is part of it, unless it is as large as a stump rib.
_LEAST_VERTEBRA_PIECE_MM3, _LEAST_OTHER_PIECE_MM3 = 100, 800
# Where ribs are named, what is left between a rib and a vertebra is the rib's head.
_LARGEST_RIB_HEAD_MM3 = 8000
_LEAST_PIECE = 0.05  # Of the largest piece.


@torch.inference_mode()
def patch_logits(network: nn.Module, scan: Volume, patch: Patch) -> Array:
    near = scan.around(patch.grid.corners(), 3)
    scaled = network_scale(sample(near, grid_points(patch.grid)))
    return to_array(run(network, network_input(scaled, patch.guides())[None])[0, 0])


def with_cut_ends(centres: Centres, scan: Volume) -> Centres:
    """Adds the vertebra that each end of the scan cuts, whose centre is out of sight."""
    if len(centres) < 2:
        return centres
    levels, points = level_names(*counts_of(centres)), list(centres.values())
    found = dict(centres)
    for level, side, last, before in (
        (next(iter(centres)), -1, points[0], points[1]),
        (next(reversed(centres)), 1, points[-1], points[-2]),
    ):
        rank, beyond = levels.index(level) + side, 2 * last - before
        if 0 <= rank < len(levels) and scan.depth_of(beyond).min() < _EDGE_MM:
            found[levels[rank]] = beyond
    return {level: found[level] for level in levels if level in found}


def outline_vertebrae(network: nn.Module, scan: Volume, centres: Centres) -> dict[str, Volume]:
    """The logits of each vertebra that the scan may show, in a patch around it."""
    patches = (
        Patch.around(level, centres)
        for level, centre in centres.items()
        if scan.depth_of(centre).min() > -_FURTHEST_OUTSIDE_MM
    )
    return {
        patch.level: patch.grid.with_voxels(_without_specks(patch_logits(network, scan, patch)))
        for patch in patches
    }


def split_vertebrae(labels: Volume, outlines: dict[str, Volume]) -> None:
    """Renumbers, in place, the bone of `labels` that each vertebra claims most strongly."""
    claims = []
    for level, logits in outlines.items():
        if (logits.voxels > _LEAST_LOGIT).any():
            voxels, strengths = _claim(logits, labels)
            if level == SACRUM_LEVEL:
                strengths -= _SACRUM_HANDICAP
            claims.append((voxels, strengths, np.full(len(voxels), LABEL_OF_LEVEL[level])))
    if not claims:
        return
    voxels, strengths, numbers = map(np.concatenate, zip(*claims, strict=True))
    held = labels.voxels[np.unravel_index(voxels, labels.voxels.shape)]
    is_free = np.isin(held, (OTHER_BONE_LABEL, LABEL_OF_LEVEL[SACRUM_LEVEL]))
    order = np.argsort(-strengths)
    order = order[(is_free | (strengths > _LEAST_LOGIT_IF_NAMED))[order]]
    voxels, first = np.unique(voxels[order], return_index=True)
    numbers = numbers[order[first]]
    labels.voxels[np.unravel_index(voxels, labels.voxels.shape)] = numbers
    if len(voxels):
        _tidy(labels, voxels)


def _tidy(labels: Volume, claimed: Array) -> None:
    """Gives crumbs, osteophytes and the tips of processes to the bone that they are part of."""
    index = np.unravel_index(claimed, labels.voxels.shape)
    margin = np.ceil(_SPINE_MARGIN_MM / labels.spacing).astype(int)
    start = np.array([axis.min() for axis in index]) - margin
    stop = np.array([axis.max() for axis in index]) + margin + 1
    spine = labels.cropped(start, stop).voxels
    is_cut = np.zeros(spine.shape, bool)
    for axis in range(3):
        faces = np.moveaxis(is_cut, axis, 0)
        faces[0] |= start[axis] > 0
        faces[-1] |= stop[axis] < labels.shape[axis]
    voxel_mm3, is_other = labels.spacing.prod(), np.arange(256) == OTHER_BONE_LABEL
    is_rib = (KIND_OF_LABEL == Kind.RIB) | (np.arange(256) >= FIRST_SPARE_LABEL)
    if is_rib[spine[::2, ::2, ::2]].any():
        # What the scan's ends cut may be a vertebra that has no centre.
        at_ends = is_cut.copy()
        labels.with_voxels(at_ends).reoriented().voxels[[0, -1]] = True
        absorb_small_pieces(spine, is_other * _LARGEST_RIB_HEAD_MM3 / voxel_mm3, is_rib, at_ends)
    least_mm3 = np.where(is_other, _LEAST_OTHER_PIECE_MM3, _LEAST_VERTEBRA_PIECE_MM3)
    absorb_small_pieces(spine, least_mm3 / voxel_mm3, np.arange(256) > 0, is_cut)


def _without_specks(logits: Array) -> Array:
    pieces, count = ndimage.label(logits > _LEAST_LOGIT, np.ones((3, 3, 3)))
    sizes = np.bincount(pieces.ravel())
    small = sizes < _LEAST_PIECE * sizes[1:].max(initial=0)
    return np.where(small[pieces] & (pieces > 0), -10, logits) if count > 1 else logits


def _claim(logits: Volume, labels: Volume) -> tuple[Array, Array]:
    """The flat indices of the bone that a vertebra could own, and its logit at each."""
    box = labels.around(logits.cropped(*box_of(logits.voxels > _LEAST_LOGIT)).corners(), 0)
    index = np.argwhere(box.voxels)
    in_patch = transform(np.linalg.solve(logits.affine, box.affine), index)
    strengths = ndimage.map_coordinates(logits.voxels, in_patch.T, order=1, cval=-10)
    index = index[strengths > _LEAST_LOGIT] + np.rint(labels.to_index(box.affine[:3, 3])).astype(
        int
    )
    return np.ravel_multi_index(tuple(index.T), labels.voxels.shape), strengths[
        strengths > _LEAST_LOGIT
    ]
