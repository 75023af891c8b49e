"""Spines made of simple solids, so that each body's heights, endplates and density are known."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy import ndimage
from scipy.spatial.transform import Rotation

from vertebra_labeler.shared.base.volume import LEFT, Array, Volume, unit

_RIM = 0.8  # Beyond this share of its radius an endplate is flat, like the ring apophysis.
_MARGIN_MM = 45.0


@dataclass(frozen=True)
class MadeBody:
    """One vertebra. Sizes are millimetres, and `frame` has its (left, posterior, up) as rows."""

    centre: Array
    frame: Array
    heights: tuple[float, float, float]  # Anterior, middle and posterior.
    half_width: float
    half_depth: float
    marrow_hu: float

    @property
    def wedge(self) -> float:
        """The slope by which each endplate opens towards the back."""
        return (self.heights[2] - self.heights[0]) / (4 * self.half_depth)

    @property
    def normals(self) -> Array:
        """The upward normals of the upper and the lower endplate."""
        return unit(np.array([[0, -self.wedge, 1], [0, self.wedge, 1]])) @ self.frame


@dataclass(frozen=True)
class Look:
    """What all vertebrae of a made spine share, in millimetres and HU."""

    squareness: float = 2.4  # The exponent of a body's cross-section: 2 is an ellipse.
    waist: float = 0.06  # How much narrower a body is halfway up.
    has_arches: bool = True
    cortex_mm: float = 1.0
    cortex_hu: float = 600.0
    disc_hu: float = 80.0
    tissue_hu: float = 30.0
    blur_mm: float = 0.6
    noise_hu: float = 15.0


def stacked_bodies(
    heights: Sequence[tuple[float, float, float]],
    marrow_hu: Iterable[float],
    disc_angles: Array,
    pose: Array,
    girth: float = 1.0,
) -> list[MadeBody]:
    """Bodies from the head down, with discs between them.

    Args:
        heights: Each body's anterior, middle and posterior height.
        marrow_hu: Each body's density.
        disc_angles: For each body, the degrees by which the disc below it turns the spine about the
            left, posterior and superior axes.
        pose: The rotation of the whole spine.
        girth: Widens every body by this factor.
    """
    bodies = []
    place, frame = np.zeros(3), pose.T
    sizes = ndimage.maximum_filter1d([height[2] for height in heights], 3)  # As before a collapse.
    for height, size, marrow, angles in zip(heights, sizes, marrow_hu, disc_angles, strict=True):
        half_depth = girth * 0.62 * size
        body = MadeBody(place, frame, height, 1.25 * half_depth, half_depth, marrow)
        half_wedge = Rotation.from_rotvec(-np.arctan(body.wedge) * LEFT).as_matrix().T
        frame = half_wedge @ frame
        half_height = (height[0] + height[2]) / 4 * frame[2]
        bodies.append(replace(body, centre=place - half_height, frame=frame))
        place = place - 2 * half_height
        frame = Rotation.from_euler("xyz", angles, degrees=True).as_matrix().T @ half_wedge @ frame
        # The disc is as much higher as it takes to keep the tilted bodies apart.
        tilt = np.radians(np.hypot(*angles[:2]))
        place = place - (0.2 * size + 0.6 * tilt * half_depth) * frame[2]
    return bodies


def depth_within(body: MadeBody, look: Look, points: Array) -> Array:
    """About how many millimetres each point lies inside a vertebra; negative outside."""
    across, back, up = np.moveaxis((points - body.centre) @ body.frame.T, -1, 0)
    front, middle, rear = body.heights
    radius = _radius(body, look, across, back)
    hollow = ((front + rear) / 2 - middle) * np.cos(np.pi / 2 * np.minimum(radius / _RIM, 1)) ** 2
    half_height = np.maximum((front + rear) / 4 + body.wedge * back - hollow / 2, 0.5)
    wall = 1 - look.waist * np.maximum(1 - np.square(up / half_height), 0)
    depth = np.minimum((wall - radius) * body.half_depth, half_height - np.abs(up))
    if not look.has_arches:
        return depth
    canal = 7 + 0.15 * body.half_depth  # The radius of the ring of bone around it.
    behind = back - body.half_depth - 0.55 * canal
    ring = 2.5 - np.abs(np.hypot(across, behind) - canal - 2)
    arch = np.minimum(ring, 0.25 * rear - np.abs(up - 0.1 * rear + 0.3 * behind))
    return np.maximum(depth, np.minimum(arch, back - 0.6 * body.half_depth))


def render_bodies(
    bodies: Sequence[MadeBody], look: Look, spacing: float, random: np.random.Generator
) -> Volume:
    """An axial scan of the bodies in soft tissue."""
    centres = np.array([body.centre for body in bodies])
    low, high = centres.min(0) - _MARGIN_MM, centres.max(0) + _MARGIN_MM
    shape = ((high - low) / spacing).astype(int)[::-1]
    scan = Volume.axial(np.full(shape, look.tissue_hu, np.float32), spacing, low)
    boxes = [scan.around(body.centre, 1.6 * body.half_depth + 18) for body in bodies]
    for body, box in zip(bodies, boxes, strict=True):
        across, back, up = np.moveaxis((box.points() - body.centre) @ body.frame.T, -1, 0)
        is_disc = (_radius(body, look, across, back) < 1) & (np.abs(up) < 0.8 * body.heights[2])
        box.voxels[is_disc] = look.disc_hu
    for body, box in zip(bodies, boxes, strict=True):
        depth = depth_within(body, look, box.points())
        bone, marrow = (np.clip((depth - d) / spacing + 0.5, 0, 1) for d in (0, look.cortex_mm))
        box.voxels[...] += bone * (look.cortex_hu - box.voxels)
        box.voxels[...] += marrow * (body.marrow_hu - look.cortex_hu)
    blurred = ndimage.gaussian_filter(scan.voxels, look.blur_mm / spacing)
    return scan.with_voxels(blurred + look.noise_hu * random.standard_normal(shape, np.float32))


def random_spine(
    count: int, sizes: tuple[float, float], random: np.random.Generator
) -> list[MadeBody]:
    """A turned and bent spine whose posterior heights run between `sizes`. Some have collapsed."""
    heights = []
    for size in np.linspace(*sizes, count) * random.uniform(0.96, 1.04, count):
        front, middle, rear = random.uniform(0.9, 1.05), random.uniform(0.85, 1.0), 1.0
        if random.random() < 0.2:
            loss = random.uniform(0.2, 0.55)
            kinds = [(1 - loss, 1 - loss / 2, 1), (0.95, 1 - loss, 1), (1 - loss,) * 3]
            front, middle, rear = kinds[random.integers(len(kinds))]
        heights.append((front * size, min(middle, (front + rear) / 2) * size, rear * size))
    waves = np.arange(count)[:, None] * random.uniform(0.3, 0.7, 3) + random.uniform(0, 7, 3)
    angles = np.sin(waves) * random.uniform(0, [7, 6, 2])
    # Turned so that the middle of the spine, not its top, is within 20 degrees of upright.
    lean = random.uniform(-20, 20, 3) - angles[: count // 2].sum(0)
    pose = Rotation.from_euler("xyz", lean, degrees=True).as_matrix()
    marrow = random.uniform(70, 300) + random.uniform(-15, 15, count)
    return stacked_bodies(heights, marrow, angles, pose, random.uniform(0.9, 1.15))


def random_look(random: np.random.Generator) -> Look:
    """Any of the ways in which a phantom might be built and scanned."""
    return Look(
        squareness=random.choice([2.0, 2.4, 3.0, 6.0]),
        waist=random.choice([0.0, 0.05, 0.1]),
        has_arches=random.random() < 0.6,
        cortex_mm=random.choice([0.0, 0.6, 1.0, 1.5, 2.0], p=[0.2, 0.15, 0.25, 0.25, 0.15]),
        cortex_hu=random.uniform(400, 1100),
        disc_hu=random.uniform(20, 90),
        tissue_hu=random.uniform(-60, 50),
        blur_mm=random.uniform(0.1, 0.9),
        noise_hu=random.uniform(0, 25),
    )


def _radius(body: MadeBody, look: Look, across: Array, back: Array) -> Array:
    """How far out each point is in the body's cross-section: 0 on its axis and 1 at its wall."""
    shares = np.abs([across / body.half_width, back / body.half_depth])
    return (shares**look.squareness).sum(0) ** (1 / look.squareness)
