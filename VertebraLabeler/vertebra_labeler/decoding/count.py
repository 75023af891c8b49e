"""A numbering together with the vertebrae that it counts but does not see."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from vertebra_labeler.centre_line import PIXEL_MM
from vertebra_labeler.constraints import Constraints
from vertebra_labeler.evidence import Evidence
from vertebra_labeler.labelling import Numbering
from vertebra_labeler.shared.base.levels import Counts, counts_of, level_names
from vertebra_labeler.shared.base.volume import Array

_ROOM_PITCHES = 1.5  # Two centres further apart than this have room for a vertebra between them.


@dataclass(frozen=True)
class Count:
    """Named points, and all levels from the first of them to the last."""

    numbering: Numbering
    levels: tuple[str, ...]

    @classmethod
    def of(cls, evidence: Evidence, constraints: Constraints, numbering: Numbering) -> Count:
        """The count behind a numbering."""
        if not numbering:
            return cls({}, ())
        named = {*numbering}
        declared = constraints.counts()
        # These pairs of names are a variant's, unless the usual vertebra lies unseen between them.
        for upper, usual, lower, count, short in (
            ("T11", "T12", "L1", declared.thoracic, 11),
            ("L4", "L5", "S1", declared.lumbar, 4),
        ):
            if count != short and _hides_vertebra(evidence, numbering, upper, lower):
                named.add(usual)
        for level, count in (("T13", declared.thoracic), ("L6", declared.lumbar)):
            if count == int(level[1:]):
                named.add(level)
        names = level_names(*counts_of(named))
        points = list(numbering)
        return cls(numbering, names[names.index(points[0]) : names.index(points[-1]) + 1])

    @property
    def unseen(self) -> tuple[str, ...]:
        """The levels that have no point."""
        return tuple(level for level in self.levels if level not in self.numbering)

    @property
    def positions(self) -> Array:
        """The points as rows of LPS millimetres."""
        return np.array(list(self.numbering.values()))

    def counts(self, constraints: Constraints) -> Counts:
        """The counts that are declared, or that the levels show."""
        declared = constraints.counts()
        thoracic, lumbar = counts_of(self.levels)
        shows_thoracic = thoracic != 12 or {"T1", "L1"} <= {*self.levels}
        shows_lumbar = lumbar != 5 or {"L1", "S1"} <= {*self.levels}
        return Counts(
            thoracic if shows_thoracic else declared.thoracic,
            lumbar if shows_lumbar else declared.lumbar,
        )


def _hides_vertebra(evidence: Evidence, numbering: Numbering, upper: str, lower: str) -> bool:
    """Whether the two points have room between them, and a stretch in which no body is seen."""
    if upper not in numbering or lower not in numbering:
        return False
    ends = evidence.along(np.array([numbering[upper], numbering[lower]]))
    has_room = ends[1] - ends[0] > _ROOM_PITCHES * evidence.at(ends, evidence.pitch).mean()
    return has_room and not evidence.shows_body(np.arange(ends[0], ends[1], PIXEL_MM)).all()
