"""Reading a scan between its voxels, without torch."""

import numpy as np
from scipy import ndimage

from .volume import AIR_HU, Array, Volume


def hounsfield_at(scan: Volume, points: Array) -> Array:
    """Trilinear values at (..., 3) LPS points, and air beyond the outermost voxels' far faces."""
    index = scan.to_index(points)
    values = ndimage.map_coordinates(
        scan.voxels, np.moveaxis(index, -1, 0), np.float32, order=1, mode="nearest"
    )
    is_inside = ((index >= -0.5) & (index <= scan.shape - 0.5)).all(-1)
    return np.where(is_inside & ~np.isnan(values), values, np.float32(AIR_HU))
