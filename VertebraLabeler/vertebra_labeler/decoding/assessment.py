"""How far a numbering can be trusted, against every spine that the constraints allow."""

from dataclasses import dataclass

import numpy as np

from vertebra_labeler.constraints import Constraints, Pin
from vertebra_labeler.evidence import Evidence
from vertebra_labeler.labelling import Alternative, Labelling, Numbering, Vertebra
from vertebra_labeler.shared.base.levels import ALL_LEVELS
from vertebra_labeler.shared.base.volume import Array
from vertebra_labeler.wording import PINNED, basis_of

from .anchors import Anchors, find_anchors
from .count import Count
from .footings import find_footings
from .offers import as_offers, differing, likely_readings
from .scores import SAME_VERTEBRA_PITCHES, open_candidates
from .variants import Reading, usual_readings
from .weights import FITTED, Footing, Weights

SURE_CONFIDENCE = 0.9
_SURE_CHANCE = 0.95  # Before calibration, which may raise a confidence but must not make it sure.
_OFF_SPINE_MM = 25.0  # The evidence says nothing of a point further than this from its line.


@dataclass(frozen=True)
class Support:
    """What speaks for the name of each point, before calibration."""

    chances: Array  # The share of all spines' probability that has this name here.
    rivals: Array  # (point, level): the same for each other name.
    footings: list[Footing]
    anchors: Anchors
    readings: list[Reading]  # The other ways to number a variant.


def find_support(
    evidence: Evidence, constraints: Constraints, count: Count, weights: Weights
) -> Support:
    """Weighs each name of the count against all others."""
    rivals = _level_probabilities(evidence, constraints, evidence.along(count.positions), weights)
    own = range(len(rivals)), [ALL_LEVELS.index(level) for level in count.numbering]
    chances = np.minimum(rivals[own], 1)
    rivals[own] = 0
    anchors = find_anchors(evidence, count)
    readings = usual_readings(count, constraints)
    varying = differing(evidence, count, readings)
    footings = find_footings(evidence, count, anchors, _named(constraints), varying)
    return Support(chances, rivals, footings, anchors, readings)


def assess(
    evidence: Evidence,
    constraints: Constraints,
    numbering: Numbering,
    confirmed: bool = False,
    weights: Weights = FITTED,
) -> Labelling:
    """The numbering with its confidences. In a `confirmed` one, only the points can be in doubt."""
    if not numbering:
        return Labelling(evidence=evidence, model=evidence.model)
    count = Count.of(evidence, constraints, numbering)
    support = find_support(evidence, constraints, count, weights)
    chances, rivals, footings = support.chances, support.rivals, support.footings
    if confirmed:
        chances = _presence(evidence, constraints, count, weights)
        footings = [Footing.ANCHORED] * len(numbering)
    on_spine = evidence.distance(count.positions) < _OFF_SPINE_MM
    confidences = weights.calibrated(chances, footings) * on_spine

    readings = []
    if not confirmed:
        # What calibration leaves of a name's doubt is shared out as the spines share it.
        doubt = np.maximum(1 - chances, rivals.sum(1)).clip(min=np.finfo(float).tiny)
        rivals = rivals / doubt[:, None] * ((1 - confidences) * on_spine)[:, None]
        is_estimate = {*footings} == {Footing.ESTIMATE}
        likely = likely_readings(
            evidence, constraints, weights, count, rivals, support.readings, is_estimate
        )
        readings = [*support.readings, *likely]
    is_open = np.isin(list(numbering), [*differing(evidence, count, readings)])
    is_open |= np.array([footing != Footing.ANCHORED for footing in footings])
    offers: tuple[Alternative, ...] = ()
    if is_open.any():
        probability = float(np.median(confidences[is_open]))
        offers = as_offers(count, constraints, readings, rivals, probability)

    is_sure = (confidences >= SURE_CONFIDENCE) & (chances >= _SURE_CHANCE) & ~is_open
    is_cut = evidence.is_cut(evidence.along(count.positions))
    vertebrae = tuple(
        Vertebra(level, position, float(confidences[i]), bool(is_sure[i]), bool(is_cut[i]))
        for i, (level, position) in enumerate(numbering.items())
    )
    anchors = (*support.anchors.agreeing.values(), *(PINNED + name for name in _named(constraints)))
    return Labelling(
        vertebrae,
        anchors,
        anchor_disagrees=bool(support.anchors.disagreeing),
        numberings=offers,
        evidence=evidence,
        model=evidence.model,
        counts=count.counts(constraints),
        unseen=count.unseen,
        basis=basis_of(anchors, count.levels, constraints.counts()),
    )


def _named(constraints: Constraints) -> list[str]:
    return [pin.level for pin in constraints.pins if pin.level]


def _presence(
    evidence: Evidence, constraints: Constraints, count: Count, weights: Weights
) -> Array:
    """The probability that there is a vertebra at each point, whatever its name."""
    places = tuple(Pin(pin.position) for pin in constraints.pins)
    nameless = Constraints(places, constraints.no_vertebra)
    return _level_probabilities(evidence, nameless, evidence.along(count.positions), weights).sum(1)


def _level_probabilities(
    evidence: Evidence, constraints: Constraints, along: Array, weights: Weights
) -> Array:
    """For each place, the probability that each of `ALL_LEVELS` is centred near it."""
    candidates = open_candidates(evidence, constraints, weights)
    if not candidates.seen.any():
        return np.zeros((len(along), len(ALL_LEVELS)))
    reach = SAME_VERTEBRA_PITCHES * evidence.at(along, evidence.pitch)
    near = (np.abs(candidates.along - along[:, None]) < reach[:, None]) & candidates.seen
    # A vertebra is no likelier than its body, unless the user has vouched for it.
    is_pin = np.array([pin is not None for pin in candidates.pins])
    near = near * np.maximum(evidence.at(candidates.along, evidence.body), is_pin)
    is_level = np.equal.outer([state.level for state in candidates.lattice.states], ALL_LEVELS)
    return near @ candidates.lattice.marginals().T @ is_level
