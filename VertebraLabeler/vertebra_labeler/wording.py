"""A count of vertebrae in the words of a report."""

from collections.abc import Collection, Sequence

from .shared.base.levels import ALL_LEVELS, USUAL_COUNTS, Counts

DENS, FIRST_RIB, LAST_RIB, SACRUM = "dens", "first rib", "last rib", "sacrum"
PINNED = "your "  # The anchor of a pinned name is this and the name.
_HIGHEST_PERCENT = 99  # Rounding up to 100% would claim certainty.
_CERVICAL_COUNT = 7
_NUMBERS = {4: "four", 5: "five", 6: "six", 11: "eleven", 12: "twelve", 13: "thirteen"}


def shown_percent(probability: float) -> int:
    """A probability as the whole percentage that people are shown, from 0 to 99."""
    return min(round(100 * probability), _HIGHEST_PERCENT)


def listed(items: Sequence[str]) -> str:
    """The items as "a, b and c"."""
    return " and ".join(filter(None, [", ".join(items[:-1]), *items[-1:]]))


def finding_of(counts: Counts) -> str:
    """A sentence that states a variant, or "" if the known counts are the usual ones."""
    variants = [
        f"{_NUMBERS[count]} {region}"
        for region, count, usual in zip(Counts._fields, counts, USUAL_COUNTS, strict=True)
        if count and count != usual
    ]
    if not variants:
        return ""
    if counts.thoracic and counts.lumbar:
        presacral = _CERVICAL_COUNT + counts.thoracic + counts.lumbar
        return f"{presacral} presacral vertebrae: {listed(variants)}."
    return f"{listed(variants).capitalize()} vertebrae."


def basis_of(anchors: Sequence[str], levels: Collection[str], declared: Counts) -> str:
    """A sentence that says what a count started from, and which regions' counts it assumes."""
    if not anchors:
        return "No anchor fixes the count, so the levels are an estimate."
    starts = listed([name if name.startswith(PINNED) else f"the {name}" for name in anchors])
    if assumed := _assumed(anchors, levels, declared):
        return f"Counted from {starts}, assuming {listed(assumed)} vertebrae."
    return f"Counted from {starts}."


def _assumed(anchors: Sequence[str], levels: Collection[str], declared: Counts) -> list[str]:
    """The regions whose lower end is named, but that were not counted from end to end."""
    pinned = [name.removeprefix(PINNED) for name in anchors if name.startswith(PINNED)]

    def is_pinned_above(level: str) -> bool:
        return any(ALL_LEVELS.index(name) < ALL_LEVELS.index(level) for name in pinned)

    assumed = []
    # Seven is so constant that it is only worth saying where the whole count rests on it.
    if len(anchors) == 1 and anchors[0] in (DENS, FIRST_RIB) and "T1" in levels:
        assumed.append("seven cervical")
    has_top = DENS in anchors or FIRST_RIB in anchors or is_pinned_above("L1")
    is_counted = has_top and (LAST_RIB in anchors or "L1" in pinned)
    if {"T12", "L1"} <= {*levels} and "T13" not in levels and not (is_counted or declared.thoracic):
        assumed.append("twelve thoracic")
    has_top = LAST_RIB in anchors or is_pinned_above("S1")
    is_counted = has_top and (SACRUM in anchors or "S1" in pinned)
    if {"L5", "S1"} <= {*levels} and "L6" not in levels and not (is_counted or declared.lumbar):
        assumed.append("five lumbar")
    return assumed
