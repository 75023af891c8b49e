"""How a training cache stores scans."""

from collections.abc import Mapping

import numpy as np

from vertebra_labeler.shared.base.volume import AIR_HU, Array, Volume

_STEP_HU = 20
_LUNG_CODE = 36  # Below -300 HU the steps are coarser: lung texture costs bytes and names nothing.


def encoded(volume: Volume) -> Volume:
    codes = np.clip(np.round((volume.voxels - AIR_HU) / _STEP_HU), 0, 255)
    codes = np.where(codes < _LUNG_CODE, np.round(codes / 9) * 9, codes)
    return volume.with_voxels(codes.astype(np.uint8))


def decoded(volume: Volume) -> Volume:
    return volume.with_voxels(volume.voxels * np.float32(_STEP_HU) + np.float32(AIR_HU))


def volume_arrays(key: str, volume: Volume) -> dict[str, Array]:
    return {key: volume.voxels, f"{key}.affine": volume.affine}


def stored_volume(arrays: Mapping[str, Array], key: str) -> Volume:
    return Volume(arrays[key], arrays[f"{key}.affine"])
