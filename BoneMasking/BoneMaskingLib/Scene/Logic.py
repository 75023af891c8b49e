"""The module's scene logic: the jobs that mask a scan and save it for training. No widgets."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from slicer.i18n import tr as _

from bone_masking.bone_mask import BoneMask, Segment
from SpineAndBoneLib.Dependencies import ensureTorch
from SpineAndBoneLib.Geometry import movedBetween, scanOf, toWorld
from SpineAndBoneLib.JobLogic import JobLogic
from vertebra_labeler.errors import UserError
from vertebra_labeler.shared.base.centre_files import is_doubtful
from vertebra_labeler.shared.base.levels import ALL_LEVELS
from vertebra_labeler.shared.base.volume import swap_lps_ras, transform

from .Segments import newSegmentation, segmentationsOf
from .Skeleton import Skeleton


class Logic(JobLogic):
    def mask(
        self,
        volumeNode: Any,
        settings: dict[str, Any],
        done: Callable[[Any], None],
        vertebrae: bool = False,
        pointsNode: Any = None,
    ) -> None:
        """Starts making a new segmentation, so that no edit is lost, and gives it to `done`."""
        ensureTorch()
        shape = scanOf(volumeNode).voxels.shape

        def finish(result: dict[str, Any]) -> str:
            scan = scanOf(volumeNode)
            if scan.voxels.shape != shape:
                raise UserError(_("The volume changed while it was being masked. Try again."))
            labels = scan.with_voxels(np.load(result["labels"]))
            segments = tuple(Segment(*fields) for fields in result["segments"])
            earlier = segmentationsOf(volumeNode)
            node = newSegmentation(volumeNode, BoneMask(labels, segments, result["model"]))
            for other in earlier:
                other.SetDisplayVisibility(False)
            done(node)
            sentences = [result["summary"]]
            if earlier:
                sentences.append(_("Earlier segmentations of this volume are kept, and hidden."))
            return " ".join(sentences)

        centres = None
        doubtful: list[str] = []
        if vertebrae and pointsNode:
            centres, doubtful = _centres(pointsNode, volumeNode)
        arguments = settings | {"vertebrae": vertebrae, "centres": centres, "doubtful": doubtful}
        self._submit("bone_masking.jobs:mask", volumeNode, arguments, finish)

    def saveTrainingCase(self, skeleton: Skeleton, corpus: Path) -> None:
        """Starts adding the scan and its reviewed skeleton to a corpus."""
        bone = skeleton.mask().labels.voxels > 0
        if not skeleton.checkReviewed():
            raise UserError(_("Training takes this mask as the truth. Mark it as reviewed first."))
        self._submitTrainingCase(
            "bone_masking.jobs:stage_training_case",
            skeleton.volumeNode,
            {"bone": bone.view(np.uint8)},
            corpus,
            skeleton.leftOut(),
        )


def _centres(pointsNode: Any, volumeNode: Any) -> tuple[dict[str, list[float]], list[str]]:
    """A list's points, in the LPS that the worker sees the scan in, and the doubtful levels."""
    parents = pointsNode.GetParentTransformNode(), volumeNode.GetParentTransformNode()
    centres = {}
    doubtful = []
    for index in range(pointsNode.GetNumberOfControlPoints()):
        if pointsNode.GetNthControlPointPositionStatus(index) != pointsNode.PositionDefined:
            continue
        level = pointsNode.GetNthControlPointLabel(index).strip().upper()
        if level not in ALL_LEVELS or level in centres:
            text = _("Each point must have the name of a level of its own, and {name!r} does not.")
            raise UserError(text.format(name=level))
        onVolume = movedBetween(*parents, np.array(pointsNode.GetNthControlPointPosition(index)))
        centres[level] = transform(toWorld(volumeNode), swap_lps_ras(onVolume)).tolist()
        if is_doubtful(pointsNode.GetNthControlPointDescription(index)):
            doubtful.append(level)
    return {level: centres[level] for level in ALL_LEVELS if level in centres}, doubtful
