"""The landmarks that a count starts from, and whether a numbering agrees with them."""

from dataclasses import dataclass

from vertebra_labeler.evidence import Evidence
from vertebra_labeler.shared.base.levels import Role, appearance_of, counts_of
from vertebra_labeler.wording import DENS, FIRST_RIB, LAST_RIB, SACRUM

from .count import Count

_NAMES = {
    Role.AXIS: DENS,
    Role.FIRST_RIB: FIRST_RIB,
    Role.LAST_RIB: LAST_RIB,
    Role.FIRST_SACRAL: SACRUM,
}
_SEEN_PROBABILITY = 0.5


@dataclass(frozen=True)
class Anchors:
    """The anchors that the image shows, each under the level that the numbering has there."""

    agreeing: dict[str, str]
    disagreeing: dict[str, str]  # Those on a vertebra whose name cannot have them.


def find_anchors(evidence: Evidence, count: Count) -> Anchors:
    """Looks for an anchor on each point. It counts only if the scan holds what shows it."""
    along = evidence.along(count.positions)
    points = list(count.numbering)
    has_body = dict(zip(points, evidence.shows_body(along), strict=True))
    has_flank = dict(zip(points, evidence.shows_flank(along), strict=True))
    below = dict(zip(count.levels, count.levels[1:], strict=False))
    anchors = Anchors({}, {})
    for level, chances in zip(points, evidence.at(along, evidence.roles), strict=True):
        seen = Role(chances.argmax())
        if seen not in _NAMES or chances[seen] < _SEEN_PROBABILITY or not has_body[level]:
            continue
        if seen in (Role.FIRST_RIB, Role.LAST_RIB) and not has_flank[level]:
            continue
        # A rib is only seen to be the last when a vertebra without one follows.
        if seen == Role.LAST_RIB and not has_flank.get(below.get(level, "")):
            continue
        agrees = seen == appearance_of(level, *counts_of(count.levels)).role
        (anchors.agreeing if agrees else anchors.disagreeing)[level] = _NAMES[seen]
    return anchors
