"""The surfaces that show a segmentation in 3D."""

from collections.abc import Collection
from typing import Any

import numpy as np
import slicer
from scipy import ndimage

from .Events import unheard
from .Images import orientedImage
from .Layers import layersOf
from .Segments import LABELMAP

SURFACE = "Closed surface"


def showSurfaces(segmentationNode: Any) -> None:
    """Does what the node's `CreateClosedSurfaceRepresentation` does, but quickly for many bones."""
    segmentation = segmentationNode.GetSegmentation()
    if not segmentation.ContainsRepresentation(SURFACE):
        _build(segmentation, segmentation.GetSegmentIDs())
        segmentation.InvokeEvent(slicer.vtkSegmentation.ContainedRepresentationNamesModified)
        segmentation.InvokeEvent(slicer.vtkSegmentation.RepresentationModified)
    segmentationNode.CreateClosedSurfaceRepresentation()


def rebuildSurfaces(segmentation: Any, segmentIds: Collection[str]) -> None:
    """Brings these segments' surfaces up to date, if there are surfaces."""
    if segmentation.ContainsRepresentation(SURFACE):
        _build(segmentation, segmentIds)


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
