"""Giving a segmentation's vertebrae and ribs the names that a point list's count implies."""

import itertools
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import slicer

from bone_masking.bone_mask import Segment
from bone_masking.bone_names import RIB, SACRUM_LEVEL, UNNUMBERED_RIB, UNNUMBERED_VERTEBRA
from bone_masking.renumbering import Count, place_in
from SpineAndBoneLib.Geometry import movedBetween
from vertebra_labeler.shared.base.levels import counts_of, level_names
from vertebra_labeler.shared.base.volume import transform
from VertebraLabelerLib.PointList import PointList

from .Centres import Centre, centresOf
from .Events import unheard
from .Layers import layersOf
from .Segments import TERMINOLOGY_TAG, partNamed, partsOf, tagOf

_ROW_TAG = "SpineAndBone.Row"  # As in `bone_masking.renumbering`.
# The name that the count last gave. A name that the user types stays until the count gives another.
_COUNTED_TAG = "SpineAndBone.CountedName"
_SACRUM_ID = Segment.vertebra(SACRUM_LEVEL, sure=True).plain_name
# A centre lies in the vertebra that has most of these millimetres around it, whatever hole it hits.
_AROUND_CENTRE = np.array(list(itertools.product((-3, 0, 3), repeat=3)))


def setRow(segment: Any, row: int) -> None:
    segment.SetTag(_ROW_TAG, str(row))
    segment.SetTag(_COUNTED_TAG, segment.GetName())


def countedNames(segmentation: Any) -> list[str]:
    """The name that the count last gave each segment. The editor's undo brings old ones back."""
    return [
        tagOf(segmentation.GetSegment(key), _COUNTED_TAG) for key in segmentation.GetSegmentIDs()
    ]


def renumber(node: Any, points: PointList) -> None:
    """Renames, recodes and recolours the vertebrae and ribs. No voxel changes."""
    segmentation = node.GetSegmentation()
    parts = {key: part for key, part in partsOf(node).items() if _isCounted(part)}
    centres = centresOf(points.node)
    # The editor would take this for an edit, and its undo could then never get past it.
    with unheard(segmentation, slicer.vtkSegmentation.SegmentModified):
        rows = _rows(segmentation, parts)
        vertebrae = {key: row for key, row in rows.items() if not parts[key].side}
        centresIn = _centresIn(node, vertebrae, points.node, centres)
        if not centresIn:
            return
        count = Count(points.spine(), {each.level: each.sure for each in centres}, centresIn)
        renamed = False
        for key, row in rows.items():
            side = parts[key].side
            counted = count.rib(row, side) if side else count.vertebra(row, key == _SACRUM_ID)
            renamed |= _rename(segmentation.GetSegment(key), parts[key], counted)
    if renamed:
        node.StorableModified()
        node.InvokeCustomModifiedEvent(slicer.vtkSegmentation.SegmentModified)


def spineOf(parts: Iterable[Segment]) -> tuple[str, ...]:
    """All the levels of the spine that has these vertebrae."""
    return level_names(*counts_of([part.level for part in parts if part.level]))


def _isCounted(part: Segment) -> bool:
    return bool(part.level) or part.kind in (RIB, UNNUMBERED_RIB, UNNUMBERED_VERTEBRA)


def _rows(segmentation: Any, parts: Mapping[str, Segment]) -> dict[str, int]:
    """Each part's row. One that has none, or a rib that the user renumbered, goes by its name."""
    spine = spineOf(parts.values())
    places = {key: place_in(spine, part) for key, part in parts.items()}
    rows = {}
    offsets: dict[int, int] = {}  # From a place in the spine as it is named now, to its row.
    for key, part in parts.items():
        segment = segmentation.GetSegment(key)
        if counted := partNamed(tagOf(segment, _COUNTED_TAG)):
            if part.number and part.number != counted.number:
                continue
            rows[key] = int(tagOf(segment, _ROW_TAG))
            if (place := place_in(spine, counted)) is not None:
                offsets.setdefault(place, rows[key] - place)
    for key, place in places.items():
        if key not in rows and place is not None:
            nearest = min(offsets, key=lambda known: abs(known - place), default=None)
            rows[key] = place + (0 if nearest is None else offsets[nearest])
            setRow(segmentation.GetSegment(key), rows[key])
    return rows


def _centresIn(
    node: Any, rows: Mapping[str, int], pointsNode: Any, centres: list[Centre]
) -> dict[int, list[str]]:
    """For each row whose vertebra holds any centre, their levels from the head down."""
    if not centres or not rows:
        return {}
    parents = pointsNode.GetParentTransformNode(), node.GetParentTransformNode()
    positions = movedBetween(*parents, np.array([centre.position for centre in centres]))
    samples = (positions[:, None] + _AROUND_CENTRE).reshape(-1, 3)
    codes = {key: code for code, key in enumerate(rows, 1)}
    found = np.zeros(len(samples), int)
    for layer in layersOf(node.GetSegmentation(), rows):
        indices = np.rint(transform(np.linalg.inv(layer.affine), samples)).astype(int)
        found = np.maximum(found, layer.codesAt(indices, codes))
    rowOfCode = {codes[key]: row for key, row in rows.items()}
    centresIn: dict[int, list[str]] = {}
    for centre, around in zip(centres, found.reshape(len(centres), -1), strict=True):
        if around.any():
            code = int(np.bincount(around[around > 0]).argmax())
            centresIn.setdefault(rowOfCode[code], []).append(centre.level)
    return centresIn


def _rename(segment: Any, present: Segment, counted: Segment) -> bool:
    """Gives a segment its counted name, unless it has had that already. Returns whether it did."""
    if tagOf(segment, _COUNTED_TAG) == counted.name:
        return False
    segment.SetName(counted.name)
    segment.SetTag(_COUNTED_TAG, counted.name)
    segment.SetTag(TERMINOLOGY_TAG, counted.terminology)
    if np.allclose(segment.GetColor(), present.colour, atol=1 / 255):  # Or the user chose it.
        segment.SetColor(*counted.colour)
    return True
