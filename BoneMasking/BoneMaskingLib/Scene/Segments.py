"""Finding Bone and its parts in a segmentation, and what belongs to which volume."""

import itertools
from dataclasses import replace
from typing import Any

import numpy as np
import slicer
import vtk

from bone_masking.bone_mask import NAMED_SEGMENTS, Segment
from bone_masking.bone_names import BONE_NAME, SIDES
from bone_masking.supervoxels.grid import SOLID_HU
from SpineAndBoneLib.Geometry import indexToWorld, worldToIndex

MASKED_TAG = "SpineAndBone.Model"  # Only on a segment that began as the automatic mask.
TERMINOLOGY_TAG = "TerminologyEntry"
VOLUME_ROLE = "referenceImageGeometryRef"
POINTS_ROLE = "BoneMasking.Points"  # The list that named the vertebrae.
LABELMAP = "Binary labelmap"
SEGMENT_EVENTS = (
    slicer.vtkSegmentation.SourceRepresentationModified,
    slicer.vtkSegmentation.SegmentModified,
    slicer.vtkSegmentation.SegmentRemoved,
    slicer.vtkSegmentation.ContainedRepresentationNamesModified,
)
# Two volumes show the same anatomy if most sampled tissue is alike. Resampling changes its edges.
_SAMPLES = 2000
_ALIKE_HU = 100
_ALIKE_SHARE = 0.85
_PART_OF_NAME = {
    part.name.lower(): part
    for part in (
        *NAMED_SEGMENTS.values(),
        *(
            replace(each, sure=False)
            for each in NAMED_SEGMENTS.values()
            if each.level or each.number
        ),
        *(Segment.unnumbered(side) for side in (*SIDES, None)),
        Segment.other_bone(),
    )
}


def tagOf(segment: Any, name: str) -> str:
    value = vtk.reference("")
    segment.GetTag(name, value)
    return str(value.get())


def segmentationsOf(volumeNode: Any) -> list[Any]:
    nodes = slicer.util.getNodesByClass("vtkMRMLSegmentationNode")
    return [node for node in nodes if volumeNode and volumeOf(node) is volumeNode]


def boneSegmentId(segmentationNode: Any) -> str:
    """The ID of the segment named Bone, or else of a renamed automatic mask. Empty for neither."""
    segmentation = segmentationNode.GetSegmentation()
    segments = {key: segmentation.GetSegment(key) for key in segmentation.GetSegmentIDs()}
    for key, segment in segments.items():
        if segment.GetName().strip().lower() == BONE_NAME.lower():
            return str(key)
    return BONE_NAME if BONE_NAME in segments and tagOf(segments[BONE_NAME], MASKED_TAG) else ""


def volumeOf(segmentationNode: Any) -> Any:
    """The volume that a segmentation was made on, or None."""
    return segmentationNode.GetNodeReference(VOLUME_ROLE)


def otherVolumeOf(segmentationNode: Any, volumeNode: Any) -> Any:
    """The volume that a segmentation was made on, if that shows other anatomy than this one.

    A cropped or resampled copy does not, nor does a blank volume that only lends its grid.
    """
    own = volumeOf(segmentationNode) if segmentationNode else None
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


def partNamed(name: str) -> Segment | None:
    """The part of the skeleton that has this name, if any does."""
    return _PART_OF_NAME.get(" ".join(name.lower().split()))


def partsOf(segmentationNode: Any) -> dict[str, Segment]:
    """The segments that lie over Bone, by ID. Their names tell which bones they are."""
    segmentation = segmentationNode.GetSegmentation()
    boneId = boneSegmentId(segmentationNode)
    return {
        key: part
        for key in segmentation.GetSegmentIDs()
        if key != boneId and (part := partNamed(segmentation.GetSegment(key).GetName()))
    }


def freeId(segmentation: Any, wanted: str) -> str:
    """That ID, with a number after it if a segment has it already."""
    numbered = (f"{wanted} ({number})" for number in itertools.count(2))
    return next(
        key for key in itertools.chain([wanted], numbered) if segmentation.GetSegment(key) is None
    )
