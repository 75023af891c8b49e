"""Levels without a point: a blanked band hides them, or a list of centres passes over them."""

import math
from collections.abc import Iterable

from vertebra_labeler.labelling import Labelling
from vertebra_labeler.shared.base.levels import counts_of, level_names

_SKIPPING_MM = 45  # Centres further apart than this have a vertebra between them.
# The outer two are neighbours only in a spine that lacks the middle one.
_VARIANT_JOINS = (("T11", "T12", "L1"), ("L4", "L5", "S1"))


def spine_of(labelling: Labelling) -> tuple[str, ...]:
    """All the levels that the patient has, with a point or not, from the head down."""
    centres = labelling.centres
    levels = {*centres, *labelling.unseen}
    for upper, middle, lower in _VARIANT_JOINS:
        if {upper, lower} <= {*centres} and math.dist(
            centres[upper], centres[lower]
        ) > _SKIPPING_MM:
            levels.add(middle)
    thoracic, lumbar = counts_of(levels)
    return level_names(labelling.counts.thoracic or thoracic, labelling.counts.lumbar or lumbar)


def runs_of(levels: Iterable[str], spine: tuple[str, ...]) -> list[list[str]]:
    """Levels from the head down, split wherever they pass over one of the spine's."""
    runs: list[list[str]] = []
    for level in levels:
        if runs and spine.index(level) == spine.index(runs[-1][-1]) + 1:
            runs[-1].append(level)
        else:
            runs.append([level])
    return runs
