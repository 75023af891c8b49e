"""The paper's loss on the level maps, and the losses of the evidence beside them."""

from collections import Counter
from collections.abc import Sequence
from functools import partial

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
# A vertebra shows best at its centre, so rows far from one count only this much.
_ROLE_OFF_CENTRE = 0.25
_ACROSS_OFF_CENTRE = 0.1
_TERM_WEIGHTS = {
    "paper": 0.1,  # A norm over whole maps, and so far larger than the means below.
    "centre": 6.0,  # Most rows are easily no centre, which keeps its mean small.
    "role": 1.5,  # The count rests on the anchors among the roles,
    "level": 0.5,  # and only then on the levels' looks, in which neighbours hardly differ.
    "across": 1.0,
    "pitch": 3.0,  # Errors in a logarithm and in radians are small numbers.
    "twist": 2.0,
    "upright": 1.0,
}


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
    """The default recipe's weights, which make the cross-entropy a mean over the pixels.

    The paper sums it, but this recipe has a term of its own for ranking levels.
    """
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
    """For each view, row and column, the millimetres from there to the spine's true line."""
    across = batch["across"][..., None]
    return to_tensor(column_offsets(OUTPUT_COLUMNS)).to(across.device) - across


def btrfly_loss(output: BtrflyOutput, batch: Sample, weights: torch.Tensor) -> torch.Tensor:
    """The weighted sum of all the Btrfly's losses. `weights` are those of `level_weights`."""
    channel = batch["channel"].long()
    paper = paper_loss(*btrfly_maps(output, batch), weights.to(channel.device)).mean()
    # A spine in the wrong pose teaches only that it is.
    upright = batch["upright"]
    known, named, on_spine = (batch[key] * upright for key in ("known", "named", "on_spine"))
    centre = gaussian(batch["to_centre"] / batch["pitch"], _CENTRE_SIGMA_PITCHES)
    near = gaussian(batch["to_centre"] / batch["pitch"], 2 * _CENTRE_SIGMA_PITCHES)
    crossing = (-0.5 * (_off_line(batch) / _ACROSS_SIGMA_MM) ** 2).softmax(-1)
    profiles = LEVEL_GAIN * (crossing[..., None, :] @ output.maps).mean((1, 3))[..., 1:].mT
    pitch = (batch["pitch"] / TYPICAL_PITCH_MM).log()

    binary = partial(functional.binary_cross_entropy_with_logits, reduction="none")
    one_of = partial(functional.cross_entropy, reduction="none")
    across = -(crossing * output.across.log_softmax(-1)).sum(-1).mean(1)
    terms = {  # The loss of each row, and how much each row counts.
        "centre": (binary(output.centre, centre), known),
        "role": (one_of(output.roles, batch["role"].long()), named * (near + _ROLE_OFF_CENTRE)),
        "level": (one_of(profiles, channel), named * centre),
        "across": (across, on_spine * (near + _ACROSS_OFF_CENTRE)),
        "pitch": ((output.log_pitch - pitch).abs(), on_spine),
        "twist": ((output.twist - batch["twist"]).abs(), on_spine),
        "upright": (binary(output.upright, upright), batch["on_spine"]),
    }
    total = _TERM_WEIGHTS["paper"] * paper
    for name, (losses, rows) in terms.items():
        total = total + _TERM_WEIGHTS[name] * (rows * losses).sum() / rows.sum().clamp(min=1)
    return total


def gaussian(distance: torch.Tensor, sigma: float) -> torch.Tensor:
    """A bell of height 1 and width `sigma`, at these distances from its middle."""
    # The floor keeps denormal numbers, which are very slow on a CPU, out of the targets.
    return (-0.5 * (distance / sigma) ** 2).clamp(min=-20).exp()
