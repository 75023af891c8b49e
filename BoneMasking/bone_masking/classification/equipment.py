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
_THIN_PARTS = 6  # In strides: how far a fingertip may reach beyond all that is thick.


def in_equipment(working: Volume, points: Array) -> Array:
    """Whether each point is in a thing without flesh that lies behind the patient, or is metal."""
    things, equipment, _ = _thick_things(working)
    if not equipment.any():
        return np.zeros(len(points), bool)
    near, spared = (
        ndimage.maximum_filter(np.r_[False, kind][things], 2 * _MARGIN + 1)
        for kind in (equipment, ~equipment)
    )
    index = np.rint(working.to_index(points) / _STRIDE).astype(int)
    return np.asarray((near & ~spared)[tuple(index.clip(0, np.subtract(things.shape, 1)).T)])


def rows_of_patient(working: Volume) -> int:
    """How many rows, from the front, have more in them than the table."""
    _, equipment, backs = _thick_things(working)
    rows = int(working.shape[1])
    return min(rows, (backs[~equipment].max() + _THIN_PARTS) * _STRIDE) if len(backs) else rows


def _thick_things(working: Volume) -> tuple[Array, Array, Array]:
    """The things, numbered from 1; whether each is equipment; and the row behind each.

    Being apart from the trunk is not enough, since a limb may not join it within the scan.
    """
    hounsfield = np.ascontiguousarray(working.voxels[::_STRIDE, ::_STRIDE, ::_STRIDE])
    # The erosion parts what only a thin shell or a touch joins.
    things = np.empty(hounsfield.shape, np.int32)
    count = ndimage.label(_eroded(hounsfield > _THICK_HU), output=things)
    if not count:
        return things, np.zeros(0, bool), np.zeros(0, int)
    inside = things > 0
    owners, values = things[inside] - 1, hounsfield[inside]
    sizes = np.bincount(owners)
    patient = sizes.argmax()
    fronts, backs = np.array([(b[1].start, b[1].stop) for b in ndimage.find_objects(things)]).T
    flesh = _eroded((hounsfield > _FLESH_HU[0]) & (hounsfield < _FLESH_HU[1]))
    fleshy = np.bincount(owners, flesh[inside]) > _LEAST_FLESH * sizes
    if not fleshy[patient]:  # Dry bones or a phantom, which may have parts anywhere.
        return things, np.zeros(count, bool), np.full(count, working.shape[1])
    behind = fronts > backs[patient] + 2 * _MARGIN
    metal = np.bincount(owners, values > _METAL_HU) > sizes / 2
    return things, (behind | metal) & ~fleshy, backs


def _eroded(mask: Array) -> Array:
    """As a minimum filter of three voxels a side, which is several times slower."""
    mask = mask.copy()
    for axis in range(3):
        along = np.moveaxis(mask, axis, 0)
        pairs = along[1:] & along[:-1]
        along[1:] &= pairs
        along[:-1] &= pairs
    return mask
