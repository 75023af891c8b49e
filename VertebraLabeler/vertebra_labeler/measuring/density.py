"""The density of a body's trabecular bone."""

import numpy as np
from scipy import ndimage

from vertebra_labeler.shared.base.sampling import hounsfield_at
from vertebra_labeler.shared.base.volume import Volume

from .bodies import Region, as_tuples
from .reasons import CLIPPED, TOO_SMALL, UNEVEN, Untrusted
from .shape import Shape

# In shares of the body's half depth and half width. The region ends well in front of the
# basivertebral vein, which enters by the posterior wall.
_FORWARD_SHIFT, _DEPTH_SHARE, _WIDTH_SHARE = 0.2, 0.45, 0.5
_HEIGHT_SHARE = 0.27  # Of the whole height.
_CLEARANCE_MM = 2.5  # From each endplate, to which half a slice is added.
_LEAST_RADIUS_MM = 1.5
_STEP_MM = 1.0
_SMOOTHING_MM = 1.5  # So that noise is not taken for an island.
_ISLAND_HU, _ISLAND_SHARE = 110, 0.45  # An island differs from the median by more than both.
_ISLAND_RIM_STEPS = 2
_LEAST_KEPT = 0.6
_CEMENT_HU = 800  # No marrow is as dense, even in the neck.
_CLIPPED_BELOW_HU = 500  # Every cortex is denser, so a scan that stays below it has been windowed.
_MOST_CLIPPED = 0.05


def region_in(shape: Shape, slice_mm: float) -> Region:
    """An ellipsoid in the front two thirds of a body, clear of its walls and endplates."""
    front, middle, _ = shape.heights
    height = min(middle, (front + middle) / 2)
    radii = np.array(
        [
            _WIDTH_SHARE * shape.half_width,
            _DEPTH_SHARE * shape.half_depth,
            min(_HEIGHT_SHARE * height, height / 2 - _CLEARANCE_MM - slice_mm / 2),
        ]
    )
    if radii.min() < _LEAST_RADIUS_MM:
        raise Untrusted(TOO_SMALL)
    centre = shape.lines[1].mean(0) - _FORWARD_SHIFT * shape.half_depth * shape.frame[1]
    return Region(as_tuples(centre), as_tuples(radii[:, None] * shape.frame))


def density_in(scan: Volume, region: Region) -> float:
    """The mean HU in a region, without islands of dense bone, fat or gas and their blurred rims."""
    radii = np.linalg.norm(region.axes, axis=1)
    counts = np.ceil(radii / _STEP_MM).astype(int) + _ISLAND_RIM_STEPS
    shares = (np.moveaxis(np.indices(2 * counts + 1), 0, -1) - counts) * _STEP_MM / radii
    is_inside = np.linalg.norm(shares, axis=-1) <= 1
    values = hounsfield_at(scan, region.centre + shares @ np.array(region.axes))

    highest = np.nanmax(scan.voxels)
    is_clipped = values[is_inside] > highest - 10
    if np.median(values[is_inside]) > _CEMENT_HU:
        raise Untrusted(UNEVEN)
    if highest < _CLIPPED_BELOW_HU and is_clipped.mean() > _MOST_CLIPPED:
        raise Untrusted(CLIPPED)

    smooth = ndimage.gaussian_filter(values, _SMOOTHING_MM / _STEP_MM)
    usual = np.median(smooth[is_inside])
    is_island = is_inside & (np.abs(smooth - usual) > max(_ISLAND_HU, _ISLAND_SHARE * usual))
    is_kept = is_inside & ~ndimage.binary_dilation(is_island, iterations=_ISLAND_RIM_STEPS)
    if is_kept.sum() < _LEAST_KEPT * is_inside.sum():
        raise Untrusted(UNEVEN)
    return round(float(values[is_kept].mean()), 1)
