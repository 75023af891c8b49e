"""What the vertebra network learns from, and how it is scored."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import torch
from numpy.random import Generator
from torch import nn

from bone_masking.bone_names import LABEL_OF_LEVEL
from bone_masking.evaluation.overlap import overlap
from bone_masking.nets.vertebra_patches import Patch, network_input
from bone_masking.nets.vertebrae import patch_logits
from vertebra_labeler.shared.base.volume import AIR_HU, Volume
from vertebra_labeler.shared.fitting.cache import decoded
from vertebra_labeler.shared.fitting.task import Sample, Task
from vertebra_labeler.shared.nets.devices import to_array
from vertebra_labeler.shared.nets.resampling import grid_points, network_scale, sample
from vertebra_labeler.shared.simulation.augmentation import varied
from vertebra_labeler.shared.simulation.deformation import rotation

from .bone_task import mask_loss
from .examples import Example

_REGION_WEIGHTS = {"C": 2.5, "T": 1.0, "L": 1.0, "S": 1.0}  # Necks are few, and hard.
_SYNTHETIC_WEIGHT = 0.5


def vertebra_task(training: Sequence[Example], held_out: Sequence[Example]) -> Task:
    training, held_out = ([e for e in examples if _levels(e)] for examples in (training, held_out))
    weights = [
        sum(_REGION_WEIGHTS[level[0]] for level in _levels(e))
        * (_SYNTHETIC_WEIGHT if e.source == "synthetic" else 1)
        for e in training
    ]
    return Task(
        "vertebra", training, held_out, weights, _draw, _vary, _loss, _validate, optimiser="muon"
    )


def _levels(example: Example) -> list[str]:
    if not example.vertebrae:
        return []
    present = np.unique(example.vertebrae.voxels[::2, ::2, ::2])
    return [level for level in example.centres if LABEL_OF_LEVEL[level] in present]


def _loss(logits: torch.Tensor, batch: Sample) -> torch.Tensor:
    return mask_loss(logits, batch["target"], logits.new_ones(1))


def _share_at(mask: Volume, points: torch.Tensor) -> torch.Tensor:
    """How far each point is inside a mask, from 0 to 1."""
    return sample(mask.with_voxels(mask.voxels + np.float32(AIR_HU)), points) - AIR_HU


def _target(example: Example, patch: Patch) -> torch.Tensor:
    assert example.vertebrae
    labels = example.vertebrae.around(patch.grid.corners(), 3)
    own = labels.with_voxels(labels.voxels == LABEL_OF_LEVEL[patch.level])
    return _share_at(own, grid_points(patch.grid))


def _draw(example: Example, random: Generator) -> Sample:
    levels = _levels(example)
    chances = np.array([_REGION_WEIGHTS[level[0]] for level in levels])
    level = levels[random.choice(len(levels), p=chances / chances.sum())]
    centres = {
        name: point + random.normal(0, 1.3, 3)
        for name, point in example.centres.items()
        if name == level or random.random() < 0.93
    }
    patch = Patch.around(level, centres)
    turn = rotation(random.normal(0, 5), random.normal(0, 4), random.normal(0, 9))
    move = np.eye(4)
    move[:3, :3] = turn * random.uniform(0.88, 1.12) * random.uniform(0.9, 1.1, 3)
    move[:3, 3] = patch.centre - move[:3, :3] @ patch.centre
    patch = replace(patch, grid=Volume(patch.grid.voxels, move @ patch.grid.affine))

    scan = decoded(example.scan.around(patch.grid.corners(), 3))
    if random.random() < 0.25:
        scan = _cut_off(scan, patch, random)
    nearby = {name: p for name, p in centres.items() if np.linalg.norm(p - patch.centre) < 60}
    in_scan = _share_at(scan.with_voxels(np.ones(scan.shape, bool)), grid_points(patch.grid))
    scan = varied(scan, nearby, random)
    return {
        "scan": network_scale(sample(scan, grid_points(patch.grid))),
        "guides": patch.guides(),
        "target": _target(example, patch) * in_scan,
    }


def _cut_off(scan: Volume, patch: Patch, random: Generator) -> Volume:
    """As if the scan ended in this vertebra, perhaps short of its centre."""
    end = scan.to_index(patch.centre + random.uniform(-0.8, 0.8) * (patch.above - patch.centre))
    row = int(np.clip(end[0], 4, scan.shape[0] - 4))
    first, stop = (row, scan.shape[0]) if random.random() < 0.5 else (0, row)
    return scan.cropped((first, 0, 0), (stop, *scan.shape[1:]))


def _vary(drawn: Sample, random: Generator) -> Sample:
    if random.random() < 0.5:
        drawn = {key: value.flip(-1) for key, value in drawn.items()}
    scan = drawn["scan"] * random.uniform(0.92, 1.08)
    return {"input": network_input(scan, drawn["guides"]), "target": drawn["target"][None]}


def _validate(network: nn.Module, examples: Sequence[Example]) -> dict[str, float]:
    figures = {}
    for example in examples:
        scan, scores = decoded(example.scan), []
        for level in _levels(example):
            patch = Patch.around(level, example.centres)
            truth = to_array(_target(example, patch)) > 0.5
            scores.append(overlap(patch_logits(network, scan, patch) > 0, truth)["dice"])
        figures[f"{example.case.name} Dice"] = float(np.mean(scores))
    return figures
