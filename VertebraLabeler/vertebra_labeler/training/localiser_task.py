"""What the localiser learns from, and how it is scored."""

from collections.abc import Sequence

import numpy as np
import torch
from numpy.random import Generator
from torch import nn
from torch.nn import functional

from vertebra_labeler.datasets.examples import Example
from vertebra_labeler.datasets.store import Handle
from vertebra_labeler.detection.localising import HEAT_SIGMA_MM, VOXEL_MM, heat_at, localise
from vertebra_labeler.shared.base.volume import Volume
from vertebra_labeler.shared.fitting.cache import decoded
from vertebra_labeler.shared.fitting.settings import Settings
from vertebra_labeler.shared.fitting.task import Sample, Task
from vertebra_labeler.shared.nets.devices import to_tensor
from vertebra_labeler.shared.nets.resampling import grid_points, network_scale, sample
from vertebra_labeler.shared.nets.unet import CELL
from vertebra_labeler.shared.simulation.augmentation import (
    varied,
    with_narrow_field,
    with_round_field,
)
from vertebra_labeler.shared.simulation.deformation import rotation, unbent

_GROUP_SHARES = {"scans": 1.0, "limbs": 0.3, "shapes": 0.2}
_LEAST_LEVELS = 6  # Limbs and short scans are drawn as if they showed this many.
# Nearly all cells are easily background, which keeps the mean of the heat's loss small.
_HEAT_WEIGHT = 40
_DIRECTION_WEIGHT = 0.6
_PATCH = (32, 40, 40)
_GRID = grid_points(
    Volume.axial(np.empty(_PATCH), VOXEL_MM, -(np.array(_PATCH[::-1]) - 1) * VOXEL_MM / 2)
)


def localiser_task(
    training: Sequence[Handle], held_out: Sequence[Handle], _settings: Settings
) -> Task:
    return Task("localiser", training, held_out, _weights(training), draw, vary, loss, validate)


def _weights(examples: Sequence[Handle]) -> list[float]:
    """How often to draw each case: real spines most, and long ones more than short ones."""
    return [
        _GROUP_SHARES[example.case.group] * np.sqrt(max(len(example.centres), _LEAST_LEVELS))
        for example in examples
    ]


def draw(handle: Handle, random: Generator) -> Sample:
    """A randomly posed patch, its heat map, and the patient's directions in it."""
    example = handle.load()
    middle = _patch_middle(example, random)
    scale = random.uniform(1.15, 1.9) if random.random() < 0.15 else random.uniform(0.85, 1.15)
    roll = random.uniform(-45, 45) if random.random() < 0.3 else random.normal(0, 8)
    turn = rotation(random.normal(0, 10), random.normal(0, 10), roll)
    offsets = _GRID @ to_tensor((turn * scale * random.uniform(0.9, 1.1, 3)).T)
    for axis in (0, 1):
        if random.random() < 0.3:
            offsets = unbent(
                offsets,
                axis,
                random.uniform(10, 60),
                random.uniform(250, 500),
                random.uniform(0, 7),
            )
    points = offsets + to_tensor(middle)

    scan = decoded(example.overview.around(middle, 115 * scale))
    if random.random() < 0.3:
        scan = _slab(scan, middle, random)
    if random.random() < 0.2:
        scan = with_round_field(scan, middle + random.normal(0, 25, 3), random.uniform(50, 130))
    if random.random() < 0.15 and example.centres:
        scan = with_narrow_field(scan, example.points, random)
    if not scan.voxels.size:
        return draw(handle, random)
    scan = varied(scan, example.centres, random)
    cells = functional.avg_pool3d(points.permute(3, 0, 1, 2), CELL).permute(1, 2, 3, 0)
    return {
        "input": network_scale(sample(scan, points))[None],
        "heat": heat_at(example.centres, scan, cells, HEAT_SIGMA_MM * scale),
        "posterior": functional.normalize(to_tensor(turn[1, :2]), dim=0),
    }


def _patch_middle(example: Example, random: Generator) -> np.ndarray:
    """A random point near the spine, or near some other bone."""
    if example.centres and random.random() < 0.6:
        return random.choice(example.points) + random.normal(0, 22, 3)
    # Other bones are what gets mistaken for a spine.
    overview = example.overview
    tries = random.integers(overview.shape, size=(40, 3))
    densest = tries[overview.voxels[tuple(tries.T)].argmax()]
    return overview.to_lps(densest) + random.normal(0, 12, 3)


def _slab(scan: Volume, middle: np.ndarray, random: Generator) -> Volume:
    """The scan cut to a few slices around the point."""
    row = np.clip(scan.to_index(middle)[0], 0, scan.shape[0] - 1)
    start, stop = row - random.integers(4, 25), row + random.integers(4, 25)
    return scan.cropped((start, 0, 0), (stop, *scan.shape[1:]))


def vary(drawn: Sample, random: Generator) -> Sample:
    """The sample mirrored or turned, as with side-lying patients and headers that are wrong."""
    patch, heat = drawn["input"], drawn["heat"]
    x, y = drawn["posterior"]
    if random.random() < 0.5:
        patch, heat = patch.flip(-1), heat.flip(-1)
        x = -x
    if random.random() < 0.25:
        patch, heat = patch.flip(-2), heat.flip(-2)
        y = -y
    if random.random() < 0.2:
        patch, heat = patch.transpose(-1, -2), heat.transpose(-1, -2)
        x, y = y, x
    if random.random() < 0.2:
        patch, heat = patch.flip(-3), heat.flip(-3)
    patch = patch * random.uniform(0.9, 1.1)
    return {"input": patch, "heat": heat, "posterior": torch.stack([x, y])}


def loss(output: torch.Tensor, batch: Sample) -> torch.Tensor:
    """The heat map's cross-entropy, plus the error in the posterior direction along the spine."""
    heat = batch["heat"]
    heat_loss = functional.binary_cross_entropy_with_logits(output[:, 0], heat)
    on_spine = heat**2 / (heat**2).sum().clamp(min=1)
    posterior = (output[:, 1:] - batch["posterior"][..., None, None, None]).square().sum(1)
    return _HEAT_WEIGHT * heat_loss + _DIRECTION_WEIGHT * (on_spine * posterior).sum()


def validate(network: nn.Module, handles: Sequence[Handle]) -> dict[str, float]:
    """How many centres the found line passes near, and how many scans get a spine wrongly."""
    distances = []
    false_spines = 0
    for example in (handle.load() for handle in handles):
        spine = localise(network, decoded(example.overview))
        if not example.centres:
            false_spines += spine is not None
        elif spine is None:
            distances += [np.inf] * len(example.centres)
        else:
            distances += list(np.linalg.norm(spine.line().locate(example.points)[:, 1:], axis=1))
    return {
        "centres within 10 mm %": 100 * float(np.mean(np.less(distances, 10))),
        "median mm": float(np.median(distances)),
        "false spines": false_spines,
    }
