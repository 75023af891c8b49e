"""Fitting the decoder's weights, and then its calibration, to evidence whose truth is known."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit

from vertebra_labeler.constraints import UNCONSTRAINED
from vertebra_labeler.decoding.assessment import find_support
from vertebra_labeler.decoding.count import Count
from vertebra_labeler.decoding.lattice import IMPOSSIBLE, Lattice
from vertebra_labeler.decoding.scores import Candidates, open_candidates
from vertebra_labeler.decoding.search import find_numbering
from vertebra_labeler.decoding.weights import Footing, Weights, logit
from vertebra_labeler.errors import ConstraintError, UserError
from vertebra_labeler.evaluation.observations import Observation
from vertebra_labeler.evaluation.scoring import FALSE_POINT_MM, SCAN_END_MM
from vertebra_labeler.labelling import Labelling, Vertebra
from vertebra_labeler.shared.base.volume import Array

# The corpus has few faint, fused or collapsed vertebrae. Left to itself, the fit would all but
# ignore the gaps, which count past them. So each weight is drawn towards one that suits those too.
_EXPECTED = {
    "centre": 1.0,
    "vertebra": 1.0,
    "unseen": -1.0,
    "role": 0.6,
    "level": 0.15,
    "gap": 3.0,
    "unnamed": 3.0,
}
_PULL = 0.03  # The loss for the square of the logarithm of a weight over its expected value.
_MATCH_PITCHES = 0.35  # A candidate this near to a true centre stands for it.
# Most scans are so plain that they say little of the weights, so one in many stands for them all.
_PLAIN_LOSS = 0.1
_PLAIN_ONE_IN = 12
# Past this, a scan's loss grows only as its logarithm: a wrong reference must not set the weights.
_GROSS_LOSS = 5.0
_ROUNDS = 6
_LEAST_SLOPE = 0.02
_MOST_OFFSET = 0.5  # Calibration may take a toss-up to 62%, and never to a likely name.


def fit_weights(observations: Sequence[Observation], start: Weights) -> Weights:
    """The weights under which the true spines are likeliest, among all possible ones."""
    losses = [(seen, loss) for seen in observations if (loss := _loss(seen, start)) is not None]
    if not losses:
        raise UserError("the folds see no spine to fit the decoder to: train them for more steps")
    telling = [seen for seen, loss in losses if loss > _PLAIN_LOSS]
    plain = [seen for seen, loss in losses if loss <= _PLAIN_LOSS][::_PLAIN_ONE_IN]
    shares = np.r_[np.ones(len(telling)), np.full(len(plain), _PLAIN_ONE_IN)]
    expected = np.array(list(_EXPECTED.values()))

    def weights_of(values: Array) -> Weights:
        return replace(start, **dict(zip(_EXPECTED, values.tolist(), strict=True)))

    def mean_loss(logs: Array) -> float:
        weights = weights_of(expected * np.exp(logs))
        each = np.array([_loss(seen, weights) for seen in (*telling, *plain)], float)
        tempered = _GROSS_LOSS * np.log1p(each / _GROSS_LOSS)
        return float(np.average(tempered, weights=shares) + _PULL * logs @ logs)

    first = np.log([getattr(start, name) for name in _EXPECTED] / expected)
    result = minimize(
        mean_loss, first, method="L-BFGS-B", options={"maxiter": _ROUNDS, "eps": 1e-5}
    )
    return weights_of((expected * np.exp(result.x)).round(3))


def _loss(seen: Observation, weights: Weights) -> float | None:
    """Minus the log probability of the true spine, or None if the evidence cannot show it."""
    if seen.evidence is None:
        return None
    candidates = open_candidates(seen.evidence, UNCONSTRAINED, weights)
    if not candidates.seen.any() or (right := _right_spines(seen, candidates)) is None:
        return None
    try:
        return candidates.lattice.log_total() - right.log_total()
    except ConstraintError:
        return None


def _right_spines(seen: Observation, candidates: Candidates) -> Lattice | None:
    """The lattice of the spines that name every vertebra on the line rightly, and add none."""
    evidence, (scan, centres, borderline) = seen.evidence, seen.truth
    assert evidence
    along, lattice = candidates.along, candidates.lattice
    places = evidence.at(along, evidence.points)
    reach = _MATCH_PITCHES * evidence.at(along, evidence.pitch)
    # Nothing is scored at the scan's ends, or where there is no point.
    is_free = ~candidates.seen | (scan.depth_of(places)[:, 0] < SCAN_END_MM)
    matches = {}
    firm = []
    for level, centre in centres.items():
        matches[level] = np.abs(along - evidence.along(centre)) < reach
        is_inside = level not in borderline and scan.depth_of(centre)[0] >= SCAN_END_MM
        is_shown = (matches[level] & candidates.seen).any()
        if is_inside and is_shown and evidence.distance(centre)[0] < FALSE_POINT_MM:
            firm.append(level)
    if not firm:
        return None
    is_right = [
        matches.get(state.level, False) | (is_free & (state.level not in firm))
        for state in lattice.states
    ]
    return replace(
        lattice,
        nodes=np.where(is_right, lattice.nodes, IMPOSSIBLE),
        first=np.where(along <= along[matches[firm[0]]].max(), lattice.first, IMPOSSIBLE),
        last=np.where(along >= along[matches[firm[-1]]].min(), lattice.last, IMPOSSIBLE),
    )


def fit_calibration(observations: Sequence[Observation], weights: Weights) -> Weights:
    """The same weights, with the calibration that best foretells which names are right."""
    points: dict[Footing, list[tuple[float, bool]]] = {footing: [] for footing in Footing}
    for seen in observations:
        if seen.evidence and (numbering := find_numbering(seen.evidence, weights=weights)):
            count = Count.of(seen.evidence, UNCONSTRAINED, numbering)
            support = find_support(seen.evidence, UNCONSTRAINED, count, weights)
            named = Labelling(tuple(Vertebra(*point, 0, False) for point in numbering.items()))
            for point in seen.truth.score(named).points:
                index = list(numbering).index(point.level)
                points[support.footings[index]].append((support.chances[index], point.is_right))
    calibration = {str(footing): _logistic_fit(points[footing]) for footing in Footing}
    return replace(weights, calibration=calibration)


def _logistic_fit(points: Sequence[tuple[float, bool]]) -> tuple[float, float]:
    """The slope and offset on the logit of the chances that best fit whether each was right."""
    # One certain name that is wrong, and two that are right, keep a fit to few points modest.
    chances, is_right = np.transpose([*points, (1, False), (1, True), (1, True)])
    logits, signs = logit(chances), 2 * is_right - 1

    def loss(line: Array) -> float:
        return float(-np.log(expit(signs * (line[0] * logits + line[1]))).sum())

    result = minimize(loss, [0.5, 0], bounds=[(_LEAST_SLOPE, None), (None, _MOST_OFFSET)])
    slope, offset = result.x.round(3).tolist()
    return slope, offset
