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
_LONGEST_STEP_ROWS = 32
_DROPPED_POINT = -200.0


@dataclass(frozen=True)
class Weights:
    """How far each kind of evidence is trusted. Neighbours err together, so most are below 1."""

    centre: float = 1.0
    centre_bias: float = 1.0
    role: float = 0.6
    role_floor: float = 0.01
    level: float = 0.15
    spacing: float = 3.0
    spacing_spread: float = 0.2
    unexplained: float = 3.0


WEIGHTS = Weights()


@dataclass(frozen=True)
class Candidates:
    """The places where a vertebra may be centred, in order down the spine."""

    along: Array
    pins: Sequence[Pin | None]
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
    pins_before = is_pin.cumsum() - is_pin
    earlier = np.arange(len(along)) - np.arange(_LONGEST_STEP_ROWS)[:, None] - 1
    source = np.maximum(earlier, 0)
    gap = along - along[source]
    ratio = np.maximum(gap, 1e-3) / evidence.at(along - gap / 2, evidence.pitch)
    steps = -WEIGHTS.spacing * np.log1p((np.log(ratio) / WEIGHTS.spacing_spread) ** 2)
    # Where the user removed a vertebra, the hole is no reason to put another beside it.
    holes_before = np.searchsorted(np.sort(denied), along)
    steps[(holes_before > holes_before[source]) & (ratio > 1)] = 0
    skips_pin = pins_before > pins_before[source] + is_pin[source]
    crowded = (ratio < 0.5) & ~(is_pin & is_pin[source])
    steps[(earlier < 0) | skips_pin | crowded] = IMPOSSIBLE

    above, below = _unexplained(evidence, along)
    first = np.where(pins_before > 0, IMPOSSIBLE, above)
    last = np.where(pins_before + is_pin < is_pin.sum(), IMPOSSIBLE, below)
    centres = (
        WEIGHTS.centre * np.maximum(evidence.at(along, evidence.centre), -7) + WEIGHTS.centre_bias
    )
    nodes = _naming_scores(evidence, states, along, pins) + centres
    return Candidates(along, pins, _lattice(states, nodes, steps, first, last))


def closed_candidates(
    evidence: Evidence, constraints: Constraints, others: Sequence[Pin]
) -> Candidates:
    """The pins and `others` are all the vertebrae. Others that run past C1 or S2 drop out."""
    every = [*constraints.pins, *others]
    along, pins = _in_order(evidence.along(np.array([pin.position for pin in every])), every)
    states = spine_states(*constraints.counts())
    steps = np.where(np.arange(len(along)) > 0, 0, IMPOSSIBLE)[None]
    costs = np.array([IMPOSSIBLE if pin in constraints.pins else _DROPPED_POINT for pin in pins])
    first, last = np.full((2, len(states), len(along)), IMPOSSIBLE)
    first[0], last[-1] = costs.cumsum() - costs, costs[::-1].cumsum()[::-1] - costs
    first[:, 0] = last[:, -1] = 0
    nodes = _naming_scores(evidence, states, along, pins)
    return Candidates(along, pins, _lattice(states, nodes, steps, first, last))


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
    roles = np.log(evidence.at(along, evidence.roles) + WEIGHTS.role_floor).T
    levels = LEVEL_GAIN * np.sqrt(evidence.at(along, evidence.levels)).T
    roles, levels = roles - roles.max(0), levels - levels.max(0)
    looks = [state.appearance for state in states]
    scores = np.array(
        [
            WEIGHTS.role * roles[look.role] + WEIGHTS.level * levels[list(look.channels)].max(0)
            for look in looks
        ]
    )
    for index, pin in enumerate(pins):
        if pin and pin.level:
            scores[[state.level != pin.level for state in states], index] = IMPOSSIBLE
    return scores


def _unexplained(evidence: Evidence, along: Array) -> tuple[Array, Array]:
    """The cost of the spine that would be left unnamed above, and below, each candidate."""
    vertebrae = ((1 - evidence.roles[:, Role.NONE]) * PIXEL_MM / evidence.pitch).cumsum()
    above = evidence.at(along, vertebrae)
    sides = np.stack([above, vertebrae[-1] - above])
    above, below = -WEIGHTS.unexplained * np.maximum(sides - 0.7, 0)
    return above, below
