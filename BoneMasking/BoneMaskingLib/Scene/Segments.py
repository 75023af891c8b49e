"""Making a segmentation from a mask, and finding what belongs to which volume."""

from typing import Any

import numpy as np
import slicer
import vtk

from bone_masking.bone_mask import BONE_NAME, BoneMask, Segment
from bone_masking.supervoxels.grid import SOLID_HU, box_of, slices_of
from SpineAndBoneLib.Frames import indexToWorld, orientedImage, volumeAffine, worldToIndex
from vertebra_labeler.shared.base.levels import ALL_LEVELS
from vertebra_labeler.shared.base.volume import Array
from vertebra_labeler.version import __version__

MASKED_TAG = "SpineAndBone.Model"  # Only on a segment that began as the automatic mask.
LABELMAP = "Binary labelmap"
_VOLUME_ROLE = "referenceImageGeometryRef"
_ALIKE_HU = 100
_GLASSY_OPACITY = 0.3


def tagOf(segment: Any, name: str) -> str:
    value = vtk.reference("")
    segment.GetTag(name, value)
    return str(value.get())


def segmentationsOf(volumeNode: Any) -> list[Any]:
    nodes = slicer.util.getNodesByClass("vtkMRMLSegmentationNode")
    return [
        node for node in nodes if volumeNode and node.GetNodeReference(_VOLUME_ROLE) is volumeNode
    ]


def boneSegmentId(segmentationNode: Any) -> str:
    """Empty if there is none."""
    segmentation = segmentationNode.GetSegmentation()
    if segmentation.GetSegment(BONE_NAME):
        return BONE_NAME
    return str(segmentation.GetSegmentIdBySegmentName(BONE_NAME))


def otherVolumeOf(segmentationNode: Any, volumeNode: Any) -> Any:
    """The volume that a segmentation was made on, if that shows other anatomy than this one.

    A cropped or resampled copy does not, nor does a blank volume that only lends its grid.
    """
    own = segmentationNode.GetNodeReference(_VOLUME_ROLE) if segmentationNode else None
    if own is None or own is volumeNode or own.GetImageData() is None:
        return None
    if volumeNode is None or volumeNode.GetImageData() is None:
        return own
    theirs, ours = (slicer.util.arrayFromVolume(node) for node in (own, volumeNode))
    index = np.random.default_rng(0).integers(theirs.shape[:3], size=(2000, 3))
    at = np.rint(worldToIndex(volumeNode, indexToWorld(own, index))).astype(int)
    inside = ((at >= 0) & (at < ours.shape[:3])).all(1)
    if not np.ptp(theirs[tuple(index.T)]):
        return None
    gaps = np.abs(1.0 * theirs[tuple(index[inside].T)] - ours[tuple(at[inside].T)])
    tissue = theirs[tuple(index[inside].T)] > SOLID_HU
    return None if tissue.any() and (gaps[tissue] < _ALIKE_HU).mean() > 0.85 else own


def vertebraeOf(segmentationNode: Any) -> dict[str, Segment]:
    """The segments that are named after levels, by ID, from the head down."""
    segmentation = segmentationNode.GetSegmentation()
    names = {key: segmentation.GetSegment(key).GetName() for key in segmentation.GetSegmentIDs()}
    named = (Segment.vertebra(level, sure) for level in ALL_LEVELS for sure in (True, False))
    return {
        key: each
        for each in named
        for key, name in names.items()
        if name.strip().lower() == each.name.lower()
    }


def newSegmentation(volumeNode: Any, mask: BoneMask | None = None) -> Any:
    """Its Bone segment is the whole skeleton, or empty. Any vertebrae lie over it."""
    name = slicer.mrmlScene.GenerateUniqueName(f"{volumeNode.GetName()} bones")
    node = slicer.mrmlScene.AddNewNodeByClass("vtkMRMLSegmentationNode", name)
    node.CreateDefaultDisplayNodes()
    # In this order, as the grid is taken relative to the segmentation's own transform.
    node.SetAndObserveTransformNodeID(volumeNode.GetTransformNodeID())
    node.SetReferenceImageGeometryParameterFromVolumeNode(volumeNode)
    segmentation, affine = node.GetSegmentation(), volumeAffine(volumeNode)
    # Surface nets are many times quicker than the default on a whole skeleton.
    segmentation.SetConversionParameter("Conversion method", "1")
    segmentation.SetConversionParameter("SurfaceNets smoothing", "1")
    labels = mask.labels.voxels if mask else np.zeros((1, 1, 1), np.uint8)
    bone = _addSegment(segmentation, Segment(1), _cropped(labels > 0, affine))
    if mask:
        bone.SetTag(MASKED_TAG, mask.model)
        bone.SetTag("SpineAndBone.Version", __version__)
    if vertebrae := [segment for segment in (mask.segments if mask else ()) if segment.level]:
        layer = _cropped(labels * (labels <= max(segment.label for segment in vertebrae)), affine)
        for segment in vertebrae:
            _addSegment(segmentation, segment, layer)
        node.GetDisplayNode().SetSegmentOpacity3D(BONE_NAME, _GLASSY_OPACITY)
    return node


def _cropped(labels: Array, affine: Array) -> Any:
    start, stop = box_of(labels) if labels.any() else (np.zeros(3, int), np.ones(3, int))
    return orientedImage(labels[slices_of(start, stop)], start, affine)


def _addSegment(segmentation: Any, description: Segment, labelmap: Any) -> Any:
    segment = slicer.vtkSegment()
    segment.SetName(description.name)
    segment.SetColor(*description.colour)
    segment.SetNameAutoGenerated(False)
    segment.SetColorAutoGenerated(False)
    segment.SetLabelValue(description.label)
    segment.SetTag("TerminologyEntry", description.terminology)
    segment.AddRepresentation(LABELMAP, labelmap)
    segmentation.AddSegment(segment, description.name.rstrip("?"))
    return segment
