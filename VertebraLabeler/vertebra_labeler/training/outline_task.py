"""What the outline network learns from. `scripts/train-outline-network` gathers the examples."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import torch
from numpy.random import Generator
from torch.nn import functional

from vertebra_labeler.measuring.outlining import guides_of, network_input, patch_at
from vertebra_labeler.measuring.sites import Site, sites_along
from vertebra_labeler.shared.base.corpus import NO_FOLD, Case
from vertebra_labeler.shared.base.volume import AIR_HU, Centres, Volume
from vertebra_labeler.shared.fitting.task import Sample, Task
from vertebra_labeler.shared.nets.devices import to_array, to_tensor
from vertebra_labeler.shared.nets.resampling import grid_points, sample
from vertebra_labeler.shared.simulation import made_spines
from vertebra_labeler.shared.simulation.augmentation import varied
from vertebra_labeler.shared.simulation.collapse import Collapse
from vertebra_labeler.shared.simulation.deformation import rotation

_WEIGHT_OF_GROUP = {"scans": 1.0, "shapes": 0.25, "made": 0.3}  # For each vertebra.
_NECK_WEIGHT = 2.0  # Necks are few.
_BROKEN_SHARE = 0.5  # Of the samples. In a quarter of those it is a neighbour that breaks.
_CUT_SHARE = 0.1
_CENTRE_ERROR_MM = 1.2
_VARIED_SHARE = 0.5  # Most scans are coarse already, and blurring them again hides the endplates.
_TILTED_SHARE = 0.3
_MARGIN_VOXELS, _TILT_MARGIN_VOXELS = np.array([[3, 1, 1], [9, 4, 1]])
_BODY_ROWS = 28  # The patch's rows from the front to the canal. The arch matters less.
_ARCH_WEIGHT = 0.3
_MIDLINE_COLUMNS, _MIDLINE_WEIGHT = 6, 6.0  # Heights are read there, and a hollow is deepest.


@dataclass(frozen=True)
class OutlinedScan:
    """A scan in float HU, with the chance that each voxel near a vertebra is part of it."""

    case: Case
    scan: Volume
    centres: Centres
    outlines: Mapping[str, Volume]  # By level. A level without one is not learnt.


def outline_task(examples: Sequence[OutlinedScan]) -> Task:
    weights = [_WEIGHT_OF_GROUP[each.case.group] * sum(_chances(each)) for each in examples]
    return Task(
        "outline",
        examples,
        held_out=(),
        weights=weights,
        draw=_draw,
        vary=_vary,
        loss=_loss,
        validate=lambda _network, _examples: {},  # Testing/benchmarks/measures.py scores it.
        uses_per_draw=2,
        optimiser="muon",
    )


def made_example(seed: int) -> OutlinedScan:
    """A short made spine, whose outlines are exact."""
    random = np.random.default_rng(seed)
    size = random.uniform(13, 31)
    bodies = made_spines.random_spine(4, (size, 1.08 * size), random)
    look = made_spines.random_look(random)
    scan = made_spines.render_bodies(bodies, look, random.choice([1.0, 1.2, 1.5]), random)
    levels = [f"T{number + 1}" for number in range(len(bodies))]
    outlines = {}
    for level, body in zip(levels, bodies, strict=True):
        box = scan.around(body.centre, 1.6 * body.half_depth + 18)
        depth = made_spines.depth_within(body, look, box.points())
        outlines[level] = box.with_voxels(np.clip(depth / 2 + 0.5, 0, 1).astype(np.float32))
    centres = {level: body.centre for level, body in zip(levels, bodies, strict=True)}
    return OutlinedScan(
        Case(f"made-{seed}", "made", "train", True, NO_FOLD), scan, centres, outlines
    )


def _chances(example: OutlinedScan) -> list[float]:
    return [_NECK_WEIGHT if level[0] == "C" else 1.0 for level in example.outlines]


def _draw(example: OutlinedScan, random: Generator) -> Sample:
    chances = np.array(_chances(example))
    level = random.choice(list(example.outlines), p=chances / chances.sum())
    levels, centres = list(example.centres), np.array(list(example.centres.values()))
    index = levels.index(level)
    is_broken = random.random() < _BROKEN_SHARE
    broken = int(
        np.clip(index + random.choice([-1, 0, 1], p=[0.12, 0.76, 0.12]), 0, len(levels) - 1)
    )
    at = sites_along(centres)[broken]
    collapse = Collapse.drawn(centres[broken], at.frame, at.pitch, is_broken, random)
    centres = collapse.moved(centres)
    site = _as_found(centres, index, random)
    patch = _disturbed(patch_at(site), site, random)

    slices = _slices_through(patch, site, random)
    source = collapse.source_of(grid_points(slices))
    hounsfield = sample(example.scan.around(slices.corners(), 15), source)
    if is_broken and levels[broken] in example.outlines:  # Impacted bone is denser.
        sclerosis = collapse.loss * random.uniform(-50, 350)
        hounsfield += sclerosis * _share_at(example.outlines[levels[broken]], source)
    scan = slices.with_voxels(to_array(hounsfield))
    nearby = {levels[i]: centres[i] for i in range(max(index - 1, 0), min(index + 2, len(levels)))}
    if random.random() < _VARIED_SHARE:
        scan = varied(scan, nearby, random)
    points = grid_points(patch)
    hounsfield = sample(scan, points)
    target = _share_at(example.outlines[level], collapse.source_of(points))
    if random.random() < _CUT_SHARE:
        is_cut = _beyond_an_end(points, site, random)
        hounsfield[is_cut], target[is_cut] = AIR_HU, 0
    return {"scan": hounsfield, "guides": guides_of(patch, site), "target": target}


def _as_found(centres: np.ndarray, index: int, random: Generator) -> Site:
    """A site as the labeller or a person would give it: a little off, perhaps short of a side."""
    first = max(index - int(random.random() < 0.93), 0)
    near = centres[first : index + 1 + int(random.random() < 0.93)]
    return sites_along(near + random.normal(0, _CENTRE_ERROR_MM, near.shape))[index - first]


def _disturbed(patch: Volume, site: Site, random: Generator) -> Volume:
    """The patch turned and stretched about its centre."""
    turn = rotation(random.normal(0, 5), random.normal(0, 4), random.normal(0, 10))
    stretch = random.uniform(0.9, 1.1) * random.uniform(0.9, 1.1, 3)
    return _transformed(patch, site.frame.T @ (turn * stretch) @ site.frame, site)


def _slices_through(patch: Volume, site: Site, random: Generator) -> Volume:
    """A scanner's grid over the patch. Most are in line with it, and so stay sharp."""
    is_tilted = random.random() < _TILTED_SHARE
    margin = _TILT_MARGIN_VOXELS if is_tilted else _MARGIN_VOXELS
    affine = patch.affine.copy()
    affine[:3, 3] = patch.to_lps(-margin)
    larger = Volume(np.empty(patch.shape + 2 * margin, bool), affine)
    return _transformed(larger, rotation(is_tilted * random.uniform(-25, 25), 0, 0), site)


def _transformed(grid: Volume, matrix: np.ndarray, site: Site) -> Volume:
    move = np.eye(4)
    move[:3, :3] = matrix
    move[:3, 3] = site.centre - matrix @ site.centre
    return Volume(grid.voxels, move @ grid.affine)


def _beyond_an_end(points: torch.Tensor, site: Site, random: Generator) -> torch.Tensor:
    """The points that a scan lacks if it ends in this vertebra or near it."""
    outwards = random.choice([-1, 1]) * rotation(random.normal(0, 15), 0, 0) @ site.frame[2]
    beyond = (points - to_tensor(np.array(site.centre))) @ to_tensor(outwards)
    return beyond > random.uniform(0, 0.8) * site.pitch


def _share_at(outline: Volume, points: torch.Tensor) -> torch.Tensor:
    """An outline's values, with 0 outside its grid, where `sample` gives air."""
    return (sample(outline.with_voxels(outline.voxels + AIR_HU), points) - AIR_HU).clamp_(0, 1)


def _vary(drawn: Sample, random: Generator) -> Sample:
    if random.random() < 0.5:
        drawn = {key: value.flip(-1) for key, value in drawn.items()}
    scan = drawn["scan"] * random.uniform(0.85, 1.15) + random.normal(0, 10)
    return {"input": network_input(scan, drawn["guides"]), "target": drawn["target"][None]}


def _loss(logits: torch.Tensor, batch: Sample) -> torch.Tensor:
    rows = torch.arange(logits.shape[-2], device=logits.device)[:, None]
    columns = torch.arange(logits.shape[-1], device=logits.device) - (logits.shape[-1] - 1) / 2
    in_body = torch.where(columns.abs() < _MIDLINE_COLUMNS / 2, _MIDLINE_WEIGHT, 1.0)
    weight = torch.where(rows < _BODY_ROWS, in_body, _ARCH_WEIGHT)
    return 10 * functional.binary_cross_entropy_with_logits(logits, batch["target"], weight)
