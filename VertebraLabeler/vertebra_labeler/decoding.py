"""From evidence to named centres with confidences. Nothing here needs torch."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from .centre_line import PIXEL_MM
from .constraints import Constraints, Pin, Position, as_position
from .errors import ConstraintError
from .evidence import Evidence
from .labelling import Alternative, Labelling, Vertebra
from .levels import ALL_LEVELS, Role, appearance_of, counts_of
from .path_scores import SAME_VERTEBRA_PITCHES, Candidates, closed_candidates, open_candidates
from .volume import Array

SURE_CONFIDENCE = 0.9
_UNVERIFIED_CONFIDENCE = 0.8  # The most that is given to a result that must be checked.
_PLAUSIBLE = 0.05
_ANCHOR_PROBABILITY = 0.5
_ANCHORS = {
    Role.AXIS: "dens",
    Role.FIRST_RIB: "first rib",
    Role.LAST_RIB: "last rib",
    Role.FIRST_SACRAL: "sacrum",
}
_UNCONSTRAINED = Constraints()

Numbering = dict[str, Position]  # From the head down.


def decode(evidence: Evidence, constraints: Constraints = _UNCONSTRAINED) -> Labelling:
    """The likeliest spine that obeys the constraints."""
    return assess(evidence, constraints, find_numbering(evidence, constraints))


def find_numbering(evidence: Evidence, constraints: Constraints = _UNCONSTRAINED) -> Numbering:
    numbering = _best_numbering(evidence, open_candidates(evidence, constraints))
    if not numbering or any(pin.level for pin in constraints.pins):
        return numbering
    # A variant stands only if the anchors on both sides of it are plain to see.
    anchors = set(_anchors(evidence, numbering))
    thoracic, lumbar = counts_of(numbering)
    if thoracic != 12 and not constraints.thoracic and not {"first rib", "last rib"} <= anchors:
        return find_numbering(evidence, replace(constraints, thoracic=12))
    if lumbar != 5 and not constraints.lumbar and not {"last rib", "sacrum"} <= anchors:
        return find_numbering(evidence, replace(constraints, lumbar=5))
    return numbering


def renumber(evidence: Evidence, constraints: Constraints, others: Sequence[Pin]) -> Numbering:
    """Names for the pins and `others`, with no point added or moved."""
    return _best_numbering(evidence, closed_candidates(evidence, constraints, others))


def assess(evidence: Evidence, constraints: Constraints, numbering: Numbering) -> Labelling:
    """How far a numbering can be trusted, against every spine that the constraints allow."""
    if not numbering:
        return Labelling(evidence=evidence)
    along = evidence.along(np.array(list(numbering.values())))
    chances = _level_probabilities(evidence, constraints, along)
    own = range(len(numbering)), [ALL_LEVELS.index(level) for level in numbering]
    confidences = np.minimum(chances[own], 1)
    chances[own] = 0

    anchors = _anchors(evidence, numbering)
    named = [f"your {pin.level}" for pin in constraints.pins if pin.level]
    thoracic, lumbar = counts_of(numbering)
    # The networks have seen variants only in synthetic scans, so one is never sure until declared.
    undeclared = (thoracic != 12 and not constraints.thoracic) or (
        lumbar != 5 and not constraints.lumbar
    )
    if not named and (not anchors or evidence.header_fault or undeclared):
        confidences = np.minimum(confidences, _UNVERIFIED_CONFIDENCE)
    vertebrae = tuple(
        Vertebra(level, position, float(confidence), bool(confidence >= SURE_CONFIDENCE))
        for (level, position), confidence in zip(numbering.items(), confidences, strict=True)
    )
    alternative = _alternative(evidence, constraints, vertebrae, chances)
    return Labelling(vertebrae, (*anchors, *named), alternative, evidence)


def _best_numbering(evidence: Evidence, candidates: Candidates) -> Numbering:
    if not len(candidates.along):
        return {}
    numbering = {}
    for state, index in candidates.lattice.best_path():
        pin = candidates.pins[index]
        position = pin.position if pin else _centre_near(evidence, candidates.along[index])
        numbering[candidates.lattice.states[state].level] = position
    return numbering


def _centre_near(evidence: Evidence, along: float) -> Position:
    """The sub-pixel centre: the centroid of the level-agnostic peak, kept inside the scan."""
    rows = np.arange(len(evidence.points)) * PIXEL_MM
    window = np.exp(-0.5 * ((rows - along) / (0.2 * evidence.pitch)) ** 2)
    peak = np.average(rows, weights=window / (1 + np.exp(-evidence.centre)) ** 2)
    inside = rows[evidence.depth > 0]
    if len(inside):
        peak = np.clip(peak, inside[0], inside[-1])
    return as_position(evidence.at(np.array([peak]), evidence.points)[0].round(2))


def _level_probabilities(evidence: Evidence, constraints: Constraints, along: Array) -> Array:
    """For each place, the probability that each of `ALL_LEVELS` is centred near it."""
    candidates = open_candidates(evidence, constraints)
    reach = SAME_VERTEBRA_PITCHES * evidence.at(along, evidence.pitch)
    near = np.abs(candidates.along - along[:, None]) < reach[:, None]
    is_level = np.equal.outer([state.level for state in candidates.lattice.states], ALL_LEVELS)
    return near @ candidates.lattice.marginals().T @ is_level


def _anchors(evidence: Evidence, numbering: Numbering) -> list[str]:
    levels, along, found = list(numbering), evidence.along(np.array(list(numbering.values()))), []
    for level, chances in zip(levels, evidence.at(along, evidence.roles), strict=True):
        role = appearance_of(level, *counts_of(levels)).role
        # A rib is only seen to be the last when a vertebra without one follows.
        shown = role != Role.LAST_RIB or level != levels[-1]
        if role in _ANCHORS and shown and chances[role] > _ANCHOR_PROBABILITY:
            found.append(_ANCHORS[role])
    return found


def _alternative(
    evidence: Evidence, constraints: Constraints, vertebrae: Sequence[Vertebra], rivals: Array
) -> Alternative | None:
    index, level = divmod(int(rivals.argmax()), len(ALL_LEVELS))
    if rivals[index, level] < _PLAUSIBLE:
        return None
    pin = Pin(vertebrae[index].position, ALL_LEVELS[level])
    kept = tuple(other for other in constraints.pins if other.position != pin.position)
    try:
        numbering = find_numbering(evidence, replace(constraints, pins=(*kept, pin)))
    except ConstraintError:
        return None
    return Alternative(float(rivals[index, level]), pin, vertebrae[index].level, numbering)
