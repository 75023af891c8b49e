"""The surfaces that show a segmentation in 3D."""

from collections.abc import Collection
from typing import Any

import numpy as np
import slicer
from scipy import ndimage

from .Events import unheard
from .Images import orientedImage
from .Layers import layersOf
from .Segments import LABELMAP, boneSegmentId

SURFACE = "Closed surface"


def showSurfaces(segmentationNode: Any) -> None:
    """Does what the node's `CreateClosedSurfaceRepresentation` does, but quickly for many bones."""
    segmentation = segmentationNode.GetSegmentation()
    if not segmentation.ContainsRepresentation(SURFACE):
        _build(segmentation, segmentation.GetSegmentIDs())
        segmentation.InvokeEvent(slicer.vtkSegmentation.ContainedRepresentationNamesModified)
        segmentation.InvokeEvent(slicer.vtkSegmentation.RepresentationModified)
    segmentationNode.CreateClosedSurfaceRepresentation()


class SurfaceUpdater:
    """Rebuilds the surfaces of the segments that have changed, if a segmentation has surfaces.

    Bone's takes too long for each stroke, so it waits for `catchUp`. The parts show the change.
    """

    def __init__(self, node: Any):
        self._node = node
        self._isBoneWaiting = False
        self._hasBoneEverWaited = False

    def update(self, segmentIds: set[str]) -> None:
        """The caller announces the change."""
        segmentation, boneId = self._node.GetSegmentation(), boneSegmentId(self._node)
        if not segmentation.ContainsRepresentation(SURFACE):
            return
        if boneId in segmentIds:
            self._isBoneWaiting = self._hasBoneEverWaited = True
        if partIds := segmentIds - {boneId}:
            _build(segmentation, partIds)

    def afterUndo(self) -> None:
        """The editor may have brought back a surface from while it was waiting."""
        self._isBoneWaiting = self._hasBoneEverWaited

    def catchUp(self) -> None:
        segmentation, boneId = self._node.GetSegmentation(), boneSegmentId(self._node)
        if self._isBoneWaiting and boneId and segmentation.ContainsRepresentation(SURFACE):
            _build(segmentation, [boneId])
            segmentation.InvokeEvent(slicer.vtkSegmentation.RepresentationModified)
        self._isBoneWaiting = False


def _build(segmentation: Any, segmentIds: Collection[str]) -> None:
    """Slicer would go through a whole layer for each segment in it, so it gets each one's box."""
    boxes = slicer.vtkSegmentation()
    boxes.CopyConversionParameters(segmentation)
    for layer in layersOf(segmentation, segmentIds):
        found = ndimage.find_objects(layer.voxels) if layer.voxels.size else []
        for segmentId, value in layer.values.items():
            voxels, start = np.zeros((1, 1, 1), bool), layer.start
            if value <= len(found) and (box := found[value - 1]):
                voxels, start = layer.voxels[box] == value, start + [each.start for each in box]
            segment = slicer.vtkSegment()
            segment.AddRepresentation(LABELMAP, orientedImage(voxels, start, layer.affine))
            boxes.AddSegment(segment, segmentId)
    boxes.CreateRepresentation(SURFACE)
    # The views would otherwise build the missing surfaces as soon as they heard of the first.
    with unheard(segmentation, slicer.vtkSegmentation.SegmentModified):
        for segmentId in boxes.GetSegmentIDs():
            surface = boxes.GetSegment(segmentId).GetRepresentation(SURFACE)
            segmentation.GetSegment(segmentId).AddRepresentation(SURFACE, surface)
