"""Writing a segmentation as a .seg.nrrd, with each bone's fixed number."""

import itertools
from pathlib import Path
from typing import Any

import slicer
from slicer.i18n import tr as _

from bone_masking.bone_mask import relabelled
from bone_masking.bone_names import OTHER_BONE_LABEL
from vertebra_labeler.errors import UserError
from vertebra_labeler.shared.base.files import replacing

from .Images import orientedImage
from .Keepers import settle
from .Layers import layersOf
from .Segments import LABELMAP, TERMINOLOGY_TAG, freeId, partsOf


def writeSegmentation(segmentationNode: Any, path: Path) -> None:
    """Writes every segment."""
    if not segmentationNode.GetSegmentation().GetNumberOfSegments():
        raise UserError(_("There is no segment yet. Click Mask bones first."))
    settle(segmentationNode)
    with replacing(path) as scratch:
        storage = slicer.vtkMRMLSegmentationStorageNode()
        storage.SetFileName(str(scratch))
        if not storage.WriteData(_numberedByName(segmentationNode)):
            raise UserError(_("Could not write {path}.").format(path=path))


def _numberedByName(node: Any) -> Any:
    """A copy in which each part has the ID, the code and the number of its present name.

    The parts come first, as Slicer's writer keeps the numbers of the first layer alone.
    """
    source, parts = node.GetSegmentation(), partsOf(node)
    if not parts or source.GetSourceRepresentationName() != LABELMAP:
        return node
    copy = slicer.vtkMRMLSegmentationNode()
    segmentation = copy.GetSegmentation()
    segmentation.CopyConversionParameters(source)
    labels = {}
    # One on a layer of its own comes later, so that Slicer has the fewest to move.
    layers = sorted(layersOf(source, parts), key=lambda layer: -len(layer.values))
    partIds = [key for layer in layers for key in layer.values]
    for key in (*partIds, *(key for key in source.GetSegmentIDs() if key not in parts)):
        segment = slicer.vtkSegment()
        segment.DeepCopyMetadata(source.GetSegment(key))
        segment.AddRepresentation(LABELMAP, source.GetSegment(key).GetRepresentation(LABELMAP))
        newId = freeId(segmentation, parts[key].plain_name if key in parts else key)
        segmentation.AddSegment(segment, newId)
        if key in parts:
            segment.SetTag(TERMINOLOGY_TAG, parts[key].terminology)
            labels[newId] = parts[key].label
    segmentation.CollapseBinaryLabelmaps(False)
    _renumberFirstLayer(segmentation, labels)
    return copy


def _renumberFirstLayer(segmentation: Any, labels: dict[str, int]) -> None:
    """A segment that has no number, or whose number is taken, gets one above that of other bone."""
    layer = layersOf(segmentation, segmentation.GetSegmentIDs())[0]
    spare = itertools.count(OTHER_BONE_LABEL + 1)
    newValues: dict[int, int] = {}
    for key, value in layer.values.items():
        isFree = key in labels and labels[key] not in newValues.values()
        newValues[value] = labels[key] if isFree else next(spare)
    if max(newValues.values()) > 255:
        return  # So many segments do not fit into bytes, and keep Slicer's numbers.
    labelmap = orientedImage(relabelled(layer.voxels, newValues), layer.start, layer.affine)
    for key, value in layer.values.items():
        segmentation.GetSegment(key).AddRepresentation(LABELMAP, labelmap)
        segmentation.GetSegment(key).SetLabelValue(newValues[value])
