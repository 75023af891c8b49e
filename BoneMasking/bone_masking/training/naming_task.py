"""What the naming network learns from, its loss, and how it is scored."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import nn
from torch.nn import functional

from bone_masking.kinds import KIND_OF_LABEL, NO_KIND, NO_SIDE, Kind
from bone_masking.nets.naming import naming_logits
from bone_masking.supervoxels.grid import VOXEL_MM, on_grid, regridded
from vertebra_labeler.shared.fitting.cache import decoded
from vertebra_labeler.shared.fitting.task import Sample, Task

from . import skeletons
from .examples import Example

_TRUST = {"reference": 3.0, "synthetic": 2.0, "model": 1.0}
# Small bones and rare ones would otherwise count for little beside the pelvis and the spine.
_KIND_WEIGHTS = {
    Kind.OTHER: 2.0,
    Kind.STRAY: 2.0,
    Kind.RIB: 2.0,
    Kind.STERNUM: 2.5,
    Kind.SKULL: 0.5,
    Kind.CLAVICLE: 3.0,
    Kind.SCAPULA: 2.0,
    Kind.HUMERUS: 2.0,
}
_FULL_SHARE = 0.3  # A block with this much bone counts in full, so that thin bone does.
_SIDE_WEIGHT = 0.5


def naming_task(training: Sequence[Example], held_out: Sequence[Example]) -> Task:
    training, held_out = ([e for e in examples if e.bones] for examples in (training, held_out))
    sources, scored = ([*map(skeletons.Source, examples)] for examples in (training, held_out))
    weights = [_TRUST[source.example.source] * source.variety for source in sources]
    return Task(
        "naming",
        sources,
        scored,
        weights,
        skeletons.draw,
        skeletons.vary,
        _loss,
        _validate,
        optimiser="muon",
    )


def _loss(logits: torch.Tensor, batch: Sample) -> torch.Tensor:
    shares = batch["input"][:, 0]
    kinds, sides, shares = (part[shares > 0] for part in (batch["kinds"], batch["sides"], shares))
    table = logits.new_zeros(NO_KIND + 1)
    table[: len(Kind)] = logits.new_tensor([_KIND_WEIGHTS.get(kind, 1.0) for kind in Kind])
    weights = table[kinds.long()] * (shares / _FULL_SHARE).clamp(max=1)
    wrong_kind = functional.cross_entropy(
        logits[:, :-1], kinds.long(), ignore_index=NO_KIND, reduction="none"
    )
    wrong_side = functional.softplus(-sides * logits[:, -1]) * (sides != NO_SIDE)
    return (weights * (wrong_kind + _SIDE_WEIGHT * wrong_side)).sum() / (weights.sum() + 1)


def _validate(network: nn.Module, sources: Sequence[skeletons.Source]) -> dict[str, float]:
    figures = {}
    for example in (source.example for source in sources):
        assert example.bones
        scan = decoded(example.scan)
        working = regridded(scan, np.round(scan.shape * scan.spacing / VOXEL_MM))
        kinds = KIND_OF_LABEL[on_grid(example.bones, working)].ravel()
        bone = np.flatnonzero(kinds != NO_KIND)
        logits, rows = naming_logits(network, working.voxels, bone)
        right = logits[:, :-1].argmax(1)[rows] == kinds[bone]
        figures[f"{example.case.name} right kind"] = float(right.mean())
    return figures
