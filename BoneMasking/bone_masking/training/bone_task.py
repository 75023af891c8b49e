"""What the bone network learns from, and how it is scored."""

from collections.abc import Sequence

import numpy as np
import torch
from numpy.random import Generator
from torch import nn
from torch.nn import functional

from bone_masking.evaluation.overlap import overlap
from bone_masking.nets.bone import bone_logits
from bone_masking.supervoxels.grid import VOXEL_MM, regridded
from vertebra_labeler.shared.base.volume import AIR_HU, Array, Volume
from vertebra_labeler.shared.fitting.cache import decoded
from vertebra_labeler.shared.fitting.task import Sample, Task
from vertebra_labeler.shared.nets.devices import to_tensor
from vertebra_labeler.shared.nets.resampling import grid_points, network_scale, sample
from vertebra_labeler.shared.simulation.deformation import rotation

from .augmentation import varied
from .examples import Example, Tissue

_PATCH = 56
_SHARES = {"reference": 0.46, "model": 0.46, "synthetic": 0.08}


def bone_task(training: Sequence[Example], held_out: Sequence[Example]) -> Task:
    training, held_out = ([e for e in examples if e.tissues] for examples in (training, held_out))
    return Task("bone", training, held_out, source_weights(training), _draw, _vary, loss, _validate)


def source_weights(examples: Sequence[Example]) -> list[float]:
    """Each source has its share. Within it, more bone and finer voxels count for more."""
    worth = np.array(
        [
            np.sqrt(np.isin(e.tissues.voxels, (Tissue.BONE, Tissue.MISTAKEN)).sum())
            for e in examples
            if e.tissues
        ]
    )
    sources = np.array([example.source for example in examples])
    return [
        _SHARES[source] * value / worth[sources == source].sum()
        for source, value in zip(sources, worth, strict=True)
    ]


def _patch_middle(scan: Volume, tissues: Array, random: Generator) -> Array:
    """Mostly on bone, and otherwise on what could be mistaken for it."""
    tries = random.integers(scan.shape, size=(6000, 3))
    found = tissues[tuple(tries.T)]
    bone, known = found == Tissue.BONE, found != Tissue.UNKNOWN
    lookalike = np.isin(found, (Tissue.MISTAKEN, Tissue.KIDNEY, Tissue.VEIN))
    dense = scan.voxels[tuple(tries.T)] > (170 - AIR_HU) / 20
    kinds = [bone, lookalike, dense & known & ~bone, known]
    wanted = kinds[random.choice(len(kinds), p=[0.58, 0.22, 0.16, 0.04])]
    middle = (
        tries[(wanted if wanted.any() else bone).argmax()] + random.normal(0, 12, 3) / scan.spacing
    )
    # Some patches hang over the scan's edge, as the network's slabs do.
    inset = np.minimum(random.uniform(15, 45) / scan.spacing, scan.shape / 2)
    return scan.to_lps(np.round(np.clip(middle, inset, scan.shape - inset)))


def _draw(example: Example, random: Generator) -> Sample:
    assert example.tissues
    middle = _patch_middle(example.scan, example.tissues.voxels, random)
    axes = example.scan.affine[:3, :3] / example.scan.spacing * VOXEL_MM
    # Unturned patches keep the sharpness that a scan has on the working grid.
    if random.random() < 0.5:
        turn = rotation(random.normal(0, 10), random.normal(0, 10), random.normal(0, 15))
        scale = random.uniform(1.15, 1.6) if random.random() < 0.1 else random.uniform(0.8, 1.15)
        axes = turn @ axes * scale * random.uniform(0.92, 1.08, 3)
    affine = np.eye(4)
    affine[:3] = np.c_[axes, middle - axes.sum(1) * (_PATCH // 2)]
    grid = Volume(np.empty((_PATCH,) * 3, bool), affine)

    scan = decoded(example.scan.around(grid.corners(), 3))
    tissues = example.tissues.around(grid.corners(), 3).voxels.copy()
    points = grid_points(grid)
    changed = varied(scan, tissues, random)
    return {
        "input": network_scale(sample(changed, points))[None],
        "target": share_at(scan.with_voxels(tissues == Tissue.BONE), points)[None],
        "known": (1 - share_at(scan.with_voxels(tissues == Tissue.UNKNOWN), points))[None] ** 2,
    }


def share_at(mask: Volume, points: torch.Tensor) -> torch.Tensor:
    """How far each point is inside a mask, from 0 to 1."""
    return sample(mask.with_voxels(mask.voxels + np.float32(AIR_HU)), points) - AIR_HU


def _vary(drawn: Sample, random: Generator) -> Sample:
    axes = [
        axis for axis, chance in ((-1, 0.5), (-2, 0.12), (-3, 0.12)) if random.random() < chance
    ]
    varied = {key: value.flip(axes) for key, value in drawn.items()}
    if random.random() < 0.1:
        other = random.choice([-2, -3], p=[0.7, 0.3])
        varied = {key: value.transpose(-1, other) for key, value in varied.items()}
    varied["input"] = varied["input"] * random.uniform(0.95, 1.05)
    return varied


def loss(logits: torch.Tensor, batch: Sample) -> torch.Tensor:
    """Cross-entropy and soft Dice, over the voxels that are known."""
    target, known = batch["target"], batch.get("known", to_tensor(np.ones(1)).to(logits.device))
    cross_entropy = functional.binary_cross_entropy_with_logits(logits, target, known)
    chance, target = logits.sigmoid() * known, target * known
    dice = (2 * (chance * target).sum() + 50) / (chance.square().sum() + target.square().sum() + 50)
    return 4 * cross_entropy + 1 - dice


def _validate(network: nn.Module, examples: Sequence[Example]) -> dict[str, float]:
    figures = {}
    for example in examples:
        assert example.tissues
        scan, tissues = decoded(example.scan), example.tissues.voxels
        working = regridded(scan, np.round(scan.shape * scan.spacing / VOXEL_MM))
        logits = regridded(working.with_voxels(bone_logits(network, working.voxels)), scan.shape)
        found = (logits.voxels > 0) & (tissues != Tissue.UNKNOWN)
        figures[f"{example.case.name} Dice"] = overlap(found, tissues == Tissue.BONE)["dice"]
    return figures
