"""Scoring every possible spine against the evidence and the constraints."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from vertebra_labeler.centre_line import PIXEL_MM
from vertebra_labeler.constraints import Constraints, Pin
from vertebra_labeler.evidence import LEVEL_GAIN, Evidence
from vertebra_labeler.shared.base.levels import Role
from vertebra_labeler.shared.base.volume import Array

from .lattice import IMPOSSIBLE, Lattice
from .spine_states import State, spine_states
from .weights import FITTED, Weights

SAME_VERTEBRA_PITCHES = 0.4  # Positions closer than this are one vertebra.
EDGE_MM = 3.0  # A centre may lie this far outside the scan.
_LONGEST_STEP_ROWS = 32  # 64 mm, well over the largest pitch.
_SHORTEST_STEP_PITCHES = 0.5  # Only the user may put two centres closer than this.

# The shapes of the scores. `Weights` has their sizes.
_LOWEST_CENTRE_LOGIT = -7  # A vertebra that shows no peak at all can still be counted past.
_ROLE_FLOOR = 0.01  # It bounds the cost of one misjudged role.
# Gaps follow the predicted pitch to about 20%. The cost has heavy tails, for collapsed vertebrae.
_GAP_SPREAD = 0.2
_FREE_VERTEBRAE = 0.7  # Not counted as unnamed: the end vertebra's outer half, and a little more.
# Dropping a point that is in the list costs more than any names could.
_DROPPED_POINT = -200.0
# A rename that the image disagrees with must not be undone by miscounting unseen vertebrae.
_RENAMED_GAP_GAIN = 5.0


@dataclass(frozen=True)
class Candidates:
    """The places where a vertebra may be centred, in order down the spine."""

    along: Array  # Millimetres down the line.
    pins: Sequence[Pin | None]  # The pin that each place stands for, if any.
    seen: Array  # Whether it has a pin or a body. A vertebra elsewhere is only counted.
    lattice: Lattice


def open_candidates(evidence: Evidence, constraints: Constraints, weights: Weights) -> Candidates:
    """Every row of the scan that no correction has claimed, and the pins."""
    pinned = evidence.along(np.array([pin.position for pin in constraints.pins]))
    denied = evidence.along(np.array(constraints.no_vertebra))
    free = _free_rows(evidence, np.r_[pinned, denied])
    along, pins = _in_order(np.r_[free, pinned], [*[None] * len(free), *constraints.pins])
    states = spine_states(*constraints.counts())
    is_pin = np.array([pin is not None for pin in pins], bool)
    seen = is_pin | evidence.shows_body(along)
    steps = _step_scores(evidence, along, is_pin, denied, weights)

    # A spine must start at or above the first pin, and end at or below the last.
    pins_so_far = is_pin.cumsum()
    above, below = -weights.unnamed * _unnamed_vertebrae(evidence, along)
    first = np.where(seen & (pins_so_far == is_pin), above, IMPOSSIBLE)
    last = np.where(seen & (pins_so_far == is_pin.sum()), below, IMPOSSIBLE)
    peaks = np.maximum(evidence.at(along, evidence.centre), _LOWEST_CENTRE_LOGIT)
    centres = np.where(seen, weights.centre * peaks + weights.vertebra, weights.unseen)
    nodes = _naming_scores(evidence, states, along, pins, weights) + centres
    return Candidates(along, pins, seen, _lattice(states, nodes, steps, first, last))


def closed_candidates(
    evidence: Evidence, constraints: Constraints, others: Sequence[Pin]
) -> Candidates:
    """The pins and `others`, and the rows between them that show no body.

    Others that run past C1 or S2 drop out.
    """
    every = [*constraints.pins, *others]
    pinned = evidence.along(np.array([pin.position for pin in every]))
    denied = evidence.along(np.array(constraints.no_vertebra))
    free = _free_rows(evidence, np.r_[pinned, denied])
    free = free[~evidence.shows_body(free) & (free > pinned.min()) & (free < pinned.max())]
    along, pins = _in_order(np.r_[free, pinned], [*[None] * len(free), *every])
    states = spine_states(*constraints.counts())
    is_pin = np.array([pin is not None for pin in pins], bool)
    steps = _step_scores(evidence, along, is_pin, denied, FITTED)
    if any(pin.level for pin in every):
        steps[steps > IMPOSSIBLE] *= _RENAMED_GAP_GAIN
    steps[0, 1:][is_pin[1:] & is_pin[:-1]] = 0  # With no choice between them, any gap will do.
    costs = np.array([IMPOSSIBLE if pin in constraints.pins else _DROPPED_POINT for pin in pins])
    costs *= is_pin
    first, last = np.full((2, len(states), len(along)), IMPOSSIBLE)
    first[0] = costs.cumsum() - costs  # C1 may start lower, at the cost of the points above it.
    last[-1] = costs[::-1].cumsum()[::-1] - costs  # Likewise, S2 may end higher.
    first[:, 0] = last[:, -1] = 0
    nodes = _naming_scores(evidence, states, along, pins, FITTED) + FITTED.unseen * ~is_pin
    return Candidates(along, pins, is_pin, _lattice(states, nodes, steps, first, last))


def _free_rows(evidence: Evidence, taken: Array) -> Array:
    """Millimetres down the line to each row of the scan that is clear of the `taken` places."""
    rows = np.arange(len(evidence.points)) * PIXEL_MM
    claimed = np.abs(rows - taken[:, None]) < SAME_VERTEBRA_PITCHES * evidence.pitch
    return rows[(evidence.depth > -EDGE_MM) & ~claimed.any(0)]


def _step_scores(
    evidence: Evidence, along: Array, is_pin: Array, denied: Array, weights: Weights
) -> Array:
    """For each (back, candidate): the score of the gap from `back + 1` candidates earlier."""
    earlier = np.arange(len(along)) - np.arange(_LONGEST_STEP_ROWS)[:, None] - 1
    source = np.maximum(earlier, 0)
    gap = along - along[source]
    pitches = np.maximum(gap, 1e-3) / evidence.at(along - gap / 2, evidence.pitch)
    steps = -weights.gap * np.log1p((np.log(pitches) / _GAP_SPREAD) ** 2)
    # Where the user removed a vertebra, the hole is no reason to put another beside it.
    holes_before = np.searchsorted(np.sort(denied), along)
    steps[(holes_before > holes_before[source]) & (pitches > 1)] = 0
    pins_before = is_pin.cumsum() - is_pin
    skips_pin = pins_before > pins_before[source] + is_pin[source]
    crowded = (pitches < _SHORTEST_STEP_PITCHES) & ~(is_pin & is_pin[source])
    steps[(earlier < 0) | skips_pin | crowded] = IMPOSSIBLE
    return steps


def _in_order(along: Array, pins: Sequence[Pin | None]) -> tuple[Array, list[Pin | None]]:
    order = along.argsort(kind="stable")
    return along[order], [pins[index] for index in order]


def _lattice(
    states: Sequence[State], nodes: Array, steps: Array, first: Array, last: Array
) -> Lattice:
    priors = np.array([(state.first, state.last) for state in states])
    return Lattice(states, nodes, steps, priors[:, :1] + first, priors[:, 1:] + last)


def _naming_scores(
    evidence: Evidence,
    states: Sequence[State],
    along: Array,
    pins: Sequence[Pin | None],
    weights: Weights,
) -> Array:
    """For each (state, candidate): 0 if the vertebra there looks most like that, else less."""
    roles = np.log(evidence.at(along, evidence.roles) + _ROLE_FLOOR).T
    levels = LEVEL_GAIN * np.sqrt(evidence.at(along, evidence.levels)).T
    roles -= roles.max(0)
    levels -= levels.max(0)
    looks = [state.appearance for state in states]
    scores = np.array(
        [
            weights.role * roles[look.role] + weights.level * levels[list(look.channels)].max(0)
            for look in looks
        ]
    )
    scores *= evidence.shows_body(along)  # Without a body, the looks are guesses.
    for index, pin in enumerate(pins):
        if pin and pin.level:
            scores[[state.level != pin.level for state in states], index] = IMPOSSIBLE
    return scores


def _unnamed_vertebrae(evidence: Evidence, along: Array) -> Array:
    """How many vertebrae' length of seen spine lies above, and below, each candidate."""
    on_spine = (1 - evidence.roles[:, Role.NONE]) * evidence.body
    vertebrae = (on_spine * PIXEL_MM / evidence.pitch).cumsum()
    above = evidence.at(along, vertebrae)
    return np.maximum(np.stack([above, vertebrae[-1] - above]) - _FREE_VERTEBRAE, 0)
