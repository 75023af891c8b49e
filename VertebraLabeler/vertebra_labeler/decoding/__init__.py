"""From evidence to named centres with confidences. Nothing here needs torch."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from vertebra_labeler.centre_line import PIXEL_MM
from vertebra_labeler.constraints import Constraints, Pin, Position, as_position
from vertebra_labeler.errors import ConstraintError
from vertebra_labeler.evidence import Evidence
from vertebra_labeler.labelling import Alternative, Labelling, Numbering, Vertebra
from vertebra_labeler.shared.base.levels import ALL_LEVELS, counts_of
from vertebra_labeler.shared.base.volume import Array

from .anchors import find_anchors
from .scores import SAME_VERTEBRA_PITCHES, Candidates, closed_candidates, open_candidates

__all__ = ["decode"]

SURE_CONFIDENCE = 0.9
_UNVERIFIED_CONFIDENCE = 0.8  # The most that is given to a result that must be checked.
_OFF_SPINE_MM = 25.0  # The evidence says nothing of a point further than this from its line.
_PLAUSIBLE = 0.05  # The probability from which another numbering is offered.
_PEAK_WIDTH_PITCHES = 0.2  # It takes in a centre's peak, and not its neighbours'.
_UNCONSTRAINED = Constraints()


def decode(evidence: Evidence, constraints: Constraints = _UNCONSTRAINED) -> Labelling:
    """The likeliest spine that obeys the constraints. It may add or drop points to do so.

    Args:
        evidence: What the networks saw: a result's `evidence`.
        constraints: What is known about the spine, with positions in LPS millimetres.

    Raises:
        ConstraintError: No possible spine agrees with all of the constraints.

    Example:
        >>> from vertebra_labeler import label_vertebrae
        >>> result = label_vertebrae("Resources/SpineAndBoneChestCT.nii.gz")
        >>> pin = Pin(tuple(result.centres["T7"]), "T8")
        >>> decode(result.evidence, Constraints(pins=(pin,))).anchors[-1]
        'your T8'
    """
    return assess(evidence, constraints, find_numbering(evidence, constraints))


def find_numbering(evidence: Evidence, constraints: Constraints = _UNCONSTRAINED) -> Numbering:
    """The names and positions of the likeliest spine, without their confidences."""
    numbering = _best_numbering(evidence, open_candidates(evidence, constraints))
    if not numbering or any(pin.level for pin in constraints.pins):
        return numbering
    # A variant stands only if the anchors on both sides of it are plain to see.
    anchors = set(find_anchors(evidence, numbering).agreeing)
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
        return Labelling(evidence=evidence, model=evidence.model)
    positions = np.array(list(numbering.values()))
    rivals = _level_probabilities(evidence, constraints, evidence.along(positions))
    own = range(len(numbering)), [ALL_LEVELS.index(level) for level in numbering]
    chances = np.minimum(rivals[own], 1) * (evidence.distance(positions) < _OFF_SPINE_MM)
    rivals[own] = 0

    anchors = find_anchors(evidence, numbering)
    named = [pin.level for pin in constraints.pins if pin.level]
    # The networks have seen variants only in synthetic scans, so one is never sure until declared.
    unverified = anchors.contradicted or _has_undeclared_variant(numbering, constraints)
    unverified |= not named and not anchors.agreeing
    scan_is_suspect = bool(evidence.header_fault) or evidence.spacing_in_doubt
    capped = unverified or (scan_is_suspect and not named)
    limits = [_UNVERIFIED_CONFIDENCE if capped and level not in named else 1 for level in numbering]
    confidences = np.minimum(chances, limits)
    if unverified and not named:  # What the cap took from each name goes to its rivals.
        rivals *= (1 + (chances - confidences) / np.maximum(rivals.sum(1), 1e-30))[:, None]
    vertebrae = tuple(
        Vertebra(level, position, float(confidence), bool(confidence >= SURE_CONFIDENCE))
        for (level, position), confidence in zip(numbering.items(), confidences, strict=True)
    )
    alternative = _alternative(evidence, constraints, vertebrae, rivals)
    fixed_by = (*anchors.agreeing, *(f"your {level}" for level in named))
    return Labelling(
        vertebrae, fixed_by, anchors.contradicted, alternative, evidence, evidence.model
    )


def _has_undeclared_variant(numbering: Numbering, constraints: Constraints) -> bool:
    thoracic, lumbar = constraints.counts()
    shown = counts_of(numbering)
    return shown[0] not in (12, thoracic) or shown[1] not in (5, lumbar)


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
    peak = along
    for _ in range(3):  # Re-centring the window frees the result from the row it started on.
        window = np.exp(-0.5 * ((rows - peak) / (_PEAK_WIDTH_PITCHES * evidence.pitch)) ** 2)
        peak = np.average(rows, weights=window / (1 + np.exp(-evidence.centre)) ** 2)
        # A faint vertebra must not slide onto its neighbour's peak.
        peak = np.clip(peak, along - PIXEL_MM, along + PIXEL_MM)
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


def _alternative(
    evidence: Evidence, constraints: Constraints, vertebrae: Sequence[Vertebra], rivals: Array
) -> Alternative | None:
    """The numbering that follows from the likeliest rival name of any vertebra, if plausible."""
    index, level = divmod(int(rivals.argmax()), len(ALL_LEVELS))
    if rivals[index, level] < _PLAUSIBLE:
        return None
    pin = Pin(vertebrae[index].position, ALL_LEVELS[level])
    kept = tuple(other for other in constraints.pins if other.position != pin.position)
    try:
        numbering = find_numbering(evidence, replace(constraints, pins=(*kept, pin)))
    except ConstraintError:
        return None
    probability = min(float(rivals[index, level]), _UNVERIFIED_CONFIDENCE)
    return Alternative(probability, pin, vertebrae[index].level, numbering)
