"""Adding voxels to a segment, or erasing them, as the editor's masking settings allow."""

from typing import Any

import numpy as np
import slicer

from bone_masking.painting.canvas import VoxelPatch
from bone_masking.supervoxels.grid import slices_of
from BoneMaskingLib.Scene.Images import boundsOf, growImage, voxelsOf
from BoneMaskingLib.Scene.SegmentOnScan import SegmentOnScan
from BoneMaskingLib.Scene.Segments import LABELMAP

_ROOM_VOXELS = 12  # A labelmap that has to grow gets room for the next strokes too.


def write(effect: Any, target: SegmentOnScan, piece: VoxelPatch | None, label: bool) -> None:
    if not (piece and target.segment):
        return
    grid = effect.referenceGeometryImage()
    own = target.segment.GetRepresentation(LABELMAP)
    onGrid = own and slicer.vtkOrientedImageDataResample.DoGeometriesMatch(own, grid)
    # Nothing beyond the segment's own labelmap needs erasing.
    modifier = target.modifier(piece, own if onGrid and not label else grid)
    if not modifier:
        return
    if onGrid and voxelsOf(own)[0].size and _isPlainEdit(effect.parameterSetNode(), target, label):
        _makeRoom(own, modifier, grid)
        _writeInPlace(target, modifier, label)
    else:
        modes = slicer.qSlicerSegmentEditorAbstractEffect
        mode = modes.ModificationModeAdd if label else modes.ModificationModeRemove
        effect.modifySegmentByLabelmap(target.node, target.segmentId, modifier, mode)


def _isPlainEdit(editorNode: Any, target: SegmentOnScan, label: bool) -> bool:
    """Whether no masking setting limits the edit, and no other segment can be changed by it."""
    segmentation = target.node.GetSegmentation()
    overwrites = editorNode.GetOverwriteMode() != editorNode.OverwriteNone
    addsOverOthers = label and (
        segmentation.IsSharedBinaryLabelmap(target.segmentId)
        or (overwrites and segmentation.GetNumberOfSegments() > 1)
    )
    return bool(
        editorNode.GetMaskMode() == target.node.EditAllowedEverywhere
        and not editorNode.GetSourceVolumeIntensityMask()
        and segmentation.GetSourceRepresentationName() == LABELMAP
        and not addsOverOthers
    )


def _makeRoom(labelmap: Any, modifier: Any, grid: Any) -> None:
    (start, stop), (low, high) = boundsOf(labelmap), boundsOf(modifier)
    first, end = boundsOf(grid)
    if (low < start).any() or (high > stop).any():
        start = np.where(low < start, np.maximum(low - _ROOM_VOXELS, first), start)
        stop = np.where(high > stop, np.minimum(high + _ROOM_VOXELS, end), stop)
        growImage(labelmap, start, stop)


def _writeInPlace(target: SegmentOnScan, modifier: Any, label: bool) -> None:
    """The editor would go through the whole labelmap, and copy it whenever its bounds changed."""
    segment, segmentation = target.segment, target.node.GetSegmentation()
    labelmap = segment.GetRepresentation(LABELMAP)
    voxels, origin = voxelsOf(labelmap)
    mask, start = voxelsOf(modifier)
    low, high = start - origin, start - origin + mask.shape
    box, value = voxels[slices_of(low, high)], segment.GetLabelValue()
    if label:
        box[mask > 0] = value
    else:
        box[(mask > 0) & (box == value)] = 0
    labelmap.GetPointData().GetScalars().Modified()
    labelmap.Modified()
    segmentation.InvokeEvent(segmentation.SourceRepresentationModified)
    segmentation.InvokeEvent(segmentation.RepresentationModified)
    logic = slicer.vtkSlicerSegmentationsModuleLogic
    if logic.GetSegmentStatus(segment) == logic.NotStarted:
        logic.SetSegmentStatus(segment, logic.InProgress)
