"""Making a segmentation in which Bone is the whole skeleton, and its parts lie over it."""

from typing import Any

import numpy as np
import slicer

from bone_masking.bone_mask import BoneMask, Segment, relabelled
from bone_masking.bone_names import OTHER_BONE_LABEL
from bone_masking.renumbering import is_unmatched, place_in
from bone_masking.supervoxels.grid import box_of, slices_of
from BoneMaskingLib.Registration import VERSION_TAG
from SpineAndBoneLib.Geometry import volumeAffine
from SpineAndBoneLib.Nodes import addResultNode
from vertebra_labeler.shared.base.terminology import CONTEXT_NAME
from vertebra_labeler.shared.base.volume import Array
from vertebra_labeler.version import __version__

from .Images import orientedImage
from .Layers import layersOf
from .Renumbering import setRow, spineOf
from .Segments import (
    LABELMAP,
    MASKED_TAG,
    TERMINOLOGY_TAG,
    boneSegmentId,
    freeId,
    partsOf,
    tagOf,
)

_GLASSY_OPACITY = 0.3  # The vertebrae show through Bone.


def newSegmentation(volumeNode: Any, mask: BoneMask | None = None) -> Any:
    """A new node whose Bone segment is the whole mask, or empty."""
    node = addResultNode("vtkMRMLSegmentationNode", f"{volumeNode.GetName()} bones", volumeNode)
    node.CreateDefaultDisplayNodes()
    # In this order, as the grid is taken relative to the segmentation's own transform.
    node.SetAndObserveTransformNodeID(volumeNode.GetTransformNodeID())
    node.SetReferenceImageGeometryParameterFromVolumeNode(volumeNode)
    affine = volumeAffine(volumeNode)
    _useSurfaceNets(node)
    if mask is None:
        _addSegment(node, Segment(1), _cropped(np.zeros((1, 1, 1)), affine))
        return node
    with slicer.util.NodeModify(node):  # The views would update at each of some sixty segments.
        _addBone(node, _cropped(mask.labels.voxels > 0, affine), mask.model)
        _addParts(node, mask, affine)
    _showParts(node)
    return node


def completeBone(node: Any) -> None:
    """Gives a mask from the command, whose segments lie side by side, a Bone that holds all."""
    segmentation = node.GetSegmentation()
    boneId, parts = boneSegmentId(node), partsOf(node)
    segmentIds = [boneId, *parts] if boneId else list(parts)
    segments = [segmentation.GetSegment(key) for key in segmentIds]
    layers = layersOf(segmentation, segmentIds)
    isFromCommand = len(layers) == 1 and all(
        tagOf(each, TERMINOLOGY_TAG).startswith(CONTEXT_NAME) and not each.HasTag(VERSION_TAG)
        for each in segments
    )
    if not (isFromCommand and parts and OTHER_BONE_LABEL in layers[0].values.values()):
        return
    (layer,) = layers
    whole = relabelled(layer.voxels, dict.fromkeys(layer.values.values(), 1))
    labelmap = orientedImage(whole, layer.start, layer.affine)
    _useSurfaceNets(node)
    with slicer.util.NodeModify(node):
        if boneId:
            segmentation.RemoveSegment(boneId)
        segmentation.SetSegmentIndex(_addBone(node, labelmap, model=""), 0)
    _showParts(node)


def _useSurfaceNets(node: Any) -> None:
    """They are many times quicker than the default on a whole skeleton."""
    node.GetSegmentation().SetConversionParameter("Conversion method", "1")
    node.GetSegmentation().SetConversionParameter("SurfaceNets smoothing", "1")


def _addBone(node: Any, labelmap: Any, model: str) -> str:
    segment = _addSegment(node, Segment(1), labelmap)
    segment.SetTag(MASKED_TAG, model)
    segment.SetTag(VERSION_TAG, __version__)
    return str(node.GetSegmentation().GetSegmentIdBySegment(segment))


def _addParts(node: Any, mask: BoneMask, affine: Array) -> None:
    parts = [segment for segment in mask.segments if segment.is_named or segment.kind]
    if not parts:
        return
    labels = relabelled(mask.labels.voxels, {part.label: part.label for part in parts})
    spareValues = range(OTHER_BONE_LABEL + 1, 256)
    for value, rib in zip(spareValues, mask.unnumbered_ribs, strict=False):
        labels[tuple(rib.indices.T)] = value
    layer = _cropped(labels, affine)
    spine = spineOf(parts)
    for part in parts:
        segment = _addSegment(node, part, layer)
        if (row := place_in(spine, part)) is not None:
            setRow(segment, row, is_unmatched(spine, part, parts))
    for value, rib in zip(spareValues, mask.unnumbered_ribs, strict=False):
        segment = _addSegment(node, Segment.unnumbered(rib.side), layer, value)
        setRow(segment, spine.index(rib.level))


def _showParts(node: Any) -> None:
    """Lets the parts show through Bone, or in its place where they fill it."""
    display, boneId, parts = node.GetDisplayNode(), boneSegmentId(node), partsOf(node).values()
    if display and Segment.other_bone() in parts:
        # On saving, Slicer goes through the whole scan for each segment outside the first layer.
        segmentation = node.GetSegmentation()
        segmentation.SetSegmentIndex(boneId, segmentation.GetNumberOfSegments() - 1)
        display.SetSegmentVisibility3D(boneId, False)
        display.SetSegmentVisibility2DFill(boneId, False)
    elif display and parts:
        display.SetSegmentOpacity3D(boneId, _GLASSY_OPACITY)


def _cropped(labels: Array, affine: Array) -> Any:
    start, stop = box_of(labels) if labels.any() else (np.zeros(3, int), np.ones(3, int))
    return orientedImage(labels[slices_of(start, stop)], start, affine)


def _addSegment(node: Any, description: Segment, labelmap: Any, value: int = 0) -> Any:
    segment = slicer.vtkSegment()
    segment.SetName(description.name)
    segment.SetColor(*description.colour)
    segment.SetNameAutoGenerated(False)
    segment.SetColorAutoGenerated(False)
    segment.SetLabelValue(value or description.label)
    segment.SetTag(TERMINOLOGY_TAG, description.terminology)
    segment.AddRepresentation(LABELMAP, labelmap)
    segmentation = node.GetSegmentation()
    segmentation.AddSegment(segment, freeId(segmentation, description.plain_name))
    return segment
