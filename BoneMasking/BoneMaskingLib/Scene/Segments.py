"""Making a segmentation from a mask, and finding what belongs to which volume."""

from typing import Any

import numpy as np
import slicer
import vtk

from bone_masking.bone_mask import BONE_NAME, OTHER_BONE_LABEL, BoneMask, Segment
from bone_masking.supervoxels.grid import SOLID_HU, box_of, slices_of
from SpineAndBoneLib.Geometry import indexToWorld, volumeAffine, worldToIndex
from SpineAndBoneLib.Nodes import addResultNode
from vertebra_labeler.shared.base.levels import ALL_LEVELS
from vertebra_labeler.shared.base.volume import Array
from vertebra_labeler.version import __version__

from .Images import orientedImage

MASKED_TAG = "SpineAndBone.Model"  # Only on a segment that began as the automatic mask.
LABELMAP = "Binary labelmap"
SEGMENT_EVENTS = (
    slicer.vtkSegmentation.SourceRepresentationModified,
    slicer.vtkSegmentation.SegmentModified,
    slicer.vtkSegmentation.SegmentRemoved,
    slicer.vtkSegmentation.ContainedRepresentationNamesModified,
)
_VOLUME_ROLE = "referenceImageGeometryRef"
_TERMINOLOGY_TAG = "TerminologyEntry"
# Two volumes show the same anatomy if most sampled tissue is alike. Resampling changes its edges.
_SAMPLES = 2000
_ALIKE_HU = 100
_ALIKE_SHARE = 0.85
_GLASSY_OPACITY = 0.3  # The vertebrae show through Bone.


def tagOf(segment: Any, name: str) -> str:
    value = vtk.reference("")
    segment.GetTag(name, value)
    return str(value.get())


def segmentationsOf(volumeNode: Any) -> list[Any]:
    nodes = slicer.util.getNodesByClass("vtkMRMLSegmentationNode")
    return [node for node in nodes if volumeNode and _volumeOf(node) is volumeNode]


def boneSegmentId(segmentationNode: Any) -> str:
    """The ID of the segment named Bone, or else of a renamed automatic mask. Empty for neither."""
    segmentation = segmentationNode.GetSegmentation()
    segments = {key: segmentation.GetSegment(key) for key in segmentation.GetSegmentIDs()}
    for key, segment in segments.items():
        if segment.GetName().strip().lower() == BONE_NAME.lower():
            return str(key)
    return BONE_NAME if BONE_NAME in segments and tagOf(segments[BONE_NAME], MASKED_TAG) else ""


def _volumeOf(segmentationNode: Any) -> Any:
    """The volume that a segmentation was made on, or None."""
    return segmentationNode.GetNodeReference(_VOLUME_ROLE)


def otherVolumeOf(segmentationNode: Any, volumeNode: Any) -> Any:
    """The volume that a segmentation was made on, if that shows other anatomy than this one.

    A cropped or resampled copy does not, nor does a blank volume that only lends its grid.
    """
    own = _volumeOf(segmentationNode) if segmentationNode else None
    if own is None or own is volumeNode or own.GetImageData() is None:
        return None
    if volumeNode is None or volumeNode.GetImageData() is None:
        return own
    ownVoxels, voxels = (slicer.util.arrayFromVolume(node) for node in (own, volumeNode))
    ownIndices = np.random.default_rng(0).integers(ownVoxels.shape[:3], size=(_SAMPLES, 3))
    ownValues = ownVoxels[tuple(ownIndices.T)].astype(float)
    if not np.ptp(ownValues):
        return None
    indices = np.rint(worldToIndex(volumeNode, indexToWorld(own, ownIndices))).astype(int)
    inside = ((indices >= 0) & (indices < voxels.shape[:3])).all(1)
    alike = np.abs(ownValues[inside] - voxels[tuple(indices[inside].T)]) < _ALIKE_HU
    tissue = ownValues[inside] > SOLID_HU
    return None if tissue.any() and alike[tissue].mean() > _ALIKE_SHARE else own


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


def codeVertebraeByName(segmentationNode: Any) -> None:
    """Gives each vertebra the code of its present name, as Slicer keeps the code on renaming."""
    for segmentId, vertebra in vertebraeOf(segmentationNode).items():
        segment = segmentationNode.GetSegmentation().GetSegment(segmentId)
        segment.SetTag(_TERMINOLOGY_TAG, vertebra.terminology)


def newSegmentation(volumeNode: Any, mask: BoneMask | None = None) -> Any:
    """A new node whose Bone segment is the whole mask, or empty. Any vertebrae lie over it."""
    node = addResultNode("vtkMRMLSegmentationNode", f"{volumeNode.GetName()} bones", volumeNode)
    node.CreateDefaultDisplayNodes()
    # In this order, as the grid is taken relative to the segmentation's own transform.
    node.SetAndObserveTransformNodeID(volumeNode.GetTransformNodeID())
    node.SetReferenceImageGeometryParameterFromVolumeNode(volumeNode)
    segmentation = node.GetSegmentation()
    affine = volumeAffine(volumeNode)
    # Surface nets are many times quicker than the default on a whole skeleton.
    segmentation.SetConversionParameter("Conversion method", "1")
    segmentation.SetConversionParameter("SurfaceNets smoothing", "1")
    if mask is None:
        _addSegment(segmentation, Segment(1), _cropped(np.zeros((1, 1, 1)), affine))
        return node
    labels = mask.labels.voxels
    bone = _addSegment(segmentation, Segment(1), _cropped(labels > 0, affine))
    bone.SetTag(MASKED_TAG, mask.model)
    bone.SetTag("SpineAndBone.Version", __version__)
    if vertebrae := [segment for segment in mask.segments if segment.level]:
        layer = _cropped(np.where(labels == OTHER_BONE_LABEL, 0, labels), affine)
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
    segment.SetTag(_TERMINOLOGY_TAG, description.terminology)
    segment.AddRepresentation(LABELMAP, labelmap)
    segmentation.AddSegment(segment, description.name.rstrip("?"))
    return segment
