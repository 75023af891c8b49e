"""Cutting the working grid into supervoxels that keep the edges of bone."""

from dataclasses import dataclass

import numpy as np

from vertebra_labeler.shared.base.volume import Array

from .channels import LOGIT_STEP, Channels, compressed, probabilities
from .graph import Graph, voxel_graph
from .merging import Regions

OUTSIDE = -1
CANDIDATE_HU = 150
CANDIDATE_LOGIT = -3.5  # A probability of 3%.
# The first round is the cautious partition: a voxel joins only the neighbour most like it.
_ROUND_SIZES = (2, 6, 13, 19)
# What counts as a difference of 1: in probability, logit, compressed density, and voxels apart.
_PROBABILITY_UNIT, _LOGIT_UNIT, _DENSITY_UNIT, _DISTANCE_UNIT = 0.25, 1.7, 0.25, 3.3
_SURE_LOGIT = 5.0


@dataclass(frozen=True)
class Supervoxels:
    labels: Array  # Each voxel's supervoxel, or OUTSIDE.
    graph: Graph

    @property
    def count(self) -> int:
        return self.graph.count

    def members(self) -> tuple[Array, Array]:
        """The flat indices of the voxels that are in a supervoxel, and which one each is in."""
        voxels = np.flatnonzero(self.labels != OUTSIDE)
        return voxels, self.labels.ravel()[voxels].astype(np.intp)


def candidates(channels: Channels) -> Array:
    """What is dense enough for bone, or what the network does not rule out, such as marrow."""
    likely = channels.logits > round(CANDIDATE_LOGIT / LOGIT_STEP)
    return likely | (channels.scan.voxels > CANDIDATE_HU)


def _voxel_regions(channels: Channels, region: Array) -> tuple[Array, Regions]:
    """The flat indices of a mask's voxels, and each of them as a region."""
    voxels, graph = voxel_graph(region)
    logits = channels.logits.ravel()[voxels]
    traits = [
        probabilities(logits) / _PROBABILITY_UNIT
        + (logits * np.float32(LOGIT_STEP)).clip(-_SURE_LOGIT, _SURE_LOGIT) / _LOGIT_UNIT,
        compressed(channels.scan.voxels.ravel()[voxels]) / _DENSITY_UNIT,
        *(index / np.float32(_DISTANCE_UNIT) for index in np.unravel_index(voxels, region.shape)),
    ]
    sizes = np.ones(len(voxels), np.float32)
    return voxels, Regions(graph, sizes, np.array(traits, np.float32), logits > 0)


def partition(channels: Channels, region: Array) -> Supervoxels:
    voxels, regions = _voxel_regions(channels, region)
    merged, owners = regions.merged(*_ROUND_SIZES)
    labels = np.full(region.shape, OUTSIDE, np.int32)
    labels.ravel()[voxels] = owners
    return Supervoxels(labels, merged.graph)
