"""The module's scene logic: the jobs that mask a scan and save it for training. No widgets."""

from collections.abc import Callable
from typing import Any

import numpy as np
from slicer.i18n import tr as _

from bone_masking.bone_mask import BoneMask, Segment
from SpineAndBoneLib.Geometry import moveBetween, scanOf, toWorld
from SpineAndBoneLib.JobLogic import JobLogic
from vertebra_labeler.errors import UserError
from vertebra_labeler.shared.base.centre_files import is_doubtful
from vertebra_labeler.shared.base.levels import ALL_LEVELS
from vertebra_labeler.shared.base.volume import swap_lps_ras, transform

from .Exports import leftOut, skeletonMask
from .SegmentOnScan import SegmentOnScan
from .Segments import newSegmentation, segmentationsOf


class Logic(JobLogic):
    def mask(
        self,
        volumeNode: Any,
        settings: dict[str, Any],
        done: Callable[[Any], None],
        vertebrae: bool = False,
        pointsNode: Any = None,
    ) -> None:
        """Makes a new segmentation, so that no edit is lost, and gives it to `done`."""
        shape = scanOf(volumeNode).voxels.shape

        def finish(result: dict[str, Any]) -> str:
            scan = scanOf(volumeNode)
            if scan.voxels.shape != shape:
                raise UserError(_("The volume changed while it was being masked. Try again."))
            segments = tuple(Segment(*fields) for fields in result["segments"])
            earlier = segmentationsOf(volumeNode)
            node = newSegmentation(
                volumeNode,
                BoneMask(scan.with_voxels(np.load(result["labels"])), segments, result["model"]),
            )
            for other in earlier:
                other.SetDisplayVisibility(False)
            done(node)
            kept = (
                _(" Earlier segmentations of this volume are kept, and hidden.") if earlier else ""
            )
            return str(result["summary"] + kept)

        centres, doubtful = (
            _centres(pointsNode, volumeNode) if vertebrae and pointsNode else (None, [])
        )
        arguments = settings | {"vertebrae": vertebrae, "centres": centres, "doubtful": doubtful}
        self._submit("bone_masking.jobs:mask", volumeNode, arguments, finish)

    def saveTrainingCase(self, bone: SegmentOnScan, corpus: str) -> None:
        mask, rest = skeletonMask(bone).labels.voxels > 0, leftOut(bone)
        self._submit(
            "bone_masking.jobs:save_training_case",
            bone.volumeNode,
            {"bone": mask.view(np.uint8), "corpus": corpus},
            lambda folder: _("Saved {path}.").format(path=folder) + rest,
        )


def _centres(pointsNode: Any, volumeNode: Any) -> tuple[dict[str, list[float]], list[str]]:
    """In the space that the worker sees the scan in, and which of them are doubtful."""
    toVolume = moveBetween(pointsNode.GetParentTransformNode(), volumeNode.GetParentTransformNode())
    centres, doubtful = {}, []
    for index in range(pointsNode.GetNumberOfControlPoints()):
        if pointsNode.GetNthControlPointPositionStatus(index) != pointsNode.PositionDefined:
            continue
        level = pointsNode.GetNthControlPointLabel(index).strip().upper()
        if level not in ALL_LEVELS or level in centres:
            raise UserError(
                _(
                    "Each point must have the name of a level of its own, and {name!r} does not."
                ).format(name=level)
            )
        own = toVolume(swap_lps_ras([pointsNode.GetNthControlPointPosition(index)]))
        centres[level] = transform(toWorld(volumeNode), own)[0].tolist()
        if is_doubtful(pointsNode.GetNthControlPointDescription(index)):
            doubtful.append(level)
    return {level: centres[level] for level in ALL_LEVELS if level in centres}, doubtful
