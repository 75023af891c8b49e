"""From a scan and an outline to a `Body`, which holds only the numbers that can be trusted."""

from dataclasses import replace

import numpy as np

from vertebra_labeler.shared.base.sampling import hounsfield_at
from vertebra_labeler.shared.base.volume import AIR_HU, Array, Volume

from . import reasons
from .bodies import Body, as_tuples
from .density import density_in, region_in
from .reasons import Untrusted
from .shape import Shape, shape_of
from .sites import Site, surroundings

_COARSEST_PIXEL_MM = 3.2
_THICKEST_SLICE_MM = 5.1
_SLICES_IN_A_PITCH = 3.5  # With fewer, the bodies cannot even be told apart.
# For heights, a body must be so many slices deep and wide, which shows its size even after a
# collapse. On 5 mm slices that leaves the lumbar ones: a thinner disc hides, as does a fracture.
_SLICES_IN_A_DEPTH, _SLICES_IN_A_WIDTH = 5.5, 7.0
# In logits for each millimetre. Plain endplates have 1.4 or more, and outlines of muscle under 1.
_SHARPNESS_FOR_HEIGHTS, _SHARPNESS_FOR_DENSITY = 1.15, 0.95
_FURTHEST_POINT = np.array([0.5, 0.5, 0.3])  # From the body's centre along its axes, in pitches.
_METAL_HU = 2500
_LEAST_METAL_MM3 = 15  # Less is a clip, or noise.
_STREAK_REACH_MM = 60
_HARDWARE_MM = np.array([8, 5, 3])  # Beyond the body: beside it, in front, and in its discs.
_ARCH_MM = 35
_BLANK_HU = -950
_PROBES_MM = np.array([1.5, 6.0])  # Beyond an endplate. Gas in a disc darkens only the first.
_FRONT_PROBES_MM = np.array([3.0, 15.0, 35.0])  # The last lies beyond the trachea.
_MOST_UNSEEN = 0.08  # Of a rim.


def examine(scan: Volume, site: Site, outline: Volume) -> Body:
    """Measures the body that `outline` is positive in."""
    scan = surroundings(scan, [site])
    shape = shape_of(outline, site)
    if shape is None or _is_off_centre(site, shape):
        return unmeasured(site, reasons.NO_BODY)
    metal = _metal_near(scan, shape)
    faults = _endplate_faults(scan, shape, metal)
    upper, lower = (None if f else as_tuples(n) for f, n in zip(faults, shape.normals, strict=True))
    no_heights = faults[0] or faults[1]
    lines = () if no_heights else as_tuples(shape.lines)
    body = Body(site, as_tuples(shape.frame), lines, upper, lower, no_heights=no_heights)
    try:
        _check_for_density(scan, shape, faults, metal)
        region = region_in(shape, _slice_mm(scan))
        return replace(body, region=region, trabecular_hu=density_in(scan, region))
    except Untrusted as reason:
        return replace(body, no_density=str(reason))


def reason_not_to_look(scan: Volume, site: Site) -> str:
    """Why nothing at a site can be measured, if that is plain without an outline, or ""."""
    if scan.depth_of(site.centre).min() < 0:
        return reasons.CUT
    if np.sort(scan.spacing)[1] > _COARSEST_PIXEL_MM:
        return reasons.COARSE
    thickest = min(_THICKEST_SLICE_MM, site.pitch / _SLICES_IN_A_PITCH)
    return reasons.THICK if _slice_mm(scan) > thickest else ""


def unmeasured(site: Site, reason: str) -> Body:
    return Body(site, as_tuples(site.frame), no_heights=reason, no_density=reason)


def _slice_mm(scan: Volume) -> float:
    return float(scan.spacing.max())


def _is_off_centre(site: Site, shape: Shape) -> bool:
    """Whether the point lies in a disc or the canal, from where only part of a body is outlined."""
    offset = shape.frame @ (site.centre - shape.centre)
    return bool(np.linalg.norm(offset / (_FURTHEST_POINT * site.pitch)) > 1)


def _thickest_for_heights(shape: Shape) -> float:
    return 2 * min(shape.half_depth / _SLICES_IN_A_DEPTH, shape.half_width / _SLICES_IN_A_WIDTH)


def _endplate_faults(scan: Volume, shape: Shape, metal: Array) -> list[str]:
    """For the upper and the lower endplate, why it cannot be placed, or ""."""
    reach = np.array([shape.half_width, shape.half_depth, shape.heights.max() / 2]) + _HARDWARE_MM
    places = (metal - shape.centre) @ shape.frame.T
    is_within = ((places > -reach) & (places < reach + np.array([0, _ARCH_MM, 0]))).all(1)
    lacks_a_wall = _lacks_a_wall(scan, shape)
    faults = []
    for rim, outwards, sharpness in zip(
        shape.rims, shape.normals * [[1], [-1]], shape.sharpness, strict=True
    ):
        found = {
            reasons.CUT: lacks_a_wall or _is_unseen(scan, rim, outwards),
            reasons.THICK: _slice_mm(scan) > _thickest_for_heights(shape),
            reasons.INSTRUMENTED: _is_an_implant(scan, is_within),
            reasons.UNCLEAR: sharpness < _SHARPNESS_FOR_HEIGHTS,
        }
        faults.append(next((reason for reason, holds in found.items() if holds), ""))
    return faults


def _is_unseen(scan: Volume, rim: Array, outwards: Array) -> bool:
    """Whether the scan, or the part of it that is not blank, ends at this endplate."""
    beyond = hounsfield_at(scan, rim + _PROBES_MM[:, None, None] * outwards)
    is_blank = (beyond[0] < AIR_HU / 3) & (beyond[1] < _BLANK_HU)
    return bool(is_blank.mean() > _MOST_UNSEEN)


def _lacks_a_wall(scan: Volume, shape: Shape) -> bool:
    """Whether a narrow field of view ends at the body's front, back or side."""
    radii = np.array([[shape.half_width], [shape.half_depth]]) + _PROBES_MM[0]
    walls = shape.centre + np.vstack([radii * shape.frame[:2], -radii * shape.frame[:2]])
    # Lung lies beside a body, so only what is in front of it can be told to be blank.
    in_front = shape.centre - (shape.half_depth + _FRONT_PROBES_MM[:, None]) * shape.frame[1]
    is_blank = (
        scan.depth_of(in_front[0]).min() > 0 and hounsfield_at(scan, in_front).max() < _BLANK_HU
    )
    return bool(scan.depth_of(walls).min() < 0 or is_blank)


def _metal_near(scan: Volume, shape: Shape) -> Array:
    """The position of each voxel of metal."""
    near = scan.around(shape.centre, _STREAK_REACH_MM)
    return near.to_lps(np.argwhere(near.voxels > _METAL_HU))


def _is_an_implant(scan: Volume, is_counted: Array) -> bool:
    return bool(is_counted.sum() * scan.spacing.prod() >= _LEAST_METAL_MM3)


def _check_for_density(scan: Volume, shape: Shape, faults: list[str], metal: Array) -> None:
    for reason in (reasons.CUT, reasons.INSTRUMENTED):
        if reason in faults:
            raise Untrusted(reason)
    if shape.sharpness.min() < _SHARPNESS_FOR_DENSITY:
        raise Untrusted(reasons.UNCLEAR)
    # Streaks stay in the slices that hold the metal.
    apart = np.abs(metal[:, 2] - shape.centre[2])
    if _is_an_implant(scan, apart < shape.heights[1] / 2):
        raise Untrusted(reasons.STREAKED)
