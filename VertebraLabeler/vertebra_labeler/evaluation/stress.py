"""Seeded, altered copies of real scans. Figures on them show robustness, not accuracy."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np
import torch
from numpy.random import Generator

from vertebra_labeler.labelling import Labelling
from vertebra_labeler.shared.base.levels import counts_of, level_names, region_of
from vertebra_labeler.shared.base.volume import POSTERIOR, SUPERIOR, Array, Centres, Volume, unit
from vertebra_labeler.shared.nets.devices import to_array, to_tensor
from vertebra_labeler.shared.nets.resampling import binned_for, grid_points, sample
from vertebra_labeler.shared.simulation.augmentation import add_metal, with_noise
from vertebra_labeler.shared.simulation.blanking import (
    Keep,
    blanked,
    canal_of,
    half_space,
    outside_band,
    with_tube,
)
from vertebra_labeler.shared.simulation.deformation import rotation, unbent

from .scoring import FALSE_POINT_MM, SCAN_END_MM, ScanScore, score_scan

_CROP_MM = 150
_CORD_TUBE_MM = 11
_ANCHOR_PAIRS = (("C1", "C2"), ("C7", "T1"), ("T12", "L1"), ("L5", "S1"))


class Labelled(NamedTuple):
    """A scan and its true centres."""

    scan: Volume
    centres: Centres
    borderline: tuple[str, ...] = ()  # The levels that lie at an edge which the alteration made.

    def score(self, labelling: Labelling, levels_sure: bool = True) -> ScanScore:
        return score_scan(labelling, self.centres, self.scan, levels_sure, self.borderline)


def stressed(scan: Volume, centres: Centres, seed: int) -> Iterator[tuple[str, Labelled]]:
    """Altered copies of a scan, each with its condition's name and its own true centres.

    A condition that needs levels which are not in view gives none.
    """
    scan = binned_for(scan, 1.0)
    for number, (name, condition) in enumerate(_CONDITIONS.items()):
        for altered in condition(scan, centres, np.random.default_rng([seed, number])):
            yield name, altered


def _points(centres: Centres) -> Array:
    return np.array(list(centres.values()))


def _inside(scan: Volume, centres: Centres) -> Labelled:
    """The scan, with those of the centres that lie inside it."""
    return Labelled(
        scan, {level: point for level, point in centres.items() if scan.depth_of(point).min() > 0}
    )


def _slab(
    scan: Volume, centres: Centres, point: Array, millimetres: float, random: Generator
) -> Labelled:
    """An axial slab of that height, with the point somewhere in its middle half."""
    slices = round(millimetres / scan.spacing[0])
    start = round(scan.to_index(point)[0] - slices * random.uniform(0.25, 0.75))
    start = max(min(start, scan.shape[0] - slices), 0)
    return _inside(scan.cropped((start, 0, 0), (start + slices, *scan.shape[1:])), centres)


def _anchored_crops(scan: Volume, centres: Centres, random: Generator) -> Iterator[Labelled]:
    for upper, lower in _ANCHOR_PAIRS:
        if upper in centres and lower in centres:
            yield _slab(scan, centres, (centres[upper] + centres[lower]) / 2, _CROP_MM, random)


def _short_crops(scan: Volume, centres: Centres, random: Generator) -> Iterator[Labelled]:
    """Crops around every third vertebra. Many have no anchor, which tests the confidence."""
    for point in _points(centres)[1::3]:
        yield _slab(scan, centres, point, random.uniform(60, 140), random)


def _thick_slices(scan: Volume, centres: Centres, _: Generator) -> Iterator[Labelled]:
    """The scan in 5 mm slices, each the mean of the thin ones that it overlaps."""
    ratio = 5 / scan.spacing[0]
    starts = np.arange(int(scan.shape[0] / ratio))[:, None] * ratio
    thin = np.arange(scan.shape[0])
    overlap = np.clip(np.minimum(thin + 1, starts + ratio) - np.maximum(thin, starts), 0, None)
    affine = scan.affine * [ratio, 1, 1, 1]
    affine[:3, 3] = scan.to_lps(((ratio - 1) / 2, 0, 0))
    yield _inside(
        Volume(np.tensordot(np.float32(overlap / ratio), scan.voxels, 1), affine), centres
    )


def _noise(scan: Volume, centres: Centres, random: Generator) -> Iterator[Labelled]:
    yield Labelled(with_noise(scan, 50, random), centres)


def _metal(scan: Volume, centres: Centres, random: Generator) -> Iterator[Labelled]:
    scan = scan.with_voxels(scan.voxels.copy())
    add_metal(scan, _points(centres), random)
    yield Labelled(scan, centres)


def _scoliosis(scan: Volume, centres: Centres, random: Generator) -> Iterator[Labelled]:
    points = _points(centres)
    middle = to_tensor(points.mean(0))
    phase = random.uniform(0, 2 * np.pi)
    period = float(np.clip(np.ptp(points[:, 2]), 200, 400))

    def source(bent: torch.Tensor) -> torch.Tensor:
        return unbent(bent - middle, 0, 30, period, phase) + middle

    # `source` has no inverse in closed form, so the centres are moved to it step by step.
    moved = to_tensor(points.copy())
    for _ in range(50):
        moved += 0.7 * (to_tensor(points) - source(moved))
    bent = scan.with_voxels(to_array(sample(scan, source(grid_points(scan)))))
    yield _inside(bent, dict(zip(centres, to_array(moved), strict=True)))


def _posed(scan: Volume, centres: Centres, linear: Array) -> Labelled:
    """The same voxels, under a header that turns or scales the patient."""
    move = np.eye(4)
    move[:3, :3] = linear
    posed = Volume(scan.voxels, move @ scan.affine).reoriented()
    return Labelled(posed, {level: linear @ point for level, point in centres.items()})


def _rotations(scan: Volume, centres: Centres, random: Generator) -> Iterator[Labelled]:
    for axis in np.eye(3):
        yield _posed(scan, centres, rotation(*(axis * random.choice([-20, 20]))))


def _side_lying(scan: Volume, centres: Centres, random: Generator) -> Iterator[Labelled]:
    yield _posed(scan, centres, rotation(0, 0, random.choice([-1, 1]) * random.uniform(70, 110)))


def _child_size(scan: Volume, centres: Centres, _: Generator) -> Iterator[Labelled]:
    yield _posed(scan, centres, 0.65 * np.eye(3))


def _gantry_tilt(scan: Volume, centres: Centres, random: Generator) -> Iterator[Labelled]:
    shear = np.tan(np.radians(random.choice([-20, 20])))
    affine = scan.affine.copy()
    affine[2, 1] += shear * affine[1, 1]
    affine[2, 3] += shear * (affine[1, 3] - _points(centres)[:, 1].mean())
    tilted = Volume(scan.voxels, affine)
    tilted, kept, _ = _inside(
        tilted.with_voxels(to_array(sample(scan, grid_points(tilted)))), centres
    )
    # The scan's own ends now run through the grid, with air beyond them.
    at_ends = tuple(level for level in kept if scan.depth_of(kept[level])[0] < SCAN_END_MM)
    yield Labelled(tilted, kept, at_ends)


def _field_edge(scan: Volume, centres: Centres, _: Generator) -> Iterator[Labelled]:
    """The scan with its field ending 20 mm behind the rearmost centre, and 30 mm to one side."""
    _, back, side = scan.to_index(_points(centres)).max(0) + np.array([0, 20, 30]) / scan.spacing
    yield Labelled(scan.cropped((0, 0, 0), (scan.shape[0], back, side)), centres)


def _with_kept_centres(scan: Volume, centres: Centres, keep: Keep) -> Labelled:
    """The scan, which holds only what `keep` does, with the centres that it may still show."""
    depths = dict(zip(centres, keep(to_tensor(_points(centres))).tolist(), strict=True))
    kept = {level: centres[level] for level in centres if depths[level] > -FALSE_POINT_MM}
    return Labelled(scan, kept, tuple(level for level in kept if depths[level] < SCAN_END_MM))


def _front_half(scan: Volume, centres: Centres, random: Generator) -> Iterator[Labelled]:
    """The scan with its field ending at about the middle of the bodies, as a cardiac one may."""
    edge = np.median(_points(centres), axis=0) + random.uniform(-10, 10) * POSTERIOR
    front = scan.cropped((0, 0, 0), (scan.shape[0], scan.to_index(edge)[1], scan.shape[2]))
    back = front.to_lps(front.shape - 0.5)
    inward = -unit(np.linalg.inv(front.affine)[1, :3])
    yield _with_kept_centres(front, centres, half_space(back, inward))


def _blanked(scan: Volume, centres: Centres, keep: Keep, shown: Keep) -> Labelled:
    """The scan with air outside `shown`, and the centres that `keep` leaves it."""
    voxels = blanked(to_tensor(scan.voxels), shown(grid_points(scan)), scan.spacing.min())
    return _with_kept_centres(scan.with_voxels(to_array(voxels)), centres, keep)


def _blanked_band(scan: Volume, centres: Centres, random: Generator) -> Iterator[Labelled]:
    """The scan with air for 30 to 60 mm of its slices, somewhere between its end vertebrae."""
    if len(centres) > 4:
        middle = random.choice(_points(centres)[2:-2]) + random.uniform(-10, 10) * SUPERIOR
        keep = outside_band(middle, SUPERIOR, random.uniform(30, 60))
        yield _blanked(scan, centres, keep, keep)


def _blanked_but_the_cord(scan: Volume, centres: Centres, random: Generator) -> Iterator[Labelled]:
    """The scan with air below some level, but for a tube round the cord."""
    if len(centres) > 4:
        points = _points(centres)
        edge = random.choice(points[3:-1]) + random.uniform(-10, 10) * SUPERIOR
        keep = half_space(edge, SUPERIOR)
        yield _blanked(scan, centres, keep, with_tube(keep, canal_of(points), _CORD_TUBE_MM))


def _spliced(level: str, copies: int, needed: tuple[str, str]) -> Callable[..., Iterator[Labelled]]:
    """A condition that repeats (2 copies) or removes (0) the axial slab of one vertebra.

    It applies to usual spines that show both `needed` levels, from which the count can be told.
    """

    def splice(scan: Volume, centres: Centres, _: Generator) -> Iterator[Labelled]:
        if not set(needed) <= centres.keys() or counts_of(centres) != (12, 5):
            return
        levels = list(centres)
        points = _points(centres)
        index = levels.index(level)
        top = (points[index] + points[index - 1]) / 2
        bottom = (points[index] + points[index + 1]) / 2
        shift = (copies - 1) * (bottom - top)
        extra = int(np.ceil(max(-shift[2], 0) / scan.spacing[0]))
        affine = scan.affine.copy()
        affine[:3, 3] = scan.to_lps((-extra, 0, 0))
        grid = Volume(np.empty((scan.shape[0] + extra, *scan.shape[1:]), np.float32), affine)
        source = grid_points(grid)
        source[source[..., 2] < (bottom if copies else top)[2]] -= to_tensor(shift)
        counts = (11 + copies, 5) if region_of(level) == "thoracic" else (12, 4 + copies)
        names = level_names(*counts)[level_names().index(levels[0]) :]
        if copies:
            moved = np.r_[points[: index + 1], points[index:] + shift]
        else:
            moved = np.r_[points[:index], points[index + 1 :] + shift]
        yield Labelled(
            grid.with_voxels(to_array(sample(scan, source))).without_empty_slices(),
            dict(zip(names, moved, strict=False)),
        )

    return splice


_CONDITIONS: dict[str, Callable[[Volume, Centres, Generator], Iterator[Labelled]]] = {
    "150 mm crop with an anchor": _anchored_crops,
    "5 mm slices": _thick_slices,
    "noise of 50 HU": _noise,
    "screws and rods": _metal,
    "30 degree scoliosis": _scoliosis,
    "20 degree rotation": _rotations,
    "lying on one side": _side_lying,
    "20 degree gantry tilt": _gantry_tilt,
    "65% size": _child_size,
    "spine at the field's edge": _field_edge,
    "60 to 140 mm crop anywhere": _short_crops,
    "spliced L6": _spliced("L3", 2, ("T12", "S1")),
    "spliced T13": _spliced("T7", 2, ("T1", "L1")),
    "spliced eleven thoracic": _spliced("T7", 0, ("T1", "L1")),
    "spliced four lumbar": _spliced("L3", 0, ("T12", "S1")),
    "front half": _front_half,
    "blanked band": _blanked_band,
    "blanked but for the cord": _blanked_but_the_cord,
}
