"""Turning a network's opinion of an unmasked scan into labels that are safe to learn from."""

import numpy as np
from scipy import ndimage

from bone_masking.evaluation.quality import against_air
from bone_masking.supervoxels.channels import probabilities
from bone_masking.supervoxels.cortex import cortex_like
from vertebra_labeler.shared.base.volume import Array, Volume

from .examples import Tissue
from .tissues import DENSE_HU, in_valley, large_pieces, near

# Probabilities of bone.
_SURE = 0.85
_LIKELY = 0.55
_DOUBTFUL = 0.3
_RULED_OUT = 0.03
_LONE_MM3 = 4000
_SPECK_MM3 = 600
_CORTEX_STEPS = 3  # So many voxels of cortex that runs on from the mask are taken to be bone.
_CORTEX_REACH_MM = 18
_MARROW_REACH_MM = 35  # Half the width of the widest marrow, which may be as dark as fat.


def from_logits(scan: Volume, logits: Array) -> Array:
    """The tissues of a scan, from a teacher's packed logits on the same grid.

    What the teacher is unsure of teaches nothing. Nor does dense tissue that runs on from its
    mask, which may be bone that it missed.
    """
    chance, spacing = probabilities(logits), scan.spacing
    valley = in_valley(scan.voxels)
    ridge = cortex_like(scan.voxels) & ~valley
    bone = large_pieces(chance > _LIKELY, spacing, _SPECK_MM3)
    stray = against_air(scan, bone) | _far_from_the_skeleton(bone, spacing)
    possible = chance > _RULED_OUT
    bone = ndimage.binary_dilation(bone & ~stray, iterations=_CORTEX_STEPS, mask=ridge & possible)
    bone = _without_cavities(bone, scan.voxels)

    steps = round(_CORTEX_REACH_MM / spacing.min())
    missed = ndimage.binary_dilation(bone, iterations=steps, mask=ridge) & ~bone
    dense = scan.voxels > DENSE_HU
    unsure = ((chance > _DOUBTFUL) | (possible & dense)) & near(bone, spacing, 9)
    # Learning from its own edges would make a network draw them ever tighter.
    unsure |= ndimage.binary_dilation(bone) & (scan.voxels > DENSE_HU / 2)
    # A dark line between two cortices is a joint, unless the teacher is sure that it is marrow.
    unsure = np.where(valley, bone & (chance < _SURE), unsure & ~bone)
    unsure |= (near(missed & ~near(bone, spacing, 1.5), spacing, 3) | missed) & ~bone
    kinds = [Tissue.UNKNOWN, Tissue.BONE, Tissue.MISTAKEN]
    return np.select([unsure, bone, stray], kinds).astype(np.uint8)


def without_teacher(scan: Volume) -> Array:
    """The tissues of a scan of which nothing is known, but that bone is dense or ringed."""
    dense = scan.voxels > DENSE_HU
    # Marrow has something dense on both sides of it, along two axes at least.
    sides = np.zeros(scan.shape, np.uint8)
    for axis, spacing in enumerate(scan.spacing):
        size = 2 * round(_MARROW_REACH_MM / spacing) + 1
        grown = ndimage.maximum_filter1d(dense, size, axis)
        sides += ndimage.minimum_filter1d(grown, size, axis)
    unknown = near(sides >= 2, scan.spacing, 1.5) & (scan.voxels > -200)
    return unknown * np.uint8(Tissue.UNKNOWN)


def _without_cavities(bone: Array, hounsfield: Array) -> Array:
    """What bone wholly encloses is marrow, unless it is a sinus."""
    outside, _ = ndimage.label(~bone)
    sizes = np.bincount(outside.ravel())
    return bone | ((sizes < 0.01 * bone.size)[outside] & (hounsfield > -200))


def _far_from_the_skeleton(bone: Array, spacing: Array) -> Array:
    """The small pieces that no large one is near, unless they run out of the scan."""
    groups, _ = ndimage.label(near(bone, spacing, 6))
    small = np.bincount(groups[bone], minlength=groups.max() + 1) * spacing.prod() < _LONE_MM3
    for axis in range(3):
        small[groups.take([0, -1], axis)] = False
    return bone & small[groups]
