"""Telling a patient from a specimen, whose bones may lie in air and have no flesh."""

import numpy as np

from bone_masking.supervoxels.channels import Channels
from vertebra_labeler.shared.base.volume import Array

_FLESH_HU = (-200, 150)
_FLESH_PER_BONE = 2  # A patient has several times more than this, and a specimen only its marrow.
_STRIDE = 4


def is_flesh(hounsfield: Array) -> Array:
    return (hounsfield > _FLESH_HU[0]) & (hounsfield < _FLESH_HU[1])


def is_specimen(channels: Channels) -> bool:
    sampled = (slice(None, None, _STRIDE),) * 3
    flesh = np.count_nonzero(is_flesh(channels.scan.voxels[sampled]))
    return bool(flesh <= _FLESH_PER_BONE * np.count_nonzero(channels.logits[sampled] > 0))
