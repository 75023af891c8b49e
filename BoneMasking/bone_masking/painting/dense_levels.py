"""Grouping the supervoxels that are dense or like bone: into parts, things and whole bones."""

from collections.abc import Callable
from enum import IntEnum

import numpy as np
from scipy.special import expit

from bone_masking.supervoxels.graph import Graph
from vertebra_labeler.shared.base.volume import Array

from .canvas import Canvas
from .growth import Growth

UNNAMED = 1  # In place of the number of a bone.
_PART_VOXELS = (90, 400, 1800, 8000)  # The least that a part of each level aims for.
_SCRAP_VOXELS = 150  # A smaller region joins any neighbour of its kind.
_LONE_ML = 12  # A smaller piece of the mask that touches no other is one thing.
# The strength that two regions need to be one thing, to run into each other, and to be one bone.
_THING_STRENGTH, _RUN_ON_STRENGTH, _BONE_STRENGTH = 1.0, 0.3, 0.65
_SUSPECT_GAIN = 200  # Two regions that both look wrong need so much less.
_SUSPECT_LOGIT = 1.0  # Of the second opinion. It is far surer than this of most masked bone.
# The rest were fitted, so that things match the bones of three anatomy maps. The first four are
# what a face's log weight loses for a unit of each.
_SHALLOWNESS_COST, _STEP_COST, _VALLEY_COST, _SUSPICION_COST = 7.0, 1.8, 1.1, 3.0
_RELATIVE_SHARE = 0.86  # A contact's depth is judged mostly against that of its own regions.
_SMALLER_SHARE = 0.4  # Their depth lies between the smaller one's and the shallower one's.
_MOST_DEPTH = 5.0


class Kind(IntEnum):
    """What a supervoxel is taken for. No thing holds two kinds."""

    AIR = 0
    SOFT = 1
    DENSE = 2  # Not in the mask, and not like bone.
    MISSED = 3  # Not in the mask, but like bone.
    MASKED = 4


def dense_levels(canvas: Canvas, dense: Array, kinds: Array, opinion: Array, bones: Array) -> Array:
    """A row for each level above 0, with the group of each supervoxel in the selection `dense`."""
    growth = _start(canvas, dense, kinds, opinion, bones)

    def strengths() -> Array:
        one, other = growth.ends("bone")
        named_apart = (one != other) & (np.minimum(one, other) > 0)
        depth = _SMALLER_SHARE * growth.of_smaller("depth")
        depth += (1 - _SMALLER_SHARE) * np.minimum(*growth.ends("depth"))
        usual_weight = np.exp(_SHALLOWNESS_COST * _RELATIVE_SHARE * (depth - 1))
        return growth.shares() / usual_weight * ~named_apart

    def within_kind() -> Array:
        suspect = np.minimum(*growth.ends("suspicion")) > 0.5
        return strengths() * np.equal(*growth.ends("kind")) * np.where(suspect, _SUSPECT_GAIN, 1)

    def outside_mask() -> Array:
        return strengths() * (np.maximum(*growth.ends("kind")) < Kind.MASKED)

    def within_bone() -> Array:
        one, other = growth.ends("bone")
        one_name = (one == other) & (one > UNNAMED)
        return (strengths() + one_name) * (np.minimum(*growth.ends("kind")) >= Kind.MISSED)

    def grown(strengths: Callable[[], Array], least: float, below: float = np.inf) -> Array:
        while growth.join(strengths(), least, below):
            pass
        return growth.groups

    levels = []
    for size in _PART_VOXELS:
        for below in (size / 2, size):
            growth.join(within_kind(), _THING_STRENGTH, below)
        levels.append(growth.groups)
    grown(within_kind, _THING_STRENGTH)
    levels.append(grown(within_kind, 0, _SCRAP_VOXELS))
    levels.append(grown(outside_mask, _RUN_ON_STRENGTH))
    levels.append(grown(within_bone, _BONE_STRENGTH))
    return np.array(levels)


def _start(canvas: Canvas, dense: Array, kinds: Array, opinion: Array, bones: Array) -> Growth:
    """The supervoxels, with each face weighted by how likely it is to lie within one thing."""
    graph, density = canvas.measures.graph.among(dense), canvas.measures.density[dense]
    first, second, masked = graph.first, graph.second, kinds == Kind.MASKED
    suspicion = expit(np.where(masked, _SUSPECT_LOGIT - opinion, opinion))
    suspicion[kinds == Kind.MISSED] = 1
    pieces = graph.pieces(masked)
    suspicion[masked & (np.bincount(pieces, canvas.millilitres[dense])[pieces] < _LONE_ML)] = 1
    depth = _depths(canvas.all_logits[dense], masked)
    valley = (graph.neighbour_means(density, graph.area) - density).clip(min=0)
    costs = (
        _SHALLOWNESS_COST * (1 - np.minimum(depth[first], depth[second]))
        + _STEP_COST * np.abs(density[first] - density[second])
        + _VALLEY_COST * np.maximum(valley[first], valley[second])
        + _SUSPICION_COST
        * np.abs(suspicion[first] - suspicion[second])
        * (masked[first] & masked[second])
    )
    return Growth(
        Graph(graph.count, first, second, graph.area * np.exp(-costs)),
        canvas.measures.sizes[dense],
        canvas.boxes[dense].mean(1),
        kind=kinds,
        bone=bones * masked,
        depth=depth,
        suspicion=suspicion,
    )


def _depths(logits: Array, masked: Array) -> Array:
    """How sure the model is of bone, where 1 is its median. That dips where it bridges a joint."""
    usual = max(np.median(logits[masked]), 1) if masked.any() else 1
    return np.where(masked, (logits / usual).clip(0, _MOST_DEPTH), 1)
