"""The paper's loss on the level maps, and the losses of the evidence beside them."""

from collections import Counter
from collections.abc import Sequence

import numpy as np
import torch
from torch.nn import functional

from vertebra_labeler.centre_line import PIXEL_MM
from vertebra_labeler.datasets.store import Handle
from vertebra_labeler.detection.btrfly import OUTPUT_COLUMNS, TYPICAL_PITCH_MM, BtrflyOutput
from vertebra_labeler.detection.projections import column_offsets
from vertebra_labeler.evidence import LEVEL_GAIN
from vertebra_labeler.shared.base.levels import MAP_LEVELS
from vertebra_labeler.shared.fitting.task import Sample
from vertebra_labeler.shared.nets.devices import to_tensor

_MAP_SIGMA_MM = 6.0
_ACROSS_SIGMA_MM = 2.0
_CENTRE_SIGMA_PITCHES = 0.15


def median_frequency_weights(examples: Sequence[Handle], sigma: float, pixels: int) -> torch.Tensor:
    """One weight for the background, then one for each level: larger for the rarer.

    A level has the pixels where its Gaussian, `sigma` pixels wide, is over a half.
    """
    seen = Counter(level for example in examples for level in example.centres)
    counts = np.array([max(seen[level], 1) for level in MAP_LEVELS])
    background = len(examples) * pixels / (2 * np.log(2) * np.pi * sigma**2)
    return to_tensor(np.median(counts) / np.r_[background, counts])


def paper_loss(maps: torch.Tensor, truth: torch.Tensor, weights: torch.Tensor) -> torch.Tensor:
    """Equation 1 for each (batch, view): L2 distance plus the weighted softmax cross-entropy."""
    distance = torch.linalg.vector_norm(maps - truth, dim=(2, 3, 4))
    cross_entropy = -(truth.softmax(-1) * maps.log_softmax(-1)).sum(-1)
    return distance + (weights[truth.argmax(-1)] * cross_entropy).sum((2, 3))


def level_weights(examples: Sequence[Handle], rows: int) -> torch.Tensor:
    """The default recipe averages the cross-entropy, as it has its own term for ranking levels."""
    pixels = rows * OUTPUT_COLUMNS
    return median_frequency_weights(examples, _MAP_SIGMA_MM / PIXEL_MM, pixels) / pixels


def btrfly_maps(output: BtrflyOutput, batch: Sample) -> tuple[torch.Tensor, torch.Tensor]:
    """The predicted and the true level maps. They agree on rows whose names are not known."""
    along = gaussian(batch["to_centre"], _MAP_SIGMA_MM)[:, None, :, None]
    blobs = gaussian(_off_line(batch), _MAP_SIGMA_MM) * along
    channels = (batch["channel"].long() + 1)[:, None, :, None, None].expand(*blobs.shape, 1)
    truth = torch.zeros_like(output.maps).scatter_(-1, channels, blobs[..., None])
    truth[..., 0] = 1 - blobs
    named = (batch["named"] * batch["upright"]).bool()
    return torch.where(named[:, None, :, None, None], output.maps, truth), truth


def _off_line(batch: Sample) -> torch.Tensor:
    across = batch["across"][..., None]
    return to_tensor(column_offsets(OUTPUT_COLUMNS)).to(across.device) - across


def btrfly_loss(output: BtrflyOutput, batch: Sample, weights: torch.Tensor) -> torch.Tensor:
    channel, to_centre, off_line = batch["channel"].long(), batch["to_centre"], _off_line(batch)
    # A spine in the wrong pose teaches only that it is.
    upright = batch["upright"]
    known, named, on_spine = (batch[key] * upright for key in ("known", "named", "on_spine"))
    paper = paper_loss(*btrfly_maps(output, batch), weights.to(channel.device)).mean()

    centre = gaussian(to_centre / batch["pitch"], _CENTRE_SIGMA_PITCHES)
    near = gaussian(to_centre / batch["pitch"], 2 * _CENTRE_SIGMA_PITCHES)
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


def gaussian(distance: torch.Tensor, sigma: float) -> torch.Tensor:
    # The floor keeps denormal numbers, which are very slow on a CPU, out of the targets.
    return (-0.5 * (distance / sigma) ** 2).clamp(min=-20).exp()
