"""A body's own axes, walls and endplates, from the outline of its whole vertebra.

An outline is a volume that is positive inside the vertebra: a network's logits, or a mask less 0.5.
"""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from vertebra_labeler.shared.base.volume import Array, Volume, unit

from .sites import Site, frame_of

_PASSES = 2  # The second measures along the axes that the first has found.
_STEP_MM = 0.6
_LEAST_RADIUS = 0.15  # Of the pitch. Less is a fragment.
_LARGEST_TWIST = np.radians(30)
_TWIST_STEPS = 180  # Around the whole circle.
_TWIST_STIFFNESS = 0.02  # Settles a round body without an arch, which is symmetric every way.
_CORE_DEPTH = 0.6  # As a share of the greatest. Pedicles and processes are shallower.
# Heights are read this far out from the middle, inside the rounded corners and any osteophytes,
# and then carried on to the walls.
_CORNER_SHARE = 0.76
_WALL_SHARE = 0.6
_RIM_SHARES = (0.62, 0.76)
_RIM_ANGLES = np.linspace(0, 2 * np.pi, 24, endpoint=False)
# Each height is a mean over these millimetres to the left, and these shares of the way back.
_BAND = np.array([(across, back) for across in (-1.5, 0, 1.5) for back in (-0.04, 0, 0.04)])


@dataclass(frozen=True)
class Shape:
    """The geometry of one body, in LPS millimetres. Pairs are for the (upper, lower) endplate."""

    centre: Array
    frame: Array  # Its (left, posterior, superior) axes, as rows.
    half_width: float
    half_depth: float
    lines: Array  # (3, 2, 3): the ends of the anterior, middle and posterior heights.
    rims: Array  # (2, point, 3): points around each endplate, a little inside its edge.
    normals: Array  # (2, 3), both pointing up.
    sharpness: Array  # (2,): by how much the outline falls in a millimetre across each endplate.

    @property
    def heights(self) -> Array:
        return np.linalg.norm(self.lines[:, 0] - self.lines[:, 1], axis=1)


def shape_of(outline: Volume, site: Site) -> Shape | None:
    """The shape of the body at a site, or None if the outline has none there."""
    centre, frame, pitch = np.array(site.centre), site.frame, site.pitch
    for _ in range(_PASSES):
        if not (plan := _in_plan(outline, centre, frame, pitch)):
            return None
        centre, frame, half_width, half_depth = plan
        reach = (half_width * np.cos(_RIM_ANGLES), np.sin(_RIM_ANGLES))
        across, back = (np.outer(_RIM_SHARES, part).ravel() for part in reach)
        rims, sharpness = _endplates(outline, centre, frame, pitch, half_depth, across, back)
        normals = np.array([_normal_of(rim, frame) for rim in rims])
        centre, frame = rims.mean((0, 1)), frame_of(normals.sum(0), frame[0])
    lines = _height_lines(outline, centre, frame, pitch, half_depth)
    return Shape(centre, frame, half_width, half_depth, lines, rims, normals, sharpness)


def _read(outline: Volume, points: Array) -> Array:
    index = np.moveaxis(outline.to_index(points), -1, 0)
    return ndimage.map_coordinates(outline.voxels, index, order=1, cval=outline.voxels.min())


def _in_plan(
    outline: Volume, centre: Array, frame: Array, pitch: float
) -> tuple[Array, Array, float, float] | None:
    """Seen from above: the body's centre, its axes, and its half width and half depth."""
    pixel = pitch / 16
    steps = np.arange(-20, 21) * pixel
    plane = centre + steps[:, None, None] * frame[0] + steps[:, None] * frame[1]
    rises = np.array([-0.12, 0, 0.12])[:, None] * pitch * frame[2]  # A wedge's tip is thin.
    is_bone = (_read(outline, plane[..., None, :] + rises) > 0).any(-1)
    depth = ndimage.distance_transform_edt(np.pad(is_bone, 1), pixel)[1:-1, 1:-1]
    cores, count = ndimage.label(depth > _CORE_DEPTH * depth.max())
    if not count or depth.max() < _LEAST_RADIUS * pitch:
        return None
    nearest = np.where(cores, np.hypot(steps[:, None], steps), np.inf).argmin()
    is_core = cores == cores.flat[nearest]
    centre = np.average(plane[is_core], axis=0, weights=depth[is_core] - _CORE_DEPTH * depth.max())

    twist = _twist(outline, centre, frame, pitch)
    frame = frame_of(frame[2], np.cos(twist) * frame[0] + np.sin(twist) * frame[1])
    front, back = _walls(outline, centre, frame, 1, pitch, depth.max()).mean(0)
    centre = centre + (front + back) / 2 * frame[1]
    half_depth = (back - front) / 2
    # A little in front of the middle, where no pedicle or rib widens it.
    forward = centre - 0.2 * half_depth * frame[1]
    right, left = _walls(outline, forward, frame, 0, pitch, depth.max()).mean(0)
    half_width = (left - right) / 2
    is_a_body = min(half_width, half_depth) > _LEAST_RADIUS * pitch
    return (
        (centre + (left + right) / 2 * frame[0], frame, half_width, half_depth)
        if is_a_body
        else None
    )


def _twist(outline: Volume, centre: Array, frame: Array, pitch: float) -> float:
    """The radians from the frame's left to the normal of the vertebra's plane of symmetry."""
    angles = np.arange(_TWIST_STEPS) * 2 * np.pi / _TWIST_STEPS
    rays = np.cos(angles)[:, None] * frame[0] + np.sin(angles)[:, None] * frame[1]
    radii = np.linspace(0.35, 1.25, 10) * pitch
    rises = np.linspace(-0.3, 0.3, 4)[:, None] * pitch * frame[2]
    points = centre + radii[:, None, None, None] * rays[:, None] + rises
    bone = (_read(outline, points) > 0).mean(-1)
    # A ring's convolution with itself, at twice an angle, is its likeness to its mirror image.
    likeness = radii @ np.fft.irfft(np.fft.rfft(bone) ** 2)
    twists = angles / 2 - np.pi / 2
    score = likeness / max(likeness.max(), 1e-9) - _TWIST_STIFFNESS * twists**2
    return float(twists[np.where(np.abs(twists) <= _LARGEST_TWIST, score, -np.inf).argmax()])


def _walls(
    outline: Volume, centre: Array, frame: Array, axis: int, pitch: float, radius: float
) -> Array:
    """The signed distances from the centre to the two walls along the left or posterior axis.

    They are given for the upper and for the lower half, since a neck's bodies slant. A wall is
    where the bone's height falls away, so that an osteophyte's beak lies beyond it.
    """
    steps = np.arange(-1.1, 1.1, 0.025) * pitch
    rises = np.linspace(0.7, -0.7, 40)[:, None] * pitch * frame[2]
    is_bone = _read(outline, centre + steps[:, None, None] * frame[axis] + rises) > 0
    halfway = np.searchsorted(steps, [-radius / 2, radius / 2])
    walls = []
    for half in np.split(is_bone, 2, axis=1):
        heights = half.sum(1)
        ends, _ = _run_ends(heights - _WALL_SHARE * heights[halfway, None], halfway)
        walls.append(np.interp(ends.diagonal(), np.arange(len(steps)), steps))
    return np.array(walls)


def _endplates(
    outline: Volume,
    centre: Array,
    frame: Array,
    pitch: float,
    half_depth: float,
    across: Array,
    back: Array,
) -> tuple[Array, Array]:
    """Points on the upper and on the lower endplate, and how sharp each endplate is.

    They lie `across` millimetres to the left, and `back` from -1 to 1 between its own two walls.
    """
    steps = np.arange(-0.9 * pitch, 0.9 * pitch, _STEP_MM)
    points, sharpness = [], []
    for plate, walls in enumerate(_walls(outline, centre, frame, 1, pitch, half_depth)):
        feet = centre + np.stack([across, np.interp(back, (-1, 1), walls)], 1) @ frame[:2]
        profiles = _read(outline, feet[:, None] - steps[:, None] * frame[2])
        ends, falls = _run_ends(profiles, profiles.argmax(1))
        points.append(feet - (steps[0] + _STEP_MM * ends[plate, :, None]) * frame[2])
        sharpness.append(np.median(falls[plate]) / _STEP_MM)
    return np.array(points), np.array(sharpness)


def _run_ends(profiles: Array, starts: Array) -> tuple[Array, Array]:
    """The fractional indices at which each profile first falls to 0, before and after its start.

    Both are the start itself if it is not positive there. Also returns the size of each fall.
    """
    padded = np.pad(profiles, ((0, 0), (1, 1)), constant_values=-1e-3)
    rows, index, starts = np.arange(len(padded)), np.arange(padded.shape[1]), starts + 1
    is_outside = padded <= 0
    before = np.where(is_outside & (index <= starts[:, None]), index, 0).max(1)
    after = np.where(is_outside & (index >= starts[:, None]), index, index[-1]).min(1)
    outer, inwards = np.stack([before, after]), np.array([[1], [-1]])
    falls = np.where(before < after, padded[rows, outer + inwards] - padded[rows, outer], 0)
    shares = np.divide(-padded[rows, outer], falls, np.zeros_like(falls), where=falls > 0)
    return outer + inwards * shares - 1, falls


def _normal_of(rim: Array, frame: Array) -> Array:
    """The normal of the plane through a rim. A dent or a stray point counts for little."""
    across, back, up = ((rim - rim.mean(0)) @ frame.T).T
    design, weights = np.stack([across, back, np.ones_like(up)], 1), np.ones_like(up)
    for _ in range(4):
        fit = np.linalg.lstsq(design * weights[:, None], up * weights, rcond=None)[0]
        weights = 1 / np.sqrt(1 + np.square(up - design @ fit))
    return unit(np.array([-fit[0], -fit[1], 1]) @ frame)


def _height_lines(
    outline: Volume, centre: Array, frame: Array, pitch: float, half_depth: float
) -> Array:
    across = np.tile(_BAND[:, 0], 3)
    back = (_CORNER_SHARE * np.array([[-1], [0], [1]]) + _BAND[:, 1]).ravel()
    ends, _ = _endplates(outline, centre, frame, pitch, half_depth, across, back)
    front, middle, rear = ends.reshape(2, 3, -1, 3).mean(2).swapaxes(0, 1)
    onwards = (rear - front) * (1 / _CORNER_SHARE - 1) / 2
    lines = np.stack([front - onwards, middle, rear + onwards])
    is_crossed = (lines[:, 0] - lines[:, 1]) @ frame[2] < 0  # At the tip of a sharp wedge.
    return np.where(is_crossed[:, None, None], lines.mean(1, keepdims=True), lines)
