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

SAME_VERTEBRA_PITCHES = 0.4  # Positions closer than this are one vertebra.
EDGE_MM = 3.0  # A centre may lie this far outside the scan.
_LONGEST_STEP_ROWS = 32  # 64 mm, well over the largest pitch.
_SHORTEST_STEP_PITCHES = 0.5  # Only the user may put two centres closer than this.

# How far each kind of evidence is trusted. A spine's score is a sum of log probabilities, each
# times its weight. The weights were set by judgement, not fitted.
#
# The centre logit counts in full. The bonus lets a faint vertebra, from 27%, gain its place.
_CENTRE_BONUS = 1.0
_LOWEST_CENTRE_LOGIT = -7  # A vertebra that shows no peak at all can still be counted past.
# Neighbouring vertebrae are misjudged together, so their roles are not independent votes.
_ROLE_WEIGHT = 0.6
_ROLE_FLOOR = 0.01  # It bounds the cost of one misjudged role.
# The level maps' errors run along the whole spine, so many of them must not outvote one anchor.
_LEVEL_WEIGHT = 0.15
# Gaps follow the predicted pitch to about 20%. The cost has heavy tails, for collapsed vertebrae:
# a doubled gap, which skips a vertebra, costs about as much as a vertebra without a peak.
_GAP_WEIGHT = 3.0
_GAP_SPREAD = 0.2
# The cost of each vertebra's length of spine left unnamed beyond the first or last centre.
_UNNAMED_WEIGHT = 3.0
_FREE_VERTEBRAE = 0.7  # The end vertebra's own outer half, and a little more.
# Dropping a point that is in the list costs more than any names could.
_DROPPED_POINT = -200.0


@dataclass(frozen=True)
class Candidates:
    """The places where a vertebra may be centred, in order down the spine."""

    along: Array  # Millimetres down the line.
    pins: Sequence[Pin | None]  # The pin that each place stands for, if any.
    lattice: Lattice


def open_candidates(evidence: Evidence, constraints: Constraints) -> Candidates:
    """Every row of the scan that no correction has claimed, and the pins."""
    rows = np.arange(len(evidence.points)) * PIXEL_MM
    pinned = evidence.along(np.array([pin.position for pin in constraints.pins]))
    denied = evidence.along(np.array(constraints.no_vertebra))
    claimed = np.abs(rows - np.r_[pinned, denied][:, None]) < SAME_VERTEBRA_PITCHES * evidence.pitch
    free = rows[(evidence.depth > -EDGE_MM) & ~claimed.any(0)]
    along, pins = _in_order(np.r_[free, pinned], [*[None] * len(free), *constraints.pins])
    states = spine_states(*constraints.counts())
    is_pin = np.array([pin is not None for pin in pins], bool)
    steps = _step_scores(evidence, along, is_pin, denied)

    # A spine must start at or above the first pin, and end at or below the last.
    pins_so_far = is_pin.cumsum()
    above, below = _unnamed_scores(evidence, along)
    first = np.where(pins_so_far - is_pin > 0, IMPOSSIBLE, above)
    last = np.where(pins_so_far < is_pin.sum(), IMPOSSIBLE, below)
    centres = np.maximum(evidence.at(along, evidence.centre), _LOWEST_CENTRE_LOGIT) + _CENTRE_BONUS
    nodes = _naming_scores(evidence, states, along, pins) + centres
    return Candidates(along, pins, _lattice(states, nodes, steps, first, last))


def closed_candidates(
    evidence: Evidence, constraints: Constraints, others: Sequence[Pin]
) -> Candidates:
    """The pins and `others`, and no other place. Others that run past C1 or S2 drop out."""
    every = [*constraints.pins, *others]
    along, pins = _in_order(evidence.along(np.array([pin.position for pin in every])), every)
    states = spine_states(*constraints.counts())
    steps = np.where(np.arange(len(along)) > 0, 0, IMPOSSIBLE)[None]
    costs = np.array([IMPOSSIBLE if pin in constraints.pins else _DROPPED_POINT for pin in pins])
    first, last = np.full((2, len(states), len(along)), IMPOSSIBLE)
    first[0] = costs.cumsum() - costs  # C1 may start lower, at the cost of the points above it.
    last[-1] = costs[::-1].cumsum()[::-1] - costs  # Likewise, S2 may end higher.
    first[:, 0] = last[:, -1] = 0
    nodes = _naming_scores(evidence, states, along, pins)
    return Candidates(along, pins, _lattice(states, nodes, steps, first, last))


def _step_scores(evidence: Evidence, along: Array, is_pin: Array, denied: Array) -> Array:
    """For each (back, candidate): the score of the gap from `back + 1` candidates earlier."""
    earlier = np.arange(len(along)) - np.arange(_LONGEST_STEP_ROWS)[:, None] - 1
    source = np.maximum(earlier, 0)
    gap = along - along[source]
    pitches = np.maximum(gap, 1e-3) / evidence.at(along - gap / 2, evidence.pitch)
    steps = -_GAP_WEIGHT * np.log1p((np.log(pitches) / _GAP_SPREAD) ** 2)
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
    evidence: Evidence, states: Sequence[State], along: Array, pins: Sequence[Pin | None]
) -> Array:
    """For each (state, candidate): 0 if the vertebra there looks most like that, else less."""
    roles = np.log(evidence.at(along, evidence.roles) + _ROLE_FLOOR).T
    levels = LEVEL_GAIN * np.sqrt(evidence.at(along, evidence.levels)).T
    roles -= roles.max(0)
    levels -= levels.max(0)
    looks = [state.appearance for state in states]
    scores = np.array(
        [
            _ROLE_WEIGHT * roles[look.role] + _LEVEL_WEIGHT * levels[list(look.channels)].max(0)
            for look in looks
        ]
    )
    for index, pin in enumerate(pins):
        if pin and pin.level:
            scores[[state.level != pin.level for state in states], index] = IMPOSSIBLE
    return scores


def _unnamed_scores(evidence: Evidence, along: Array) -> tuple[Array, Array]:
    """The cost of the spine that would be left unnamed above, and below, each candidate."""
    vertebrae = ((1 - evidence.roles[:, Role.NONE]) * PIXEL_MM / evidence.pitch).cumsum()
    above = evidence.at(along, vertebrae)
    sides = np.stack([above, vertebrae[-1] - above])
    above, below = -_UNNAMED_WEIGHT * np.maximum(sides - _FREE_VERTEBRAE, 0)
    return above, below
