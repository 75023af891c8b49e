"""The module's scene logic: masking jobs, and what is made from a mask. No widgets."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import slicer
from slicer.i18n import tr as _

from bone_masking.bone_mask import BoneMask
from bone_masking.mask_files import SEGMENTATION_ENDING, write_mask
from bone_masking.segments import OTHER_BONE_LABEL, Segment
from vertebra_labeler.errors import UserError
from vertebra_labeler.files import check_output, replacing
from vertebra_labeler.formats import MASK_ENDINGS
from vertebra_labeler.levels import ALL_LEVELS
from vertebra_labeler.markups import is_doubtful
from vertebra_labeler.volume import AIR_HU, Volume, swap_lps_ras, transform
from VertebraLabelerLib.Geometry import moveBetween, scanOf, toWorld
from VertebraLabelerLib.JobLogic import JobLogic

from .Segments import MASKED_TAG, SegmentOnScan, newSegmentation, segmentationsOf, tagOf

if TYPE_CHECKING:
    from vertebra_labeler.reading import Scan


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
        mask = bone.wholeMask()
        if not mask.any():
            raise UserError(_("The segment is empty, so it has nothing to teach."))
        self._submit(
            "bone_masking.jobs:save_training_case",
            bone.volumeNode,
            {"bone": mask.view(np.uint8), "corpus": corpus},
            lambda folder: _("Saved {path}.").format(path=folder),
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


def export(bone: SegmentOnScan, path: Path, scan: "Scan | None" = None) -> None:
    """A .seg.nrrd gets every segment. The others get bone and vertebrae, on the volume's grid."""
    storage = bone.volumeNode.GetStorageNode()
    check_output(path, MASK_ENDINGS, True, [Path(storage.GetFileName() or "")] if storage else [])
    if path.name.lower().endswith(SEGMENTATION_ENDING):
        with replacing(path) as scratch:
            storage = slicer.vtkMRMLSegmentationStorageNode()
            storage.SetFileName(str(scratch))
            if not storage.WriteData(bone.node):
                raise UserError(_("Could not write {path}.").format(path=path))
        return
    labels, segmentation = bone.wholeMask().view(np.uint8), bone.node.GetSegmentation()
    vertebrae: list[Segment] = []
    named = (Segment.vertebra(level, sure) for level in ALL_LEVELS for sure in (True, False))
    for segment in named:
        if segmentId := segmentation.GetSegmentIdBySegmentName(segment.name):
            inside = SegmentOnScan(bone.node, segmentId, bone.volumeNode).wholeMask()
            labels = labels if vertebrae else labels * np.uint8(OTHER_BONE_LABEL)
            labels[inside & (labels > 0)] = segment.label
            vertebrae.append(segment)
    segments = (Segment(OTHER_BONE_LABEL if vertebrae else 1), *vertebrae)
    mask = BoneMask(
        scanOf(bone.volumeNode).with_voxels(labels),
        segments,
        tagOf(bone.segment, MASKED_TAG),
        edited=True,
    )
    write_mask(path, mask, scan, overwrite=True)


def maskedVolume(bone: SegmentOnScan, keepBone: bool) -> Any:
    """A new volume with air in place of the bone, or of all else."""
    source = bone.volumeNode
    voxels = slicer.util.arrayFromVolume(source).copy()
    voxels[bone.wholeMask() != keepBone] = 0 if voxels.dtype.kind == "u" else AIR_HU
    name = (_("{volume} bone only") if keepBone else _("{volume} without bone")).format(
        volume=source.GetName()
    )
    node = addVolume(scanOf(source).with_voxels(voxels), name)
    node.SetAndObserveTransformNodeID(source.GetTransformNodeID())
    return node


def addVolume(scan: Volume, name: str) -> Any:
    node = slicer.mrmlScene.AddNewNodeByClass(
        "vtkMRMLScalarVolumeNode", slicer.mrmlScene.GenerateUniqueName(name)
    )
    toRas = np.r_[swap_lps_ras(scan.affine[:3].T).T, scan.affine[3:]]
    node.SetIJKToRASMatrix(slicer.util.vtkMatrixFromArray(toRas[:, [2, 1, 0, 3]]))
    slicer.util.updateVolumeFromArray(node, scan.voxels)
    node.CreateDefaultDisplayNodes()
    return node
