"""Writing a segmentation as a .seg.nrrd, with each bone's fixed number."""

import itertools
import re
from pathlib import Path
from typing import Any

import numpy as np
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

_SEGMENT_FIELD = re.compile(rb"Segment(\d+)_(\w+):=(.*)", re.DOTALL)


def writeSegmentation(segmentationNode: Any, path: Path) -> None:
    """Writes every segment."""
    segmentation = segmentationNode.GetSegmentation()
    if not segmentation.GetNumberOfSegments():
        raise UserError(_("There is no segment yet. Click Mask bones first."))
    settle(segmentationNode)
    with replacing(path) as scratch:
        try:
            if partsOf(segmentationNode) and segmentation.GetSourceRepresentationName() == LABELMAP:
                scratch.write_bytes(_quickly(_numberedByName(segmentationNode), scratch))
            else:
                _write(segmentationNode, scratch)
        except OSError as error:
            raise UserError(_("Could not write {path}.").format(path=path)) from error


def _write(node: Any, path: Path) -> None:
    storage = slicer.vtkMRMLSegmentationStorageNode()
    storage.SetFileName(str(path))
    if not storage.WriteData(node):
        raise OSError


def _quickly(segmentation: Any, scratch: Path) -> bytes:
    """The file that Slicer would write, which goes through the whole scan for each segment.

    Here it writes the voxels with one segment standing for all of the first layer. Then it writes
    that layer's segments with a single voxel, for their fields in the header.
    """

    def written(segmentIds: list[str], labelmap: Any = None) -> tuple[list[bytes], bytes]:
        node = slicer.vtkMRMLSegmentationNode()
        if labelmap is None:
            node.GetSegmentation().CopyConversionParameters(segmentation)
        for key in segmentIds:
            node.GetSegmentation().AddSegment(_copyOf(segmentation.GetSegment(key), labelmap), key)
        _write(node, scratch)
        header, _blank, data = scratch.read_bytes().partition(b"\n\n")
        return header.split(b"\n"), data

    first = list(layersOf(segmentation, segmentation.GetSegmentIDs())[0].values)
    others = [key for key in segmentation.GetSegmentIDs() if key not in first]
    lines, data = written([first[0], *others])
    firstLines, _voxel = written(
        first, orientedImage(np.ones((1, 1, 1)), np.zeros(3, int), np.eye(4))
    )

    header = [line for line in lines if not _SEGMENT_FIELD.match(line)]
    fields = {(int(f[1]), f[2]): f[3] for f in map(_SEGMENT_FIELD.match, lines) if f}
    for field in filter(None, map(_SEGMENT_FIELD.match, firstLines)):
        value = fields[0, b"Extent"] if field[2] == b"Extent" else field[3]
        header.append(b"Segment%b_%b:=%b" % (field[1], field[2], value))
    for (number, name), value in fields.items():
        if number:
            header.append(b"Segment%d_%b:=%b" % (number + len(first) - 1, name, value))
    return b"\n".join([*header, b"", data])


def _copyOf(segment: Any, labelmap: Any = None) -> Any:
    """A segment like this one, which shares its labelmap or has another."""
    copy = slicer.vtkSegment()
    copy.DeepCopyMetadata(segment)
    copy.AddRepresentation(LABELMAP, labelmap or segment.GetRepresentation(LABELMAP))
    return copy


def _numberedByName(node: Any) -> Any:
    """A copy of its segmentation, where each part has the ID, code and number of its present name.

    The parts come first, as Slicer's writer keeps the numbers of the first layer alone.
    """
    source, parts = node.GetSegmentation(), partsOf(node)
    segmentation = slicer.vtkSegmentation()
    segmentation.CopyConversionParameters(source)
    labels = {}
    # One on a layer of its own comes later, so that Slicer has the fewest to move.
    layers = sorted(layersOf(source, parts), key=lambda layer: -len(layer.values))
    partIds = [key for layer in layers for key in layer.values]
    for key in (*partIds, *(key for key in source.GetSegmentIDs() if key not in parts)):
        segment = _copyOf(source.GetSegment(key))
        newId = freeId(segmentation, parts[key].plain_name if key in parts else key)
        segmentation.AddSegment(segment, newId)
        if key in parts:
            segment.SetTag(TERMINOLOGY_TAG, parts[key].terminology)
            labels[newId] = parts[key].label
    segmentation.CollapseBinaryLabelmaps(False)
    _renumberFirstLayer(segmentation, labels)
    return segmentation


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
