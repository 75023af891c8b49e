"""Telling a CT volume in Hounsfield units from anything else."""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from vertebra_labeler.errors import ScanError

from .volume import AIR_HU, Volume

MAX_VOXELS = 4_500_000_000  # A 2 m body at 0.5 mm on a 1024 matrix has 4.2 thousand million.
MAX_EXTENT_MM = (3000, 1200, 1200)  # Longest side first.


def check_grid(size: Sequence[int], spacing: ArrayLike, components: int = 1) -> None:
    """Refuses, before any voxel is read, what is not one volume of a possible size."""
    if components != 1:
        raise ScanError("it is a colour or vector image, not a CT")
    if len(size) < 3 or min(size[:3]) < 2:
        raise ScanError("it is a single slice, not a volume: for DICOM, give the folder")
    if (count := math.prod(size[3:])) > 1:
        raise ScanError(f"it holds {count} volumes: save one of them by itself")
    if math.prod(size) > MAX_VOXELS:
        raise ScanError(f"it has {math.prod(size):,} voxels, and the limit is {MAX_VOXELS:,}")
    extent = np.sort(np.multiply(size[:3], np.asarray(spacing)[:3]))[::-1]
    if not (extent <= MAX_EXTENT_MM).all() or extent[0] < 10:
        sides = " x ".join(f"{side:.4g}" for side in extent)
        raise ScanError(f"its header makes it {sides} mm, which no patient is: check the spacing")


def check_hounsfield(scan: Volume) -> None:
    """In Hounsfield units fat and air are well below zero, and most of a body is near it."""
    values = scan.voxels[tuple(slice(None, None, max(size // 48, 1)) for size in scan.shape)]
    values = values[np.isfinite(values)].astype(np.float32)
    if not values.size:
        raise ScanError("it holds no numbers, only NaN")
    values = values[values > AIR_HU + 10]  # Padding can be negative in any image.
    if (values < -40).sum() < 0.002 * values.size:
        tissue = values[values > 500]
        if tissue.size and (np.abs(tissue - 1020) < 150).mean() > 0.5:
            raise ScanError(
                "it looks like a CT that is not in Hounsfield units: its values are about 1000 "
                "too high"
            )
        raise ScanError(
            "it is an MRI, or another image that is not a CT in Hounsfield units: nothing in it "
            "is as dark as fat"
        )
    solid = values[values > -400]
    if (np.abs(solid) < 250).sum() < 0.1 * solid.size:
        raise ScanError(
            "it is not a CT in Hounsfield units: nothing in it has the density of soft tissue"
        )
