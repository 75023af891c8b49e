"""Dropping the pieces of a mask that cannot be part of a skeleton: specks, cables and rails."""

import itertools

import numpy as np

from bone_masking.supervoxels.features import Features
from bone_masking.supervoxels.grid import SOLID_HU
from vertebra_labeler.shared.base.volume import Array, Volume

from .context import bone_pieces

_LEAST_BONE_MM3 = 70  # A lone piece that is smaller is a speck of calcium or of noise.
_PROBES = np.array(list(itertools.product((-2, 2), repeat=3)))  # About 5 mm from a supervoxel.
_MOST_AIR = 0.5  # A rib has lung on one side at most, and a finger has flesh all round.
_FLESH_HU = (-200, 150)
_FLESH_PER_BONE = 2  # A patient has several times more than this, and a specimen only its marrow.
_STRIDE = 4


def without_loose_pieces(working: Volume, features: Features, bone: Array) -> Array:
    """The choice of supervoxels without specks and, in a patient, without what lies in air."""
    pieces, sizes = bone_pieces(features, bone), features.sizes * bone
    voxels = np.bincount(pieces, sizes)
    kept = voxels * working.spacing.prod() > _LEAST_BONE_MM3
    sampled = working.voxels[::_STRIDE, ::_STRIDE, ::_STRIDE]
    flesh = np.count_nonzero((sampled > _FLESH_HU[0]) & (sampled < _FLESH_HU[1])) * _STRIDE**3
    if flesh > _FLESH_PER_BONE * sizes.sum():
        index = np.rint(working.to_index(features.middles)).astype(int)[:, None] + _PROBES
        air = (working.voxels[tuple(index.clip(0, working.shape - 1).T)] < SOLID_HU).mean(0)
        kept &= np.bincount(pieces, sizes * air) <= _MOST_AIR * voxels
    return bone & kept[pieces]
