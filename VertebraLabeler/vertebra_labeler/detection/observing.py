"""Running the Btrfly along a centre line to gather evidence."""

from typing import NamedTuple

import numpy as np
import torch
from torch import nn
from torch.nn import functional

from vertebra_labeler.centre_line import CentreLine, smoothed
from vertebra_labeler.evidence import Evidence, outer_product_profile, unchecked_rows
from vertebra_labeler.shared.base.levels import Role
from vertebra_labeler.shared.base.volume import Volume
from vertebra_labeler.shared.nets.devices import to_array
from vertebra_labeler.shared.nets.layers import run

from .btrfly import OUTPUT_COLUMNS, ROW_MULTIPLE, TYPICAL_PITCH_MM, BtrflyOutput
from .projections import column_offsets, mirrored, project, straighten

DEFAULT_THRESHOLD = 0.0  # The paper's T.
_UPRIGHT_LOGIT = 1.0  # Below this, the other poses are tried.
_OTHER_POSE_MARGIN = 2.0  # In logits. Headers are seldom wrong, so another pose must win clearly.


class Observation(NamedTuple):
    """What one run of the Btrfly along a line gives."""

    evidence: Evidence
    twist: float  # Radians by which the line's cross-sections are turned away from the spine's.
    upright: float  # Logit that the line has the head up and the back behind.


@torch.no_grad()
def observe(
    network: nn.Module, region: Volume, line: CentreLine, threshold: float = DEFAULT_THRESHOLD
) -> Observation:
    """The mean of what the network sees in the spine and in its mirror image."""
    views = functional.pad(project(straighten(region, line)), (0, 0, 0, -len(line) % ROW_MULTIPLE))
    output: BtrflyOutput = run(network, torch.stack([views, mirrored(views)]))
    maps, across, roles, centre, log_pitch, twist, upright = (part.cpu() for part in output)
    for by_column in (maps, across):
        by_column[1, 1] = by_column[1, 1].flip(1)  # Turns the mirror image's coronal view back.
    rows = slice(len(line))

    sagittal, coronal = to_array(maps.mean(0))[:, rows, :, 1:]
    offsets = to_array(across.mean(0).softmax(-1))[:, rows] @ column_offsets(OUTPUT_COLUMNS)
    posterior, left = smoothed(offsets.T, 1).T
    points = line.displaced(left, posterior)
    depth = region.depth_of(points).min(1)
    evidence = Evidence(
        points=points,
        left=line.left,
        depth=depth,
        centre=to_array(centre.mean(0))[rows].astype(float),
        pitch=TYPICAL_PITCH_MM * np.exp(to_array(log_pitch.mean(0))[rows].astype(float)),
        roles=to_array(roles.softmax(1).mean(0)).T[rows].astype(float),
        levels=outer_product_profile(sagittal, coronal, threshold).astype(float),
        **unchecked_rows(depth),
    )
    # Every row of the scan has a tenth of a vote, as in a wrong pose no spine may be seen at all.
    weights = (1.1 - evidence.roles[:, Role.NONE]) * (evidence.depth > 0) + 1e-6
    mean_twist = (twist[0] - twist[1]) / 2  # The mirror image is turned the other way.
    by_row = to_array(torch.stack([mean_twist, upright.mean(0)]))[:, rows]
    turn, pose = np.average(by_row, 1, weights)
    return Observation(evidence, float(turn), float(pose))


def observe_upright(
    network: nn.Module, region: Volume, line: CentreLine, threshold: float
) -> tuple[CentreLine, Observation]:
    """The line in the pose that has the head up and the back behind, and what is seen along it."""
    given = observe(network, region, line, threshold)
    if given.upright >= _UPRIGHT_LOGIT:
        return line, given
    poses = (line.upended(), line.turned(np.pi), line.upended().turned(np.pi))
    others = [(pose, observe(network, region, pose, threshold)) for pose in poses]
    pose, best = max(others, key=lambda other: other[1].upright)
    if best.upright > max(given.upright + _OTHER_POSE_MARGIN, 0):
        return pose, best
    return line, given
