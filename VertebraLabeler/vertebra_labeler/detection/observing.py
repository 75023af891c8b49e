"""Running the Btrfly along a centre line to gather evidence."""

from typing import NamedTuple

import numpy as np
import torch
from torch import nn
from torch.nn import functional

from vertebra_labeler.centre_line import CentreLine, smoothed
from vertebra_labeler.evidence import Evidence, outer_product_profile
from vertebra_labeler.shared.base.levels import Role
from vertebra_labeler.shared.base.volume import Volume
from vertebra_labeler.shared.nets.devices import to_array
from vertebra_labeler.shared.nets.layers import run

from .btrfly import OUTPUT_COLUMNS, ROW_MULTIPLE, TYPICAL_PITCH_MM, BtrflyOutput
from .projections import column_offsets, mirrored, project, straighten

DEFAULT_THRESHOLD = 0.0  # The paper's T.


class Observation(NamedTuple):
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
        by_column[1, 1] = by_column[1, 1].flip(1)
    rows = slice(len(line))

    sagittal, coronal = to_array(maps.mean(0))[:, rows, :, 1:]
    offsets = to_array(across.mean(0).softmax(-1))[:, rows] @ column_offsets(OUTPUT_COLUMNS)
    posterior, left = smoothed(offsets.T, 1).T
    points = line.displaced(left, posterior)
    evidence = Evidence(
        points=points,
        left=line.left,
        depth=region.depth_of(points).min(1),
        centre=to_array(centre.mean(0))[rows].astype(float),
        pitch=TYPICAL_PITCH_MM * np.exp(to_array(log_pitch.mean(0))[rows].astype(float)),
        roles=to_array(roles.softmax(1).mean(0)).T[rows].astype(float),
        levels=outer_product_profile(sagittal, coronal, threshold).astype(float),
    )
    # Every row of the scan has a small say, as in a wrong pose the network may see no spine at all.
    weights = (1.1 - evidence.roles[:, Role.NONE]) * (evidence.depth > 0) + 1e-6
    turn, pose = np.average(
        to_array(torch.stack([(twist[0] - twist[1]) / 2, upright.mean(0)]))[:, rows], 1, weights
    )
    return Observation(evidence, float(turn), float(pose))
