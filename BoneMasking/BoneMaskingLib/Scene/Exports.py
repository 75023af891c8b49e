"""The files and the volumes that are made from a segmentation."""

from pathlib import Path
from typing import Any

from slicer.i18n import tr as _

from bone_masking.mask_files import SEGMENTATION_ENDING, write_mask, write_surfaces
from SpineAndBoneLib.Export import AskDicomFolder, fileOf, savedMessage, scanForExport
from SpineAndBoneLib.Geometry import scanOf, setScan
from SpineAndBoneLib.Nodes import addResultNode
from vertebra_labeler.shared.base.files import MASK_ENDINGS, check_output
from vertebra_labeler.shared.base.volume import AIR_HU

from .SegmentationFile import writeSegmentation
from .Skeleton import Skeleton


def export(
    segmentationNode: Any, volumeNode: Any, path: Path, askDicomFolder: AskDicomFolder
) -> str:
    """Writes every segment to a .seg.nrrd, or the skeleton to another format.

    Returns a message for the user.
    """
    scanFile = fileOf(volumeNode)
    check_output(path, MASK_ENDINGS, overwrite=True, inputs=[scanFile] if scanFile else [])
    if path.name.lower().endswith(SEGMENTATION_ENDING):
        writeSegmentation(segmentationNode, path)
        return savedMessage(path)
    skeleton = Skeleton(segmentationNode, volumeNode)
    mask = skeleton.mask()
    remark = write_mask(path, mask, scanForExport(volumeNode, path, askDicomFolder), overwrite=True)
    return savedMessage(path, skeleton.leftOut(), remark)


def exportSurfaces(skeleton: Skeleton, folder: Path) -> str:
    """Writes an STL file for each bone, in place of any earlier ones. Returns a message."""
    write_surfaces(folder, skeleton.mask(), overwrite=True)
    return savedMessage(folder, skeleton.leftOut())


def maskedVolume(skeleton: Skeleton, keepBone: bool) -> Any:
    """A new volume with air in place of the bone, or of all else."""
    source = skeleton.volumeNode
    scan = scanOf(source)
    bone = skeleton.mask().labels.voxels > 0
    voxels = scan.voxels.copy()
    voxels[~bone if keepBone else bone] = 0 if voxels.dtype.kind == "u" else AIR_HU
    name = _("{volume} bone only") if keepBone else _("{volume} without bone")
    node = addResultNode("vtkMRMLScalarVolumeNode", name.format(volume=source.GetName()), source)
    setScan(node, scan.with_voxels(voxels))
    node.CreateDefaultDisplayNodes()
    node.SetAndObserveTransformNodeID(source.GetTransformNodeID())
    return node
