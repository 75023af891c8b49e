"""Naming a mask's vertebrae and ribs afresh, after their count has been corrected.

Each vertebra keeps a row: its place down the spine, which no correction changes. A rib has the row
of the vertebra that it joins, whether or not that is in view.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

from .bone_mask import Segment
from .bone_names import SACRUM_LEVEL, rib_number


def place_in(spine: Sequence[str], segment: Segment) -> int | None:
    """How far down `spine` a vertebra lies, or the vertebra of a rib. None for any other bone."""
    if segment.number:
        return spine.index("T1") + segment.number - 1
    return spine.index(segment.level) if segment.level in spine else None


def is_unmatched(spine: Sequence[str], segment: Segment, parts: Iterable[Segment]) -> bool:
    """Whether it is a rib in doubt beside a sure vertebra. No recount can settle it."""
    vertebrae = (part for part in parts if part.level and part.sure)
    places = {place_in(spine, vertebra) for vertebra in vertebrae}
    return bool(segment.number) and not segment.sure and place_in(spine, segment) in places


@dataclass(frozen=True)
class Count:
    """The corrected labels, as they fall on a mask.

    Attributes:
        spine: All the levels of this spine, from the head down.
        sure: For each level that has a centre, whether it is sure.
        centres_in: For each row whose vertebra holds any centre, their levels from the head down.
    """

    spine: Sequence[str]
    sure: Mapping[str, bool]
    centres_in: Mapping[int, Sequence[str]]

    def vertebra(self, row: int, is_sacrum: bool = False) -> Segment:
        """The vertebra of a row. `is_sacrum` marks the segment that reaches the sacrum's end."""
        level = self._level(row)
        if level is None:
            return Segment.unnumbered()
        name = SACRUM_LEVEL if is_sacrum and level == "S1" else level
        return Segment.vertebra(name, self._is_sure(row, level))

    def rib(self, row: int, side: str) -> Segment:
        """The rib of a row, which is as sure as its vertebra unless the rows are out of step."""
        level = self._level(row)
        if level is None or (number := rib_number(level, self.spine)) is None:
            return Segment.unnumbered(side)
        return Segment.rib(side, number, self._is_sure(row, level) and self._ribs_are_in_step())

    def _ribs_are_in_step(self) -> bool:
        """False once a vertebra has been added among the ribs, or taken out.

        The ribs were shared out among too few vertebrae or too many, so any may have the wrong row.
        """
        first, last = self.spine.index("C7"), self.spine.index("L1")
        places = {row: self.spine.index(levels[-1]) for row, levels in self.centres_in.items()}
        return len({place - row for row, place in places.items() if first <= place <= last}) < 2

    def _level(self, row: int) -> str | None:
        """The level of a row's own centre, or else the one that counting on from others gives."""
        above = max((each for each in self.centres_in if each <= row), default=None)
        below = min((each for each in self.centres_in if each >= row), default=None)
        # Of two centres the lower is a vertebra's own, as C1's lies in the dens of C2.
        places = {
            self.spine.index(self.centres_in[each][-1]) + row - each
            for each in (above, below)
            if each is not None
        }
        if len(places) != 1 or (place := places.pop()) < 0:
            return None  # The count skips this vertebra, or has run out above C1.
        return self.spine[min(place, len(self.spine) - 1)]

    def _is_sure(self, row: int, level: str) -> bool:
        # A second centre may show that the mask took two vertebrae for one.
        others = set(self.centres_in.get(row, ())) - {level, self._level(row - 1)}
        return self.sure.get(level, False) and not others
