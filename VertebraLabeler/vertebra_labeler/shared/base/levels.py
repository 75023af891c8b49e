"""Level names, and what each vertebra of a spine with a given count looks like."""

from collections.abc import Collection
from dataclasses import dataclass
from enum import IntEnum
from typing import NamedTuple

THORACIC_COUNTS = (12, 11, 13)
LUMBAR_COUNTS = (5, 4, 6)
REGIONS = ("cervical", "thoracic", "lumbosacral")
_REGION_OF_LETTER = {"C": "cervical", "T": "thoracic", "L": "lumbosacral", "S": "lumbosacral"}
# From Okabe and Ito's palette, which colour-blind readers can tell apart.
BLUE, ORANGE = (86, 180, 233), (230, 159, 0)


class Counts(NamedTuple):
    """How many thoracic and lumbar vertebrae a spine has. None is not known."""

    thoracic: int | None = None
    lumbar: int | None = None


USUAL_COUNTS = Counts(12, 5)


def level_names(thoracic: int = 12, lumbar: int = 5) -> tuple[str, ...]:
    """The levels of one spine, from the head down."""
    counts = {"C": 7, "T": thoracic, "L": lumbar, "S": 2}
    return tuple(f"{letter}{n}" for letter, count in counts.items() for n in range(1, count + 1))


MAP_LEVELS = level_names()  # The Btrfly's channels, after the background.
ALL_LEVELS = level_names(13, 6)
# VerSe's numbers, with TotalSegmentator's S1.
LEVEL_OF_LABEL = dict(enumerate(level_names(12, 6)[:-2], 1)) | {28: "T13", 29: "S1"}
LABEL_OF_LEVEL = {level: label for label, level in LEVEL_OF_LABEL.items()}
SACRUM_LABEL = 26


def region_of(level: str) -> str:
    """Which of `REGIONS` a level belongs to."""
    return _REGION_OF_LETTER[level[0]]


def colour_of(level: str) -> tuple[int, int, int]:
    """A level's RGB colour. Regions alternate between two, as a point list can show no more."""
    return BLUE if level[0] in "CL" else ORANGE


def counts_of(levels: Collection[str]) -> tuple[int, int]:
    """The thoracic and lumbar counts that a run of consecutive levels shows; else the usual."""
    if "T13" in levels:
        thoracic = 13
    elif "T11" in levels and "L1" in levels and "T12" not in levels:
        thoracic = 11
    else:
        thoracic = 12
    if "L6" in levels:
        lumbar = 6
    elif "L4" in levels and "S1" in levels and "L5" not in levels:
        lumbar = 4
    else:
        lumbar = 5
    return thoracic, lumbar


class Role(IntEnum):
    """What a vertebra shows of itself without any counting. The distinctive ones are anchors."""

    NONE = 0
    ATLAS = 1
    AXIS = 2
    CERVICAL = 3
    LAST_CERVICAL = 4
    FIRST_RIB = 5
    THORACIC = 6
    LAST_RIB = 7
    FIRST_LUMBAR = 8
    LUMBAR = 9
    LAST_LUMBAR = 10
    FIRST_SACRAL = 11
    SECOND_SACRAL = 12


_FIRST_INNER_LAST = {
    "C": (Role.ATLAS, Role.CERVICAL, Role.LAST_CERVICAL),
    "T": (Role.FIRST_RIB, Role.THORACIC, Role.LAST_RIB),
    "L": (Role.FIRST_LUMBAR, Role.LUMBAR, Role.LAST_LUMBAR),
    "S": (Role.FIRST_SACRAL, Role.NONE, Role.SECOND_SACRAL),
}


@dataclass(frozen=True)
class Appearance:
    """What the Btrfly should see on one vertebra."""

    role: Role
    channels: tuple[int, ...]  # The level maps that may respond to it, likeliest first.


def appearance_of(level: str, thoracic: int = 12, lumbar: int = 5) -> Appearance:
    """How a level looks in a spine with the given counts.

    A T13 looks like the usual T12 and an L6 like the usual L5, so neither needs its own map.
    """
    letter, number = level[0], int(level[1:])
    count, usual = {"C": (7, 7), "T": (thoracic, 12), "L": (lumbar, 5), "S": (2, 2)}[letter]
    first, inner, last = _FIRST_INNER_LAST[letter]
    from_below = number + usual - count  # Its number if counted up from a usual region's end.
    if number == 1:
        role = first
        numbers = [number]
    elif number == count:
        role = last
        numbers = [from_below]
    else:
        role = Role.AXIS if level == "C2" else inner
        numbers = [number, from_below] if number <= count / 2 else [from_below, number]
        numbers = [n for n in dict.fromkeys(numbers) if 1 < n < usual]
    return Appearance(role, tuple(MAP_LEVELS.index(f"{letter}{n}") for n in numbers))
