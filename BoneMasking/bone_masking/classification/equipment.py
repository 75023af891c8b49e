"""Parts of the table and its fittings that, seen from close by, pass for bone in flesh."""

import numpy as np
from scipy import ndimage

from vertebra_labeler.shared.base.volume import Array, Volume

_STRIDE = 2
_THICK_HU = -300
_FLESH_HU = (-150, 120)
_METAL_HU = 900
_LEAST_FLESH = 0.3  # Trunks, heads and limbs have half or more.
_MARGIN = 3  # In strides. It gives back what the erosion took, and the blur beyond.


def in_equipment(working: Volume, points: Array) -> Array:
    """Whether each point is in a thing without flesh that lies behind the patient, or is metal.

    Being apart from the trunk is not enough, since a limb may not join it within the scan.
    """
    hounsfield = working.voxels[::_STRIDE, ::_STRIDE, ::_STRIDE]
    # The erosion parts what only a thin shell or a touch joins.
    things = np.empty(hounsfield.shape, np.int32)
    count = ndimage.label(ndimage.minimum_filter(hounsfield > _THICK_HU, 3), output=things)
    found = np.zeros(len(points), bool)
    if count < 2:
        return found
    inside = things > 0
    owners, values = things[inside] - 1, hounsfield[inside]
    sizes = np.bincount(owners)
    patient, boxes = sizes.argmax(), ndimage.find_objects(things)
    flesh = ndimage.minimum_filter((hounsfield > _FLESH_HU[0]) & (hounsfield < _FLESH_HU[1]), 3)
    fleshy = np.bincount(owners, flesh[inside]) > _LEAST_FLESH * sizes
    if not fleshy[patient]:  # Dry bones, or a phantom.
        return found
    behind = np.array([box[1].start for box in boxes]) > boxes[patient][1].stop + 2 * _MARGIN
    metal = np.bincount(owners, values > _METAL_HU) > sizes / 2
    equipment = np.r_[False, (behind | metal) & ~fleshy]
    if not equipment.any():
        return found
    near, spared = (
        ndimage.maximum_filter(kind[things], 2 * _MARGIN + 1)
        for kind in (equipment, np.r_[False, ~equipment[1:]])
    )
    index = np.rint(working.to_index(points) / _STRIDE).astype(int)
    return np.asarray((near & ~spared)[tuple(index.clip(0, np.subtract(things.shape, 1)).T)])
