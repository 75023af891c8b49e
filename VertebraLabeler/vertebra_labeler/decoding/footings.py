"""What each vertebra's name rests on, which decides how far it can be trusted."""

import itertools
from collections.abc import Collection

from vertebra_labeler.evidence import Evidence

from .anchors import Anchors
from .count import Count
from .weights import Footing


def find_footings(
    evidence: Evidence,
    count: Count,
    anchors: Anchors,
    named: Collection[str],
    varying: Collection[str],
) -> list[Footing]:
    """The footing of each point.

    `named` are the levels that the user pinned, and `varying` those that a variant leaves open.
    """
    is_suspect = bool(evidence.header_fault or evidence.spacing_in_doubt) and not named
    undisputed = _undisputed(count, anchors)
    reached = _reached(count, {*anchors.agreeing, *named})

    def footing(level: str) -> Footing:
        if level in named:
            return Footing.ANCHORED
        if is_suspect or level not in undisputed:
            return Footing.CONFLICT
        if level not in reached:
            return Footing.ESTIMATE
        return Footing.VARIANT if level in varying else Footing.ANCHORED

    return [footing(level) for level in count.numbering]


def _reached(count: Count, starts: set[str]) -> set[str]:
    """The levels to which an unbroken run of points leads from any of `starts`."""
    runs = [{*run} for _, run in itertools.groupby(count.levels, count.numbering.__contains__)]
    return {level for run in runs if run & starts for level in run}


def _undisputed(count: Count, anchors: Anchors) -> set[str]:
    """The levels that two agreeing anchors shield from all that disagree.

    One would not be enough, as it may be the one that is wrong.
    """
    if not anchors.disagreeing:
        return {*count.levels}
    disputed = [count.levels.index(level) for level in anchors.disagreeing]
    trusted = [
        count.levels.index(level)
        for level, name in anchors.agreeing.items()
        if name not in anchors.disagreeing.values()
    ]
    above = [rank for rank in trusted if rank < disputed[0]]
    below = [rank for rank in trusted if rank > disputed[-1]]
    top = count.levels[: above[-1] + 1] if len(above) > 1 else ()
    bottom = count.levels[below[0] :] if len(below) > 1 else ()
    return {*top, *bottom}
