"""What the bone network learns from, its loss, and how it is scored."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import nn
from torch.nn import functional

from bone_masking.evaluation.overlap import overlap
from bone_masking.nets.bone import bone_logits
from bone_masking.nets.networks import BoneOutput
from bone_masking.nets.structures import UNNAMED
from bone_masking.supervoxels.grid import VOXEL_MM, regridded
from vertebra_labeler.shared.fitting.cache import decoded
from vertebra_labeler.shared.fitting.task import Sample, Task

from . import patches
from .examples import Example, Tissue

_TRUST = {"reference": 3.0, "synthetic": 1.4, "model": 1.0}
_CROSS_ENTROPY_WEIGHT = 4.0
_DICE_SMOOTHING = 50.0  # Voxels, so that a batch with hardly any bone has a steady loss.
_NAMING_WEIGHT = 0.15


def bone_task(training: Sequence[Example], held_out: Sequence[Example]) -> Task:
    training, held_out = ([e for e in examples if e.tissues] for examples in (training, held_out))
    sources, scored = ([*map(patches.Source, examples)] for examples in (training, held_out))
    weights = source_weights(training)
    return Task(
        "bone",
        sources,
        scored,
        weights,
        patches.draw,
        patches.vary,
        _loss,
        _validate,
        optimiser="muon",
    )


def source_weights(examples: Sequence[Example]) -> list[float]:
    """How often to draw each. More bone, and better labels, count for more."""
    return [
        _TRUST[e.source]
        * np.sqrt(np.isin(e.tissues.voxels, (Tissue.BONE, Tissue.MISTAKEN)).sum() + 1)
        for e in examples
        if e.tissues
    ]


def mask_loss(logits: torch.Tensor, target: torch.Tensor, weight: torch.Tensor) -> torch.Tensor:
    """Cross-entropy and soft Dice. A voxel of no weight teaches nothing."""
    cross_entropy = functional.binary_cross_entropy_with_logits(logits, target, weight)
    known = weight.clamp(max=1)
    chance, target = logits.sigmoid() * known, target * known
    both, either = (chance * target).sum(), chance.square().sum() + target.square().sum()
    dice = (2 * both + _DICE_SMOOTHING) / (either + _DICE_SMOOTHING)
    return _CROSS_ENTROPY_WEIGHT * cross_entropy + 1 - dice


def _loss(output: BoneOutput, batch: Sample) -> torch.Tensor:
    coarse_bone = functional.binary_cross_entropy_with_logits(
        output.overview[:, 0], batch["coarse target"], batch["coarse weight"]
    )
    naming = _naming_loss(output.structures, batch["structures"])
    naming = naming + _naming_loss(output.overview[:, 1:], batch["coarse structures"])
    bone = mask_loss(output.bone, batch["target"], batch["weight"])
    return bone + coarse_bone + _NAMING_WEIGHT * naming


def _naming_loss(logits: torch.Tensor, structures: torch.Tensor) -> torch.Tensor:
    """Cross-entropy over the named cells, which may be none."""
    named = structures != UNNAMED
    rows = logits.movedim(1, -1)[named]
    total = functional.cross_entropy(rows, structures[named].long(), reduction="sum")
    return total / max(len(rows), structures[0].numel())


def _validate(network: nn.Module, sources: Sequence[patches.Source]) -> dict[str, float]:
    figures = {}
    for example in (source.example for source in sources):
        assert example.tissues
        scan, tissues = decoded(example.scan), example.tissues.voxels
        working = regridded(scan, np.round(scan.shape * scan.spacing / VOXEL_MM))
        logits = regridded(working.with_voxels(bone_logits(network, working.voxels)), scan.shape)
        found = (logits.voxels > 0) & (tissues != Tissue.UNKNOWN)
        figures[f"{example.case.name} Dice"] = overlap(found, tissues == Tissue.BONE)["dice"]
    return figures
