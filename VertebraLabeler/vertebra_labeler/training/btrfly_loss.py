"""The paper's loss on the level maps, and the losses of the evidence beside them."""

from collections import Counter
from collections.abc import Sequence

import numpy as np
import torch
from torch.nn import functional

from ..devices import to_tensor
from ..evidence import LEVEL_GAIN
from ..levels import MAP_LEVELS
from ..networks.btrfly import OUTPUT_COLUMNS, TYPICAL_PITCH_MM, BtrflyOutput
from ..projections import column_offsets
from .cache import Example
from .loop import Sample

_MAP_SIGMA_MM = 6.0
_ACROSS_SIGMA_MM = 2.0
_CENTRE_SIGMA_PITCHES = 0.15


def median_frequency_weights(examples: Sequence[Example]) -> torch.Tensor:
    """One weight for the background, then one for each level: larger for the rarer."""
    seen = Counter(level for example in examples for level in example.centres)
    counts = np.array([max(seen[level], 1) for level in MAP_LEVELS])
    return to_tensor(np.r_[1, np.median(counts) / counts])


def paper_loss(maps: torch.Tensor, truth: torch.Tensor, weights: torch.Tensor) -> torch.Tensor:
    """Equation 1 for each (batch, view): L2 distance plus the weighted softmax cross-entropy."""
    distance = torch.linalg.vector_norm(maps - truth, dim=(2, 3, 4))
    cross_entropy = -(truth.softmax(-1).mul_(weights) * maps.log_softmax(-1)).sum((2, 3, 4))
    return distance + cross_entropy / (maps.shape[2] * maps.shape[3])


def btrfly_loss(output: BtrflyOutput, batch: Sample, level_weights: torch.Tensor) -> torch.Tensor:
    channel, to_centre = batch["channel"].long(), batch["to_centre"]
    # A spine in the wrong pose teaches only that it is.
    upright = batch["upright"]
    known, named, on_spine = (batch[key] * upright for key in ("known", "named", "on_spine"))
    off_line = (
        to_tensor(column_offsets(OUTPUT_COLUMNS)).to(channel.device) - batch["across"][..., None]
    )

    blobs = (
        _gaussian(off_line, _MAP_SIGMA_MM) * _gaussian(to_centre, _MAP_SIGMA_MM)[:, None, :, None]
    )
    truth = torch.zeros_like(output.maps)
    truth.scatter_(
        -1, (channel + 1)[:, None, :, None, None].expand(*blobs.shape, 1), blobs[..., None]
    )
    truth[..., 0] = 1 - blobs
    maps = torch.where(named.bool()[:, None, :, None, None], output.maps, truth)
    paper = paper_loss(maps, truth, level_weights.to(channel.device)).mean()

    centre = _gaussian(to_centre / batch["pitch"], _CENTRE_SIGMA_PITCHES)
    near = _gaussian(to_centre / batch["pitch"], 2 * _CENTRE_SIGMA_PITCHES)
    crossing = (-0.5 * (off_line / _ACROSS_SIGMA_MM) ** 2).softmax(-1)
    profiles = LEVEL_GAIN * (crossing[..., None, :] @ output.maps).mean((1, 3))[..., 1:].mT
    pitch = (batch["pitch"] / TYPICAL_PITCH_MM).log()
    terms = (  # Weight, loss for each row, and the rows that count.
        (
            6.0,
            functional.binary_cross_entropy_with_logits(output.centre, centre, reduction="none"),
            known,
        ),
        (
            1.5,
            functional.cross_entropy(output.roles, batch["role"].long(), reduction="none"),
            named * (near + 0.25),
        ),
        (0.5, functional.cross_entropy(profiles, channel, reduction="none"), named * centre),
        (1.0, -(crossing * output.across.log_softmax(-1)).sum(-1).mean(1), on_spine * (near + 0.1)),
        (3.0, (output.log_pitch - pitch).abs(), on_spine),
        (2.0, (output.twist - batch["twist"]).abs(), on_spine),
        (
            1.0,
            functional.binary_cross_entropy_with_logits(output.upright, upright, reduction="none"),
            batch["on_spine"],
        ),
    )
    return sum(
        (
            weight * (rows * values).sum() / rows.sum().clamp(min=1)
            for weight, values, rows in terms
        ),
        0.1 * paper,
    )


def _gaussian(distance: torch.Tensor, sigma: float) -> torch.Tensor:
    # The floor keeps denormal numbers, which are very slow on a CPU, out of the targets.
    return (-0.5 * (distance / sigma) ** 2).clamp(min=-20).exp()
