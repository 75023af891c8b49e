"""The places where a mask may be wrong, by the second opinion, and why."""

from dataclasses import dataclass
from enum import Enum, auto

import numpy as np
from scipy.special import expit

from bone_masking.supervoxels.channels import compressed
from bone_masking.supervoxels.graph import Graph, components
from vertebra_labeler.shared.base.volume import Array

from .canvas import NO_PROBE, Canvas
from .dense_levels import Kind
from .things import THING_LEVEL, Things

LEAST_ML = 0.2  # A smaller place is not worth a stop.
_ABRUPT_SHARE, _ENCLOSED_SHARE = 0.04, 0.7  # Of a place's surface, against the rest of the mask.
_LOOSE_SHARE = 0.1  # Bone that is as dense as the next figure lies within a larger one.
_TOO_DENSE_HU, _TOO_DENSE_SHARE = 1300, 0.15
_BEYOND_CORTEX_HU, _BEYOND_CORTEX_SHARE = 2000, 0.08  # That is no missed bone, wherever it lies.
# What the model ruled out, and lies apart from all bone, is so many times less likely to be missed.
_APART_SHARE, _RULED_OUT_LOGIT, _APART_ODDS = 0.01, -6.0, 5
_UNSURE_LOGIT = 1.5
# The second opinion is slow to see the false bone that the model half doubts. And on a blurred scan
# it suspects true bone that the model is sure of. So its odds are moved, by the model's logit.
_MODEL_LOGITS, _FALSE_BONE_OFFSETS = (2.0, 6.0), (1.5, -3.0)
_MOST_OF_A_THING = 0.6


class Reason(Enum):
    ABRUPT_END = auto()
    HOLE = auto()
    CORTEX_LEFT_OUT = auto()
    APART_AND_UNLIKE_BONE = auto()
    UNLIKE_ITS_BONE = auto()
    UNSURE = auto()


@dataclass(frozen=True, eq=False)
class Place:
    """Some supervoxels that touch, and that may all have the wrong label."""

    supervoxels: Array  # Their numbers.
    masked: bool  # Whether they are in the mask now.
    millilitres: float
    chance: float  # That they are wrong.
    contact: float  # The share of their surface that lies against the rest of the mask.
    reason: Reason

    @property
    def risk(self) -> float:
        """The millilitres that are expected to be wrong."""
        return self.millilitres * self.chance

    def middle(self, canvas: Canvas) -> Array:
        """The index in the scan of one of its voxels, near its centre."""
        probed = self.supervoxels[canvas.probes[self.supervoxels] != NO_PROBE]
        indices = canvas.probe_indices(probed)
        offsets = (indices - indices.mean(0)) * canvas.scan.spacing
        return indices[np.square(offsets).sum(1).argmin()]


def chances_of_error(things: Things, present: Array) -> Array:
    """For each supervoxel, the chance that its label is wrong."""
    offsets = np.interp(things.canvas.all_logits, _MODEL_LOGITS, _FALSE_BONE_OFFSETS)
    return expit(np.where(present, offsets - things.opinion, things.opinion))


def suspect_places(things: Things, present: Array, settled: Array) -> list[Place]:
    """The places that are likelier wrong than right, without any of the `settled` supervoxels.

    A place is a whole thing if most of it is suspect, and otherwise the suspect part of one.
    """
    canvas, graph = things.canvas, things.canvas.measures.graph
    thing = things.groups[THING_LEVEL]
    free = ~settled & (things.kinds >= Kind.DENSE)
    suspect = free & (chances_of_error(things, present) > 0.5)
    suspect_ml, free_ml = (
        np.bincount(thing, canvas.millilitres * part) for part in (suspect, free)
    )
    mostly = (suspect_ml > _MOST_OF_A_THING * free_ml)[thing]
    whole = free & (mostly | (things.kinds == Kind.MISSED))
    suspect |= whole
    first, second = graph.first, graph.second
    joined = suspect[first] & suspect[second] & (present[first] == present[second])
    joined &= (thing[first] == thing[second]) | (whole[first] & whole[second] & ~present[first])
    places = described(things, present, suspect, joined)
    return [
        place for place in places if place.chance > 0.5 and not _is_rightly_left_out(canvas, place)
    ]


def _is_rightly_left_out(canvas: Canvas, place: Place) -> bool:
    """Whether it is undiluted contrast or metal, which the second opinion can take for cortex."""
    sizes = canvas.measures.sizes[place.supervoxels]
    density = canvas.measures.density[place.supervoxels]

    def share_over(hounsfield: float) -> float:
        return float(np.average(density > compressed(np.array(hounsfield)), weights=sizes))

    is_loose = place.contact < _LOOSE_SHARE
    return not place.masked and (
        (is_loose and share_over(_TOO_DENSE_HU) > _TOO_DENSE_SHARE)
        or share_over(_BEYOND_CORTEX_HU) > _BEYOND_CORTEX_SHARE
    )


def described(things: Things, present: Array, chosen: Array, joined: Array) -> list[Place]:
    """The places that the `joined` edges make of a selection, with the most at risk first."""
    canvas, graph = things.canvas, things.canvas.measures.graph
    pieces = components(graph.first[joined], graph.second[joined], graph.count)
    sizes = np.bincount(pieces, canvas.millilitres)
    border = np.flatnonzero((chosen[graph.first] | chosen[graph.second]) & ~joined)
    outer = Graph(graph.count, graph.first[border], graph.second[border], graph.area[border])
    surfaces = np.maximum(np.bincount(pieces, outer.edge_sums(outer.area)), 1)
    contacts = np.bincount(pieces, outer.neighbour_sums(present, outer.area)) / surfaces
    chances, models = (
        np.bincount(pieces, canvas.millilitres * values) / sizes
        for values in (chances_of_error(things, present), canvas.all_logits)
    )
    members = np.flatnonzero(chosen & (sizes[pieces] >= LEAST_ML))
    members = members[np.argsort(pieces[members], kind="stable")]
    numbers, starts = np.unique(pieces[members], return_index=True)
    places = []
    for number, supervoxels in zip(numbers, np.split(members, starts)[1:], strict=True):
        if (canvas.probes[supervoxels] != NO_PROBE).any():
            masked, contact = bool(present[supervoxels[0]]), contacts[number]
            reason, chance = _reason(masked, contact, models[number]), chances[number]
            if not masked and contact < _APART_SHARE and models[number] < _RULED_OUT_LOGIT:
                chance = chance / (chance + _APART_ODDS * (1 - chance))
            places.append(Place(supervoxels, masked, sizes[number], chance, contact, reason))
    return sorted(places, key=lambda place: -place.risk)


def _reason(masked: bool, contact: float, model: float) -> Reason:
    if abs(model) < _UNSURE_LOGIT:
        return Reason.UNSURE
    if masked:
        return Reason.UNLIKE_ITS_BONE if contact > _ABRUPT_SHARE else Reason.APART_AND_UNLIKE_BONE
    if contact > _ENCLOSED_SHARE:
        return Reason.HOLE
    return Reason.ABRUPT_END if contact > _ABRUPT_SHARE else Reason.CORTEX_LEFT_OUT
