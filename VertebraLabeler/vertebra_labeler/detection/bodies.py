"""Checking, at each row of the evidence, that a vertebral body is there and is whole.

The Btrfly has only ever been shown spines, so it finds one along any line. This small network has
also been shown canals, vessels, limbs and blanked scans, and reads cross-sections of the line.
"""

from dataclasses import replace

import numpy as np
import torch
from torch import nn
from torch.nn import functional

from vertebra_labeler.centre_line import PIXEL_MM, CentreLine
from vertebra_labeler.evidence import Evidence
from vertebra_labeler.shared.base.volume import Array, Volume
from vertebra_labeler.shared.nets.devices import to_array
from vertebra_labeler.shared.nets.layers import Block, run
from vertebra_labeler.shared.nets.resampling import network_scale, sample

from .projections import section_points

_LEFT_MM = (np.arange(32) - 15.5) * 2.5
_POSTERIOR_MM = _LEFT_MM + 10  # The canal and the arch tell most about what lies in front of them.
_ROWS_TOGETHER = 2
_CORE_PITCHES = 0.42  # A disc of this radius lies within the body at any level.
_SOLID_HU = -600  # Where a body fades into the air that stands for no data.
_LUNG_HU = -950  # A rib has lung beside it, so only what is emptier than that is no data.
_BLANK_SHARE = 0.6
_CLEAR_MM = 6.0
# The logits of a body and of a centre, added. Held-out spines reach about 7 or more somewhere.
_PLAIN_LOGIT = 6.0
# Where a rib leaves its vertebra, in millimetres off the line.
_FLANK_SIDEWAYS = (18, 36)
_FLANK_POSTERIOR = (2, 18)


class BodyNet(nn.Module):
    """Takes (batch, row, posterior, left) cross-sections, and gives each row's logit of a body."""

    def __init__(self, width: int):
        super().__init__()
        self.section = nn.Sequential(
            Block(2, _ROWS_TOGETHER, width, 4, stride=2),
            Block(2, width, 2 * width, stride=2),
            Block(2, 2 * width, 3 * width, stride=2),
        )
        features = 3 * width * (len(_LEFT_MM) // 8) ** 2
        self.column = nn.Sequential(
            Block(2, features, 4 * width, 1, padding=0),
            Block(2, 4 * width, 4 * width, (3, 1), padding=(1, 0)),
        )
        # A stretch of about three vertebrae tells a spine from a few small bones.
        self.context = nn.Sequential(
            Block(2, 4 * width, 4 * width, (3, 1), padding=(2, 0), dilation=(2, 1)),
            Block(2, 4 * width, 4 * width, (3, 1), padding=(5, 0), dilation=(5, 1)),
        )
        self.logits = nn.Conv2d(4 * width, _ROWS_TOGETHER, 1)

    def forward(self, sections: torch.Tensor) -> torch.Tensor:
        groups = sections.unflatten(1, (-1, _ROWS_TOGETHER)).flatten(0, 1)
        features = self.section(groups.contiguous(memory_format=torch.channels_last)).flatten(1)
        column = self.column(features.unflatten(0, (len(sections), -1)).mT[..., None])
        return self.logits(column + self.context(column))[..., 0].mT.flatten(1).float()


def body_points(line: CentreLine) -> torch.Tensor:
    """The (row, posterior, left, 3) LPS points that the network reads along a line."""
    return section_points(line, _POSTERIOR_MM, _LEFT_MM)


@torch.no_grad()
def with_bodies(
    network: nn.Module, region: Volume, line: CentreLine, evidence: Evidence
) -> Evidence:
    """The evidence that was observed along `line`, with what the scan holds at its points."""
    sections = sample(region, body_points(replace(line, points=evidence.points)))
    padding = (0, 0, 0, 0, 0, -len(line) % _ROWS_TOGETHER)
    logits = run(network, functional.pad(network_scale(sections), padding)[None])[0, : len(line)]
    hounsfield = to_array(sections)
    evidence = replace(evidence, body=to_array(logits.cpu().sigmoid()).astype(float))
    pitch = _bridged_pitch(evidence)
    section = _section_shares(hounsfield, pitch)
    evidence = replace(evidence, pitch=pitch, section=section, flank=_flank_shares(hounsfield))
    evidence = replace(evidence, body=evidence.body * ~_is_beside_blank(region, evidence))
    strength = to_array(logits.cpu()) + evidence.centre
    return replace(evidence, body=evidence.body * _is_in_plain_run(evidence, strength))


def _is_in_plain_run(evidence: Evidence, strength: Array) -> Array:
    """The rows of each unbroken run of bodies that has at least one unmistakable vertebra."""
    has_body = evidence.body_rows
    runs = (~has_body).cumsum()
    return ~has_body | np.isin(runs, runs[has_body & (strength >= _PLAIN_LOGIT)])


def _is_beside_blank(region: Volume, evidence: Evidence) -> Array:
    """The rows that are too near to a blanked part of the scan to be told for a body's middle.

    The scan's own ends are spared, as the cut is clean there.
    """
    is_inside = region.without_empty_slices().depth_of(evidence.points).min(1) > _CLEAR_MM
    lacks_data = np.minimum(evidence.section, evidence.flank) < _BLANK_SHARE
    is_blank = is_inside & ~evidence.body_rows & lacks_data
    window = np.ones(2 * round(_CLEAR_MM / PIXEL_MM) + 1)
    return np.convolve(is_blank, window, "same") > 0


def _bridged_pitch(evidence: Evidence) -> Array:
    """The pitch, carried across the stretches without a body, where the Btrfly only guesses it."""
    rows = np.flatnonzero(evidence.body_rows)
    if not len(rows):
        return evidence.pitch
    return np.interp(range(len(evidence.pitch)), rows, evidence.pitch[rows])


def _section_shares(hounsfield: Array, pitch: Array) -> Array:
    radii = np.hypot(_POSTERIOR_MM[:, None], _LEFT_MM)
    core = radii <= np.maximum(_CORE_PITCHES * pitch, radii.min())[:, None, None]
    return (core & (hounsfield > _SOLID_HU)).sum((1, 2)) / core.sum((1, 2))


def _flank_shares(hounsfield: Array) -> Array:
    def within(offsets: Array, span: tuple[int, int]) -> Array:
        return (offsets >= span[0]) & (offsets <= span[1])

    is_held = hounsfield[:, within(_POSTERIOR_MM, _FLANK_POSTERIOR)] > _LUNG_HU
    sides = [is_held[..., within(sign * _LEFT_MM, _FLANK_SIDEWAYS)] for sign in (-1, 1)]
    return np.max([side.mean((1, 2)) for side in sides], 0)
