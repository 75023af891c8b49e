"""Dropping the pieces of a mask that cannot be part of a skeleton: specks, cables and rails."""

import itertools

import numpy as np

from bone_masking.supervoxels.channels import Channels
from bone_masking.supervoxels.features import Features
from bone_masking.supervoxels.grid import SOLID_HU
from vertebra_labeler.shared.base.volume import Array, Volume

from .context import bone_pieces
from .specimens import is_flesh

_LEAST_BONE_MM3 = 70  # A lone piece that is smaller is a speck of calcium or of noise.
_PROBES = np.array(list(itertools.product((-2, 2), repeat=3)))  # About 5 mm from a supervoxel.
# Of the air and flesh around a piece. A rib has lung on one side at most, and a finger none.
_MOST_AIR = 0.6


def without_specks(working: Volume, features: Features, bone: Array) -> Array:
    """The choice of supervoxels, without the lone pieces that are too small to be bones."""
    pieces = bone_pieces(features, bone)
    volumes = np.bincount(pieces, features.sizes * bone) * working.spacing.prod()
    return bone & (volumes > _LEAST_BONE_MM3)[pieces]


def without_pieces_in_air(channels: Channels, features: Features, bone: Array) -> Array:
    """The choice of supervoxels, without the pieces that have too little flesh around them."""
    pieces, sizes = bone_pieces(features, bone), features.sizes * bone
    working = channels.scan
    probes = np.rint(working.to_index(features.middles)).astype(int)[:, None] + _PROBES
    index = tuple(probes.clip(0, working.shape - 1).T)
    around = working.voxels[index]
    # What passes for the piece's own marrow is no flesh around it.
    kinds = around < SOLID_HU, is_flesh(around) & (channels.logits[index] <= 0)
    air, flesh = (np.bincount(pieces, sizes * kind.mean(0)) for kind in kinds)
    return bone & (air <= _MOST_AIR * (air + flesh))[pieces]
