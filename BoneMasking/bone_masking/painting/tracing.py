"""Giving bone that the model seems to have missed an outline, voxel by voxel.

The supervoxels there were cut by density alone, so they take in the blurred rim round cortex, and
cut through faint bone. A graph network over their voxels says where a mask would have had its edge,
and they are cut again along that.
"""

import itertools

import numpy as np
from scipy.special import expit

from bone_masking.supervoxels.channels import NO_BONE, Channels, compressed, packed_logits
from bone_masking.supervoxels.graph import Graph
from bone_masking.supervoxels.grid import SOLID_HU
from bone_masking.supervoxels.partition import partition
from vertebra_labeler.shared.base.volume import Array

from .graph_network import Question, averaging, likeness, shipped_weights
from .opinion import second_opinion
from .tiling import Tiling

PART = "tracing"
_POSSIBLE_LOGIT = -2.0  # Of the second opinion.
_LEAST_ML = 0.15  # Of bone that a connected piece of such supervoxels is expected to hold.
# Where a person has seen bone, a voxel that is a little less likely than not to be bone is taken.
_GENEROSITY = 0.3
_SURE_LOGIT = 4.0
_BANDS_HU = (0, 100, 200, 400)
_AROUND = np.array(list(itertools.product((-1, 0, 1), repeat=3)))  # Steps to a voxel's neighbours.
_NEXT = [_AROUND.tolist().index(step) for step in np.eye(3, dtype=int).tolist()]
_FACES = np.flatnonzero(np.abs(_AROUND).sum(1) == 1)


def traced(tiling: Tiling) -> Tiling:
    """The same mask, with new supervoxels wherever bone may be missing from it."""
    opinion = second_opinion(tiling, tiling.automatic)
    zone = zone_to_trace(tiling, opinion)
    if not zone.any():
        return tiling
    region = zone.take(tiling.labels)
    question = question_about_voxels(tiling, opinion, region)
    logits = question.answered_by(shipped_weights(PART)) + _GENEROSITY
    return _cut_again(tiling, zone, region, logits)


def zone_to_trace(tiling: Tiling, opinion: Array) -> Array:
    """The selection of what may be missed bone, with the tissue that touches it."""
    graph = tiling.measures.graph
    free = ~tiling.automatic & (tiling.measures.density > compressed(np.array(SOLID_HU)))
    possible = free & (opinion > _POSSIBLE_LOGIT)
    pieces = graph.pieces(possible)
    possible &= np.bincount(pieces, expit(opinion) * tiling.millilitres)[pieces] > _LEAST_ML
    return possible | (free & (graph.neighbour_sums(possible, graph.area) > 0))


def question_about_voxels(tiling: Tiling, opinion: Array, region: Array) -> Question:
    """Its nodes are the flat indices of a region's voxels."""
    voxels = np.flatnonzero(region)
    around = _neighbours(voxels, region.shape, _AROUND)
    owners, own = tiling.labels.take(around), tiling.labels.take(voxels)
    hounsfield = tiling.channels.scan.voxels
    density, nearby = compressed(hounsfield.take(voxels)), hounsfield.take(around)
    least, most = nearby.min(0), nearby.max(0)
    opinion = (opinion / _SURE_LOGIT).clip(-1.5, 1.5)
    masked, faces = tiling.automatic.take(owners), compressed(nearby[_FACES])
    traits = [
        density / 2,
        *(np.clip(3 * (density - edge), -1, 1) for edge in compressed(np.array(_BANDS_HU))),
        compressed(most) - density,
        density - compressed(least),
        2 * (hounsfield.take(voxels) - least) / np.maximum(most - least, 1) - 1,
        faces[[0, -1]].mean(0) - density,  # Along the body, where slices may be thick.
        faces[1:-1].mean(0) - density,
        2 * masked.mean(0),
        2 * masked[_FACES].mean(0),
        opinion[own],
        opinion.take(owners).mean(0),
        (tiling.all_logits[own] / _SURE_LOGIT).clip(-1.5, 1),
    ]
    axes, first = np.nonzero(region.take(around[_NEXT]) & (around[_NEXT] != voxels))
    second = np.searchsorted(voxels, around[_NEXT][axes, first])
    graph, ones = Graph(len(voxels), first, second, np.ones(len(first))), np.ones(len(voxels))
    along = axes == 0
    averages = (
        averaging(graph, 1.0 * along, 2 * ones),
        averaging(graph, 1.0 * ~along, 4 * ones),
        averaging(graph, likeness(graph, density), 6 * ones),
    )
    return Question(voxels, np.stack(traits, 1, dtype="f4"), averages)


def _neighbours(voxels: Array, shape: tuple[int, ...], steps: Array) -> Array:
    """A row of flat indices for each step. At the grid's faces, a step goes nowhere."""
    flat = np.zeros((len(steps), len(voxels)), np.intp)
    for axis, index in enumerate(np.unravel_index(voxels, shape)):
        choices = (index + np.array([[-1], [0], [1]])).clip(0, shape[axis] - 1)
        flat *= shape[axis]
        flat += choices[steps[:, axis] + 1]
    return flat


def _cut_again(tiling: Tiling, zone: Array, region: Array, logits: Array) -> Tiling:
    """With new fine supervoxels in place of a selection, whose voxels have these logits."""
    working, voxels = tiling.channels.scan, np.flatnonzero(region)
    packed = np.full(region.shape, NO_BONE)
    packed.put(voxels, packed_logits(logits))
    found = partition(Channels(working, packed), region)
    owners = found.labels.take(voxels)

    kept = np.flatnonzero(~zone)
    first = int(np.searchsorted(kept, tiling.fine))  # The number of the first new supervoxel.
    numbers = np.zeros(tiling.count, np.int32)
    numbers[kept] = np.arange(len(kept)) + found.count * (kept >= tiling.fine)
    labels = numbers.take(tiling.labels)
    labels.put(voxels, first + owners)

    def means(values: Array) -> Array:
        return (np.bincount(owners, values) / np.bincount(owners)).astype(np.float32)

    # Beside the mask, the model's own logits must go on placing its edge.
    around = _neighbours(voxels, region.shape, _AROUND)
    clear = voxels[~tiling.automatic.take(tiling.labels.take(around)).any(0)]
    edge_logits = tiling.channels.logits.copy()
    edge_logits.put(clear, packed.take(clear))
    return Tiling(
        Channels(working, edge_logits),
        labels,
        first + found.count,
        np.r_[
            tiling.all_logits[kept[:first]], means(tiling.all_logits[tiling.labels.take(voxels)])
        ],
        means(logits),
        np.insert(tiling.automatic[kept], first, np.zeros(found.count, bool)),
        tiling.measures.with_new(
            ~zone, first, working.voxels.take(voxels), owners, labels.take(around[_FACES])
        ),
    )
