"""The vertebrae that a point list names."""

from typing import Any, NamedTuple

import numpy as np
from slicer.i18n import tr as _

from vertebra_labeler.errors import UserError
from vertebra_labeler.shared.base.centre_files import is_doubtful
from vertebra_labeler.shared.base.levels import ALL_LEVELS
from vertebra_labeler.shared.base.volume import Array


class Centre(NamedTuple):
    level: str
    position: Array  # In the list's own RAS.
    sure: bool


def centresOf(pointsNode: Any) -> list[Centre]:
    """A list's placed points, from the head down. Raises UserError if one has no level's name."""
    centres = {}
    for index in range(pointsNode.GetNumberOfControlPoints()):
        if pointsNode.GetNthControlPointPositionStatus(index) != pointsNode.PositionDefined:
            continue
        level = pointsNode.GetNthControlPointLabel(index).strip().upper()
        if level not in ALL_LEVELS or level in centres:
            text = _("Each point must have the name of a level of its own, and {name!r} does not.")
            raise UserError(text.format(name=level))
        position = np.array(pointsNode.GetNthControlPointPosition(index))
        sure = not is_doubtful(pointsNode.GetNthControlPointDescription(index))
        centres[level] = Centre(level, position, sure)
    return [centres[level] for level in ALL_LEVELS if level in centres]
