"""Grouping supervoxels into what a person sees as one thing, and into its parts.

A thing is a bone, a missed piece of one, or a blob of something else that is dense. Soft tissue and
air have no things, and are grouped by density and place.
"""

from dataclasses import dataclass

import numpy as np

from bone_masking.supervoxels.channels import compressed
from bone_masking.supervoxels.grid import SOLID_HU
from bone_masking.supervoxels.merging import Regions
from bone_masking.supervoxels.partition import CANDIDATE_HU
from vertebra_labeler.shared.base.volume import Array

from .canvas import Canvas
from .dense_levels import Kind, dense_levels
from .opinion import second_opinion

THING_LEVEL = 5  # Level 0 is one supervoxel, and the four between are ever larger parts.
TOP_LEVEL = 7
# Logits of the second opinion. Whoever clicks has seen bone, so less than even odds will do.
_MISSED_LOGIT, _FAINT_LOGIT = -0.5, -4.0
_TRACING_LEAN = 0.6  # Tracing outlines what may be bone as if it were, so its logits run high.
_SOFT_VOXELS = (60, 120, 250, 400, 700, 2500, 8000)  # What a soft group aims for, by level.
# In soft tissue, about 25 HU count as much as 10 mm.
_DENSITY_WEIGHT, _PLACE_WEIGHT = 6, 0.1
_PLACE_DECAY = 0.75  # For each level, or position would outweigh density as the groups grow.


@dataclass(frozen=True, eq=False)
class Things:
    """A canvas's supervoxels, grouped at each level. Each group lies within one of the next."""

    canvas: Canvas
    kinds: Array
    opinion: Array  # Each supervoxel's logit of bone, by the second opinion and any tracing.
    groups: Array  # A row for each level, with each supervoxel's group.

    @classmethod
    def of(cls, canvas: Canvas, mask: Array, bones: Array | None = None) -> "Things":
        """The things that there are when these supervoxels are in the mask.

        `bones` may say which bone each is in: 0 if that is not known, `UNNAMED`, or a higher number
        for each named bone. No group then holds two of them.
        """
        opinion = second_opinion(canvas, mask)
        bones = np.zeros(canvas.count, int) if bones is None else bones
        density = canvas.measures.density
        missed, traced = opinion > _MISSED_LOGIT, canvas.traced_numbers
        missed[traced] = canvas.traced > 0
        opinion[traced] = (opinion[traced] + canvas.traced - _TRACING_LEAN) / 2
        kinds = np.select(
            [
                mask,
                missed,
                (opinion > _FAINT_LOGIT) | (density > compressed(np.array(CANDIDATE_HU))),
                density > compressed(np.array(SOLID_HU)),
            ],
            [Kind.MASKED, Kind.MISSED, Kind.DENSE, Kind.SOFT],
            Kind.AIR,
        )
        groups = np.empty((TOP_LEVEL + 1, canvas.count), np.int32)
        groups[0] = np.arange(canvas.count)
        dense = kinds >= Kind.DENSE
        groups[1:, dense] = dense_levels(canvas, dense, kinds[dense], opinion[dense], bones[dense])
        groups[1:, ~dense] = _soft_levels(canvas, ~dense, kinds[~dense]) + dense.sum()
        return cls(canvas, kinds, opinion, groups)

    def at(self, supervoxels: Array, level: int) -> Array:
        """The selection of the groups that these supervoxels are in."""
        chosen = np.zeros(self.canvas.count, bool)
        chosen[self.groups[level][supervoxels]] = True
        return chosen.take(self.groups[level])

    def under_brush(self, positions: Array, radius: float, level: int) -> Array:
        """The selection that a stroke touches, with a radius in millimetres.

        A wide brush stays on the kind of thing that its middle is on.
        """
        positions = positions[self.canvas.holds(positions)]
        middles = self.canvas.owners(positions)
        touched = [middles]
        for position, middle in zip(positions, middles, strict=True) if radius else ():
            near = self.canvas.around(position, radius)
            touched.append(near[self.kinds[near] == self.kinds[middle]])
        return self.at(np.concatenate(touched), level)

    def fringe(self, chosen: Array, label: bool) -> Array:
        """The supervoxels round a selection that a mask with other edges may partly have wrong.

        For adding, they are masked, and bone to the model. For erasing, they are outside the mask,
        and touch no other part of it.
        """
        graph, mask = self.canvas.measures.graph, self.kinds == Kind.MASKED
        if label:
            return (
                mask
                & self.canvas.automatic
                & (graph.neighbour_sums(chosen & ~mask, graph.area) > 0)
            )
        near, others = (graph.neighbour_sums(part & mask, graph.area) for part in (chosen, ~chosen))
        return ~mask & (near > 0) & (others == 0)

    def next_level(self, supervoxel: int, level: int, step: int) -> int:
        """The nearest level, up or down, at which a supervoxel's group is another. Or this one."""
        sizes = (self.groups == self.groups[:, [supervoxel]]).sum(1)
        others = range(level + step, TOP_LEVEL + 1 if step > 0 else -1, step)
        return next((other for other in others if sizes[other] != sizes[level]), level)


def _soft_levels(canvas: Canvas, soft: Array, kinds: Array) -> Array:
    measures = canvas.measures
    traits = np.r_[
        [_DENSITY_WEIGHT * measures.density[soft]], _PLACE_WEIGHT * canvas.boxes[soft].mean(1).T
    ]
    graph = measures.graph.among(soft)
    regions = Regions(graph, measures.sizes[soft], traits.astype(np.float32), kinds)
    levels, groups = [], np.arange(graph.count)
    for size in _SOFT_VOXELS:
        regions, parents = regions.merged(size)
        regions.traits[1:] *= _PLACE_DECAY
        groups = parents[groups]
        levels.append(groups)
    return np.array(levels)
