"""The module's scene logic: the jobs that mask a scan and save it for training. No widgets."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import slicer
from slicer.i18n import tr as _

from bone_masking.bone_mask import BoneMask, Segment, UnnumberedRib
from SpineAndBoneLib.Dependencies import ensureTorch
from SpineAndBoneLib.Geometry import movedBetween, scanOf, toWorld
from SpineAndBoneLib.JobLogic import JobLogic
from vertebra_labeler.errors import UserError
from vertebra_labeler.shared.base.volume import swap_lps_ras, transform
from VertebraLabelerLib.PointList import PointList

from .Centres import centresOf
from .NewSegmentation import newSegmentation
from .Renumbering import countOf, renumber
from .Segments import POINTS_ROLE, segmentationsOf
from .Skeleton import Skeleton


class Logic(JobLogic):
    def mask(
        self,
        volumeNode: Any,
        settings: dict[str, Any],
        done: Callable[[Any], None],
        vertebrae: bool = False,
        pointsNode: Any = None,
        bones: bool = False,
        toPaint: bool = False,
    ) -> None:
        """Starts making a new segmentation, so that no edit is lost, and gives it to `done`.

        With `toPaint`, the worker goes on to get the volume's supervoxels ready.
        """
        ensureTorch()
        shape = scanOf(volumeNode).voxels.shape
        points = PointList(pointsNode) if pointsNode and (vertebrae or bones) else None

        def finish(result: dict[str, Any]) -> str:
            scan = scanOf(volumeNode)
            if scan.voxels.shape != shape:
                raise UserError(_("The volume changed while it was being masked. Try again."))
            mask = BoneMask(
                scan.with_voxels(np.load(result["labels"])),
                tuple(Segment(*fields) for fields in result["segments"]),
                result["model"],
                unnumbered_ribs=tuple(
                    UnnumberedRib(side, level, np.array(indices))
                    for side, level, indices in result["unnumbered_ribs"]
                ),
            )
            earlier = segmentationsOf(volumeNode)
            node = newSegmentation(volumeNode, mask)
            if points and slicer.mrmlScene.IsNodePresent(points.node):
                node.SetNodeReferenceID(POINTS_ROLE, points.node.GetID())
                # It may have been corrected while the job ran.
                if points.isRewritten and (count := countOf(node, points)):
                    renumber(node, count)
            for other in earlier:
                other.SetDisplayVisibility(False)
            done(node)
            sentences = [result["summary"]]
            if earlier:
                sentences.append(_("Earlier segmentations of this volume are kept, and hidden."))
            return " ".join(sentences)

        centres, doubtful = _centres(pointsNode, volumeNode) if points else (None, [])
        naming = {"vertebrae": vertebrae, "bones": bones, "centres": centres, "doubtful": doubtful}
        arguments = settings | naming | {"to_paint": toPaint}
        self._submit("bone_masking.jobs:mask", volumeNode, arguments, finish)

    def saveTrainingCase(self, skeleton: Skeleton, corpus: Path) -> None:
        """Starts adding the scan and its reviewed skeleton to a corpus."""
        labels, allNamed = skeleton.trainingLabels()
        if not skeleton.checkReviewed():
            raise UserError(_("Training takes this mask as the truth. Mark it as reviewed first."))
        self._submitTrainingCase(
            "bone_masking.jobs:stage_training_case",
            skeleton.volumeNode,
            {"labels": labels, "all_named": allNamed},
            corpus,
            skeleton.leftOut(),
        )


def _centres(pointsNode: Any, volumeNode: Any) -> tuple[dict[str, list[float]], list[str]]:
    """A list's points, in the LPS that the worker sees the scan in, and the doubtful levels."""
    parents = pointsNode.GetParentTransformNode(), volumeNode.GetParentTransformNode()
    centres = centresOf(pointsNode)
    positions = {}
    for centre in centres:
        onVolume = swap_lps_ras(movedBetween(*parents, centre.position))
        positions[centre.level] = transform(toWorld(volumeNode), onVolume).tolist()
    return positions, [centre.level for centre in centres if not centre.sure]
