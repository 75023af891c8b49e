"""A segmentation's bone, with its vertebrae, and what is made from it."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import slicer
from slicer.i18n import tr as _

from bone_masking.bone_mask import OTHER_BONE_LABEL, BoneMask, Segment
from bone_masking.mask_files import SEGMENTATION_ENDING, write_mask
from SpineAndBoneLib.Geometry import scanOf
from vertebra_labeler.errors import UserError
from vertebra_labeler.shared.base.files import MASK_ENDINGS, check_output, replacing
from vertebra_labeler.shared.base.volume import AIR_HU, Volume, swap_lps_ras

from .SegmentOnScan import SegmentOnScan
from .Segments import MASKED_TAG, tagOf, vertebraeOf

if TYPE_CHECKING:
    from vertebra_labeler.reading import Scan


def skeletonMask(bone: SegmentOnScan) -> BoneMask:
    """The bone segment and the vertebra segments together, on the volume's grid."""
    vertebrae = {key: each for key, each in vertebraeOf(bone.node).items() if key != bone.segmentId}
    labels = bone.wholeMask().view(np.uint8) * np.uint8(OTHER_BONE_LABEL if vertebrae else 1)
    for segmentId, vertebra in vertebrae.items():
        if sum(other.level == vertebra.level for other in vertebrae.values()) > 1:
            raise UserError(
                _("Two segments are named {level}. Rename one.").format(level=vertebra.level)
            )
        labels[SegmentOnScan(bone.node, segmentId, bone.volumeNode).wholeMask()] = vertebra.label
    if not labels.any():
        raise UserError(_("The segment {name} is empty.").format(name=bone.segment.GetName()))
    segments = Segment(OTHER_BONE_LABEL if vertebrae else 1), *vertebrae.values()
    model = tagOf(bone.segment, MASKED_TAG)
    return BoneMask(scanOf(bone.volumeNode).with_voxels(labels), segments, model, edited=True)


def leftOut(bone: SegmentOnScan) -> str:
    """A sentence on the segments that `skeletonMask` does not take, if there are any."""
    segmentation, taken = bone.node.GetSegmentation(), {bone.segmentId, *vertebraeOf(bone.node)}
    names = [
        segmentation.GetSegment(k).GetName() for k in segmentation.GetSegmentIDs() if k not in taken
    ]
    return str(_(" It leaves out: {names}.").format(names=", ".join(names))) if names else ""


def export(bone: SegmentOnScan, path: Path, scan: "Scan | None" = None) -> str:
    """A .seg.nrrd gets every segment, and the other formats get the skeleton. Returns a message."""
    storage, saved = bone.volumeNode.GetStorageNode(), _("Saved {path}.").format(path=path)
    check_output(path, MASK_ENDINGS, True, [Path(storage.GetFileName() or "")] if storage else [])
    if not path.name.lower().endswith(SEGMENTATION_ENDING):
        write_mask(path, skeletonMask(bone), scan, overwrite=True)
        return str(saved + leftOut(bone))
    with replacing(path) as scratch:
        storage = slicer.vtkMRMLSegmentationStorageNode()
        storage.SetFileName(str(scratch))
        if not storage.WriteData(bone.node):
            raise UserError(_("Could not write {path}.").format(path=path))
    return str(saved)


def maskedVolume(bone: SegmentOnScan, keepBone: bool) -> Any:
    """A new volume with air in place of the bone, or of all else."""
    source = bone.volumeNode
    voxels = slicer.util.arrayFromVolume(source).copy()
    voxels[(skeletonMask(bone).labels.voxels > 0) != keepBone] = (
        0 if voxels.dtype.kind == "u" else AIR_HU
    )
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
