"""Each bone's volume and density."""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from vertebra_labeler.errors import UserError
from vertebra_labeler.shared.base.volume import Array, Volume

from .bone_mask import BoneMask, Segment

__all__ = ["Measurement", "measure_bones"]

_BLANK_HU = -950  # A line of voxels that is all below this has missed the patient, or is padding.
_EDGE_MM = 2.0  # The field of view's rim is blurred, so a mask may stop this far short of it.
_SAME_GRID_MM = 0.01


@dataclass(frozen=True)
class Measurement:
    """What one segment of a mask measures.

    Attributes:
        segment: The bone.
        millilitres: Its volume, marrow included.
        mean_hu: The mean Hounsfield units of its voxels.
        cut_by_edge: Whether it reaches the edge of what was scanned, so that some may be missing.
    """

    segment: Segment
    millilitres: float
    mean_hu: float
    cut_by_edge: bool


def measure_bones(mask: BoneMask, scan: Volume) -> list[Measurement]:
    """Measures each segment that has any voxel, in the mask's order.

    Args:
        mask: What `mask_bones` or `Masker.mask` gave.
        scan: The scan that it was made from, with its axes in any order.

    Raises:
        UserError: If the mask is not on the scan's grid.

    Example:
        >>> scan = Volume.axial(np.full((20, 20, 20), 300), spacing=1, origin=(0, 0, 0))
        >>> labels = scan.with_voxels(np.pad(np.ones((10, 10, 10), np.uint8), 5))
        >>> (bone,) = measure_bones(BoneMask(labels), scan)
        >>> round(bone.millilitres, 2), bone.mean_hu, bone.cut_by_edge
        (1.0, 300.0, False)
    """
    labels = mask.labels
    if not _is_same_grid(labels, scan):
        labels, scan = labels.reoriented(), scan.reoriented()
    if not _is_same_grid(labels, scan):
        raise UserError("the mask is not on this scan's grid")
    across_slices, across_rows, across_columns = (_edge_along(scan, axis) for axis in range(3))
    counts, known, sums, at_edge = np.zeros((4, 256))
    for number, plane in enumerate(labels.voxels):
        rows, columns = np.nonzero(plane != 0)
        found, values = plane[rows, columns], scan.voxels[number, rows, columns]
        is_known = np.isfinite(values)
        is_edge = (
            across_slices[rows, columns]
            | across_rows[number, columns]
            | across_columns[number, rows]
        )
        counts += np.bincount(found, minlength=256)
        known += np.bincount(found[is_known], minlength=256)
        sums += np.bincount(found[is_known], values[is_known], minlength=256)
        at_edge += np.bincount(found[is_edge], minlength=256)
    millilitres = counts * abs(np.linalg.det(labels.affine)) / 1000
    means = sums / np.where(known > 0, known, np.nan)
    return [
        Measurement(
            each,
            float(millilitres[each.label]),
            float(means[each.label]),
            bool(at_edge[each.label]),
        )
        for each in mask.segments
        if counts[each.label]
    ]


def _is_same_grid(one: Volume, other: Volume) -> bool:
    return one.voxels.shape == other.voxels.shape and np.allclose(
        one.corners(), other.corners(), rtol=0, atol=_SAME_GRID_MM
    )


def _edge_along(scan: Volume, axis: int) -> Array:
    """Which lines of voxels along an axis lie at the edge of what was scanned.

    That is the grid's own edge, and that of any padding: blank slices, or the corners around a
    round field of view. Within a body, there is flesh between every bone and a line of air.
    """
    is_blank = ~(np.fmax.reduce(scan.voxels, axis) > _BLANK_HU)
    reach = np.maximum(_EDGE_MM // np.delete(scan.spacing, axis), 1).astype(int)
    is_edge = ndimage.maximum_filter(is_blank, 2 * reach + 1)
    is_edge[[0, -1], :] = is_edge[:, [0, -1]] = True
    return is_edge
