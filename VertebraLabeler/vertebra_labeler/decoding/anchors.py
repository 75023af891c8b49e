"""The landmarks that a count starts from, and whether a numbering agrees with them."""

from dataclasses import dataclass

import numpy as np

from vertebra_labeler.evidence import Evidence
from vertebra_labeler.labelling import Numbering
from vertebra_labeler.shared.base.levels import Role, appearance_of, counts_of

_NAMES = {
    Role.AXIS: "dens",
    Role.FIRST_RIB: "first rib",
    Role.LAST_RIB: "last rib",
    Role.FIRST_SACRAL: "sacrum",
}
_SEEN_PROBABILITY = 0.5


@dataclass(frozen=True)
class Anchors:
    """The anchors that the image shows, judged against one numbering."""

    agreeing: tuple[str, ...]
    contradicted: bool  # An anchor was seen on a vertebra whose name cannot have it.


def find_anchors(evidence: Evidence, numbering: Numbering) -> Anchors:
    """Looks for an anchor on each vertebra of the numbering."""
    levels = list(numbering)
    along = evidence.along(np.array(list(numbering.values())))
    agreeing = []
    contradicted = False
    for level, chances in zip(levels, evidence.at(along, evidence.roles), strict=True):
        seen = Role(chances.argmax())
        if seen not in _NAMES or chances[seen] < _SEEN_PROBABILITY:
            continue
        # A rib is only seen to be the last when a vertebra without one follows.
        if seen == Role.LAST_RIB and level == levels[-1]:
            continue
        if seen == appearance_of(level, *counts_of(levels)).role:
            agreeing.append(_NAMES[seen])
        else:
            contradicted = True
    return Anchors(tuple(agreeing), contradicted)
