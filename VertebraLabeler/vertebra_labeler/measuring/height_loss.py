"""How much height a body has lost, against its own posterior wall and its neighbours."""

from collections.abc import Mapping

import numpy as np

from vertebra_labeler.shared.base.levels import ALL_LEVELS
from vertebra_labeler.shared.base.volume import Array

GENANT_PERCENTS = (20, 25, 40)  # Where his grades 1, 2 and 3 begin.
_NEIGHBOURS = 2  # On each side.
_FEWEST_NEIGHBOURS = 2  # One alone may as well be tall as this one is short.
# The usual anterior and middle heights as shares of the posterior one, and that one's millimetres.
# They are medians of the training scans, with 2 to 5 bodies for a level of the neck and 11 to 20
# for the others, smoothed. The levels between these are interpolated.
_USUAL = {
    "C3": (0.94, 0.88, 13.5),
    "C6": (0.94, 0.88, 13.0),
    "C7": (0.95, 0.88, 14.2),
    "T1": (0.95, 0.89, 16.5),
    "T2": (0.96, 0.90, 18.3),
    "T5": (0.94, 0.89, 20.5),
    "T7": (0.89, 0.87, 21.5),
    "T10": (0.94, 0.87, 23.6),
    "T11": (0.92, 0.87, 25.5),
    "L1": (0.95, 0.88, 28.5),
    "L3": (1.02, 0.89, 29.1),
    "L4": (1.05, 0.91, 27.6),
    "L5": (1.17, 0.98, 25.1),
}


def usual_heights(level: str) -> Array:
    """The anterior, middle and posterior millimetres of this level in an average adult."""
    ranks = [ALL_LEVELS.index(known) for known in _USUAL]
    front, middle, back = (
        np.interp(ALL_LEVELS.index(level), ranks, column)
        for column in zip(*_USUAL.values(), strict=True)
    )
    return back * np.array([front, middle, 1])


def height_losses(heights: Mapping[str, Array], lumbar_count: int = 5) -> dict[str, float]:
    """The percentage that each level's lowest height falls short of what it should be.

    What it should be is the level's usual shape, at the size that its own posterior wall shows, or
    at that of its neighbours' walls if that is larger.
    """
    # It is the last lumbar body that is taller in front.
    shaped_like = {4: {"L4": "L5"}, 6: {"L5": "L4"}}.get(lumbar_count, {})
    sizes = {
        level: own / usual_heights(shaped_like.get(level, level)) for level, own in heights.items()
    }
    losses = {}
    for level, own in sizes.items():
        walls = [size[2] for other, size in sizes.items() if _are_near(level, other)]
        beside = np.median(walls) if len(walls) >= _FEWEST_NEIGHBOURS else 0
        losses[level] = float(100 * (1 - own.min() / max(own[2], beside, 1e-6)))
    return losses


def genant_grade(loss_percent: float) -> int:
    """The band, from 0 to 3, that a loss falls in."""
    return sum(loss_percent >= start for start in GENANT_PERCENTS)


def _are_near(level: str, other: str) -> bool:
    # T13 is left out of the count, as most spines have none.
    first, second = (ALL_LEVELS.index(name) - (name[0] == "L") for name in (level, other))
    return level != other and abs(first - second) <= _NEIGHBOURS
