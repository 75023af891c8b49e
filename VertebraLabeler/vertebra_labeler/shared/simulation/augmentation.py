"""Changes to a scan that leave its vertebrae where they are: scanners, bone quality, surgery.

Each `with_` function returns a new scan, and each `add_` function draws into the one it is given.
`points` are vertebral centres from the head down. Sizes are millimetres and values are HU.
"""

import numpy as np
import torch
from numpy.random import Generator
from torch.nn import functional

from vertebra_labeler.shared.base.vertebra_geometry import vertebra_frames, vertebra_pitches
from vertebra_labeler.shared.base.volume import AIR_HU, Array, Centres, Volume
from vertebra_labeler.shared.nets.devices import to_array, to_tensor
from vertebra_labeler.shared.nets.resampling import METAL_HU, binned

from .blanking import canal_of
from .drawing import draw_tube

_SOFT_TISSUE_HU = 60  # The densest that muscle gets without contrast.
_LUMBAR_PITCH_MM = 30  # The implants' sizes below are those for vertebrae this far apart.
_NO_CUT_MM = 1e3


def varied(scan: Volume, centres: Centres, random: Generator) -> Volume:
    """The scan as if of another patient on another scanner.

    It takes float voxels, and may change them in place.
    """
    points = np.array(list(centres.values())).reshape(-1, 3)
    if random.random() < 0.7:
        scan = with_bone_density(scan, float(np.exp(random.uniform(-0.6, 0.4))))
    if len(points) > 1:
        for chance, change in (
            (0.12, add_metal),
            (0.08, add_cement),
            (0.12, add_fusion),
            (0.15, add_vessel),
            (0.15, add_lesion),
        ):
            if random.random() < chance:
                change(scan, points, random)
    if random.random() < 0.3:
        scan = with_noise(scan, random.uniform(5, 55), random)
    if random.random() < 0.25:
        scan = with_kernel(scan, random.uniform(-1, 1.5))
    if random.random() < 0.4:
        in_plane = random.choice([1.0, 3.2, 4.8], p=[0.6, 0.25, 0.15])
        scan = coarsened(scan, np.array([random.uniform(3, 6.5), in_plane, in_plane]), random)
    return scan


def with_bone_density(scan: Volume, factor: float) -> Volume:
    """The scan with all that is denser than soft tissue made `factor` times as much so."""
    excess = (to_tensor(scan.voxels) - _SOFT_TISSUE_HU).clamp_(min=0)
    return scan.with_voxels(scan.voxels + to_array(excess.mul_(factor - 1)))


def with_noise(scan: Volume, hounsfield: float, random: Generator) -> Volume:
    """The scan with white noise of that standard deviation."""
    generator = torch.Generator().manual_seed(int(random.integers(1 << 31)))
    noise = torch.randn(scan.voxels.shape, generator=generator).mul_(hounsfield)
    return scan.with_voxels(scan.voxels + to_array(noise))


def with_kernel(scan: Volume, sharpening: float) -> Volume:
    """The scan as if through a softer (down to -1) or sharper (above 0) reconstruction kernel."""
    planes = to_tensor(scan.voxels)
    padded = functional.pad(planes, (1, 1, 1, 1), "replicate")
    around = padded[:, 2:, 1:-1] + padded[:, :-2, 1:-1] + padded[:, 1:-1, 2:] + padded[:, 1:-1, :-2]
    return scan.with_voxels(to_array(planes + 0.6 * sharpening * (planes - around / 4)))


def coarsened(scan: Volume, spacing: Array, random: Generator) -> Volume:
    """The scan binned to about that spacing, from a random first voxel."""
    largest = np.maximum(scan.shape // 4, 1)  # Leaves four voxels along each axis.
    factors = np.clip(np.round(spacing / scan.spacing), 1, largest).astype(int)
    return binned(scan.cropped(random.integers(factors), scan.shape), factors)


def add_metal(scan: Volume, points: Array, random: Generator) -> None:
    """Draws pedicle screws and two rods, with streaks, and sometimes a cage or a front plate."""
    count = min(len(points), int(random.integers(2, 8)))
    start = random.integers(len(points) - count + 1)
    run = slice(start, start + count)
    frames = vertebra_frames(points)[run]
    sizes = vertebra_pitches(points)[run] / _LUMBAR_PITCH_MM
    for side in (-1, 1):
        heads = []
        for point, frame, size in zip(points[run], frames, sizes, strict=True):
            screw = point + size * np.array([[side * 7, -8, 3], [side * 21, 42, 5]]) @ frame
            heads.append(screw[1])
            if random.random() < 0.85:
                for _ in range(2):
                    angle = random.uniform(0, np.pi)
                    streak = screw.mean(0) + np.outer([-45, 45], [np.cos(angle), np.sin(angle), 0])
                    draw_tube(scan, streak, 1.2, random.choice([-400, 400]))
                draw_tube(scan, screw, 1.5 + 1.5 * size, METAL_HU)
        draw_tube(scan, np.array(heads), 2.8, METAL_HU)
    pair = points[run][:2]
    if random.random() < 0.3:
        cage = pair.mean(0) + sizes[0] * np.outer([-9, 9], frames[0][0])
        draw_tube(scan, cage, 4 * sizes[0], METAL_HU)
    if random.random() < 0.2:
        draw_tube(scan, pair - 17 * sizes[0] * frames[0][1], 3, METAL_HU)


def add_cement(scan: Volume, points: Array, random: Generator) -> None:
    """Draws the cement of a vertebroplasty into one to three bodies."""
    for index in random.integers(len(points), size=random.integers(1, 4)):
        size = vertebra_pitches(points)[index]
        blob = points[index] + random.normal(0, 0.12 * size, (3, 3))
        draw_tube(scan, blob, 0.2 * size, random.uniform(600, 2200))


def add_fusion(scan: Volume, points: Array, random: Generator) -> None:
    """Fills one or two discs with bone."""
    start = random.integers(len(points) - 1)
    radius = 0.5 * vertebra_pitches(points)[start]
    marrow = scan.around(points[start], 4).voxels
    if marrow.size:
        draw_tube(scan, points[start : start + random.integers(2, 4)], radius, float(marrow.mean()))


def add_vessel(scan: Volume, points: Array, random: Generator) -> None:
    """Draws a contrast-filled aorta or vein in front of the spine."""
    radius = random.uniform(5, 13)
    path = points[::2] + np.array([random.uniform(-25, 25), -26 - radius, 0])
    draw_tube(scan, path + random.normal(0, 2, path.shape), radius, random.uniform(150, 550))


def add_lesion(scan: Volume, points: Array, random: Generator) -> None:
    """Draws contrast in the canal, a laminectomy, gas in discs, or a hole in a body."""
    start = random.integers(len(points) - 1)
    run = slice(start, start + random.integers(2, 8))
    sizes = vertebra_pitches(points)[run]
    behind = vertebra_frames(points)[run, 1]
    match random.integers(4):
        case 0:
            draw_tube(scan, canal_of(points)[run], 6, random.uniform(250, 1200))
        case 1:
            arches = points[run] + (22 + 0.8 * sizes[:, None]) * behind
            draw_tube(scan, arches[:4], 0.5 * sizes[0], random.uniform(-30, 50))
        case 2:
            for disc in (points[run][1:] + points[run][:-1]) / 2:
                draw_tube(scan, disc + random.normal(0, 6, (3, 3)) * [1, 1, 0.1], 1.5, -700)
        case _:
            draw_tube(
                scan, points[start] + random.normal(0, 0.15 * sizes[0], (2, 3)), 0.3 * sizes[0], 40
            )


def shorten_last_ribs(scan: Volume, centres: Centres, length: float) -> None:
    """Turns the last pair of ribs into stumps that end `length` millimetres from the midline."""
    points = np.array(list(centres.values()))
    index = list(centres).index("L1") - 1
    region = scan.around(points[index] + np.array([[-90, -10, -70], [90, 75, 10]]), 0)
    left, _, up = np.moveaxis(
        (region.points() - points[index]) @ vertebra_frames(points)[index].T, -1, 0
    )
    side = np.abs(left)
    # Ribs slope down, and the band follows them so as to spare the pair above.
    rib = (side > length) & (up < 14 - 0.3 * side) & (up > -8 - 0.5 * side)
    region.voxels[rib] = np.minimum(region.voxels[rib], 50)


def with_round_field(scan: Volume, centre: Array, radius: float) -> Volume:
    """The scan with air outside a cylinder along the scanner's axis, as in a small field."""
    plane = scan.cropped((0, 0, 0), (1, *scan.shape[1:])).points()
    inside = np.linalg.norm((plane - centre)[..., :2], axis=-1) < radius
    return scan.with_voxels(np.where(inside, scan.voxels, np.float32(AIR_HU)))


def with_narrow_field(scan: Volume, points: Array, random: Generator) -> Volume:
    """The scan cut close to the spine on some sides, as reformats are."""
    index = scan.to_index(points)
    margins = np.where(random.random((2, 3)) < 0.7, random.uniform(20, 55, (2, 3)), _NO_CUT_MM)
    margins[:, 0] = _NO_CUT_MM
    return scan.cropped(
        index.min(0) - margins[0] / scan.spacing, index.max(0) + margins[1] / scan.spacing
    )


def wave(count: int, period: float, random: Generator) -> Array:
    """Smooth noise of about unit size, whose bumps are `period` samples apart."""
    frequencies = random.uniform(0.3, 1.3, (4, 1)) * np.pi / period
    phases = frequencies * np.arange(count) + random.uniform(0, 2 * np.pi, (4, 1))
    return np.sin(phases).sum(0) / np.sqrt(2)
