"""The plausible numberings of a spine, each with what it means."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from vertebra_labeler.constraints import Constraints, Pin
from vertebra_labeler.errors import ConstraintError
from vertebra_labeler.evidence import Evidence
from vertebra_labeler.labelling import Alternative
from vertebra_labeler.shared.base.levels import ALL_LEVELS, USUAL_COUNTS, Counts
from vertebra_labeler.shared.base.volume import Array

from .count import Count
from .scores import SAME_VERTEBRA_PITCHES
from .search import find_numbering
from .variants import Reading
from .weights import Weights

_PLAUSIBLE = 0.05  # The probability from which the image alone makes a numbering worth offering.
_MOST_SEARCHES = 2  # One level up and one down. Each takes about a fifth of an edit's time.


def names_under(evidence: Evidence, count: Count, other: Count) -> list[str | None]:
    """The name that `other` gives to each point of `count`, or None where it has no point."""
    along = evidence.along(count.positions)
    gaps = np.abs(along[:, None] - evidence.along(other.positions))
    is_same = gaps.min(1) < SAME_VERTEBRA_PITCHES * evidence.at(along, evidence.pitch)
    names = list(other.numbering)
    return [
        names[index] if same else None for index, same in zip(gaps.argmin(1), is_same, strict=True)
    ]


def differing(evidence: Evidence, count: Count, readings: Sequence[Reading]) -> set[str]:
    """The levels of `count` that any of the readings names differently."""
    return {
        level
        for reading in readings
        for level, name in zip(
            count.numbering, names_under(evidence, count, reading.count), strict=True
        )
        if name != level
    }


def likely_readings(
    evidence: Evidence,
    constraints: Constraints,
    weights: Weights,
    count: Count,
    rivals: Array,
    known: Sequence[Reading],
    is_estimate: bool,
) -> Iterator[Reading]:
    """The readings that follow from the likeliest rival names which `known` does not have.

    `rivals` is the (point, level) probability of each name but the point's own. An estimate always
    gets its likeliest rival.
    """
    points = list(count.numbering)

    def other_names(reading: Reading) -> tuple[list[int], list[int]]:
        """The indices into `rivals` of the names that the reading changes."""
        names = names_under(evidence, count, reading.count)
        changed = {i: name for i, name in enumerate(names) if name and name != points[i]}
        return list(changed), [ALL_LEVELS.index(name) for name in changed.values()]

    untried = rivals.copy()
    for reading in known:
        untried[other_names(reading)] = 0
    for search in range(_MOST_SEARCHES):
        least = 0 if is_estimate and not search else _PLAUSIBLE
        index, rank = divmod(int(untried.argmax()), len(ALL_LEVELS))
        if untried[index, rank] <= least:
            return
        untried[index, rank] = 0
        pin = Pin(count.numbering[points[index]], ALL_LEVELS[rank])
        kept = tuple(other for other in constraints.pins if other.position != pin.position)
        pinned = replace(constraints, pins=(*kept, pin))
        try:
            other = Count.of(evidence, pinned, find_numbering(evidence, pinned, weights))
        except ConstraintError:
            continue
        reading = Reading(other, points[index], ALL_LEVELS[rank])
        untried[other_names(reading)] = 0
        # It is no likelier than the least likely of its names. An end point may just be faint.
        chances = rivals[other_names(reading)]
        if np.min(chances[1:-1], initial=1) >= least / 2:
            yield reading


def as_offers(
    count: Count,
    constraints: Constraints,
    readings: Sequence[Reading],
    rivals: Array,
    probability: float,
) -> tuple[Alternative, ...]:
    """The present numbering, which has that probability, and then the readings, likeliest first."""
    points = list(count.numbering)
    counts = count.counts(constraints)
    chances = np.array([rivals[points.index(r.level), ALL_LEVELS.index(r.name)] for r in readings])
    # Each is judged at its own vertebra, so together they may claim more than is left.
    if chances.sum() > 1 - probability:
        chances *= (1 - probability) / chances.sum()
    others = []
    for reading, chance in zip(readings, chances.tolist(), strict=True):
        other, level, name = reading.count, reading.level, reading.name
        other_counts = other.counts(constraints)
        headline = _differences(other_counts, counts) or _span(other)
        others.append(
            Alternative(
                probability=chance,
                pin=Pin(count.numbering[level], name),
                replaces=level,
                centres=other.numbering,
                meaning=f"{headline}: {level} is {reading.reason or name}",
                counts=other_counts,
            )
        )
    # Confirming pins one name. Any that is pinned already will do, and else the one at issue.
    named = [pin.level for pin in constraints.pins if pin.level]
    level = [*named, *(reading.level for reading in readings), points[len(points) // 2]][0]
    headline = _differences(counts, USUAL_COUNTS) or _span(count)
    pin = Pin(count.numbering[level], level)
    present = Alternative(probability, pin, level, count.numbering, f"{headline}, as shown", counts)
    return present, *sorted(others, key=lambda other: -other.probability)


def _differences(counts: Counts, others: Counts) -> str:
    """Those of the known counts that differ from the others, such as "13 thoracic, 5 lumbar"."""
    return ", ".join(
        f"{count} {region}"
        for region, count, other, usual in zip(
            Counts._fields, counts, others, USUAL_COUNTS, strict=True
        )
        if count and count != (other or usual)
    )


def _span(count: Count) -> str:
    return " to ".join(dict.fromkeys([count.levels[0], count.levels[-1]]))
