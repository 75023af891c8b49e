"""The other ways to number a variant spine.

A stump of a rib, or a half-fused segment, lets the vertebra at a junction belong to either region.
So each variant can also be read as the usual count, with a junction one vertebra higher or lower.
"""

from collections.abc import Iterator
from dataclasses import dataclass

from vertebra_labeler.constraints import Constraints
from vertebra_labeler.shared.base.levels import (
    LUMBAR_COUNTS,
    THORACIC_COUNTS,
    counts_of,
    level_names,
)

from .count import Count


@dataclass(frozen=True)
class Reading:
    """Another count of the same spine."""

    count: Count
    level: str  # The present name of a point that it names differently.
    name: str  # Its name for that point.
    reason: str = ""  # What that vertebra then is, such as "a sacralised L5".


def usual_readings(count: Count, constraints: Constraints) -> list[Reading]:
    """The readings that explain an undeclared variant away, and that the constraints allow."""
    readings = {
        reading.count.levels: reading
        for reading in _moved_junctions(count, constraints)
        if reading.level in count.numbering and _obeys(reading.count, constraints)
    }
    return list(readings.values())


def _moved_junctions(count: Count, constraints: Constraints) -> Iterator[Reading]:
    thoracic, lumbar = counts_of(count.levels)
    declared = constraints.counts()
    if thoracic != 12 and not declared.thoracic:
        yield from _with_other_last_rib(count, 12 - thoracic)
    if lumbar != 5 and not declared.lumbar:
        kept = _recounted(count, level_names(thoracic, 5), count.levels[0])
        if lumbar == 6:
            yield Reading(kept, "L6", "S1", "a lumbarised S1")
        else:
            yield Reading(kept, "S1", "L5", "a sacralised L5")
        yield from _with_other_last_rib(count, lumbar - 5)


def _with_other_last_rib(count: Count, gained: int) -> Iterator[Reading]:
    """The reading, if any, in which the thoracic region gains (1) or loses (-1) its last level."""
    thoracic, lumbar = counts_of(count.levels)
    last_thoracic = f"T{thoracic}"
    has_top, has_sacrum = "T1" in count.levels, "S1" in count.levels
    # A region whose far end is out of view keeps its count, and its names shift.
    if has_top or thoracic != 12:
        thoracic += gained
    if has_sacrum and lumbar - gained in LUMBAR_COUNTS:
        lumbar -= gained
    if thoracic not in THORACIC_COUNTS:
        return
    if gained > 0:
        level, name, reason = "L1", f"T{thoracic}", f"a ribless T{thoracic}"
    else:
        level, name, reason = last_thoracic, "L1", "an L1 with ribs"
    if level in count.levels:
        recounted = _recounted(count, level_names(thoracic, lumbar), level, name)
        yield Reading(recounted, level, name, reason)


def _recounted(count: Count, names: tuple[str, ...], level: str, name: str = "") -> Count:
    """The same vertebrae under `names`, counted from `level` as `name`. S2 may lose its name."""
    shift = names.index(name or level) - count.levels.index(level)
    renamed = {
        old: names[rank + shift]
        for rank, old in enumerate(count.levels)
        if 0 <= rank + shift < len(names)
    }
    numbering = {renamed[old]: place for old, place in count.numbering.items() if old in renamed}
    return Count(numbering, tuple(renamed.values()))


def _obeys(count: Count, constraints: Constraints) -> bool:
    names = {place: level for level, place in count.numbering.items()}
    pairs = zip(constraints.counts(), count.counts(constraints), strict=True)
    return all(declared in (None, shown) for declared, shown in pairs) and all(
        pin.position in names and pin.level in (None, names[pin.position])
        for pin in constraints.pins
    )
