"""Giving a segmentation's vertebrae and ribs the names that a point list's count implies."""

import itertools
from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import slicer

from bone_masking.bone_mask import Segment
from bone_masking.bone_names import RIB, SACRUM_LEVEL, UNNUMBERED_RIB, UNNUMBERED_VERTEBRA
from bone_masking.renumbering import Count, is_unmatched, place_in
from BoneMaskingLib.Registration import ROW_TAG
from vertebra_labeler.shared.base.levels import counts_of, level_names
from vertebra_labeler.shared.base.volume import transform
from VertebraLabelerLib.PointList import PointList

from .Centres import Centre, centresOf
from .Events import unheard
from .Layers import layersOf
from .OwnVolume import onMask
from .Segments import TERMINOLOGY_TAG, partNamed, partsOf, tagOf

# The name that the count last gave. A name that the user types stays until the count gives another.
_COUNTED_TAG = "SpineAndBone.CountedName"
_UNMATCHED_TAG = "SpineAndBone.Unmatched"  # As `is_unmatched` has it, when the row is set.
_SACRUM_ID = Segment.vertebra(SACRUM_LEVEL, sure=True).plain_name
# A centre lies in the vertebra that has most of these millimetres around it, whatever hole it hits.
_AROUND_CENTRE = np.array(list(itertools.product((-3, 0, 3), repeat=3)))


def setRow(segment: Any, row: int, isUnmatched: bool = False) -> None:
    segment.SetTag(_UNMATCHED_TAG, "yes" if isUnmatched else "no")
    segment.SetTag(ROW_TAG, str(row))
    segment.SetTag(_COUNTED_TAG, segment.GetName())


def countedNames(segmentation: Any) -> list[str]:
    """The name that the count last gave each segment. The editor's undo brings old ones back."""
    return [
        tagOf(segmentation.GetSegment(key), _COUNTED_TAG) for key in segmentation.GetSegmentIDs()
    ]


def countOf(node: Any, points: PointList) -> Count | None:
    """A list's labels as they fall on a segmentation. None if no point lies in any vertebra."""
    parts = _countedParts(node)
    rows = _rows(node.GetSegmentation(), parts)
    vertebrae = {key: row for key, row in rows.items() if not parts[key].side}
    centres = centresOf(points.node)
    if not (centresIn := _centresIn(node, vertebrae, points.node, centres)):
        return None
    return Count(points.spine(), {each.level: each.sure for each in centres}, centresIn)


def renumber(node: Any, count: Count) -> None:
    """Renames, recodes and recolours the vertebrae and ribs. No voxel changes."""
    segmentation, parts = node.GetSegmentation(), _countedParts(node)
    rows, spine = _rows(segmentation, parts), spineOf(parts.values())
    # In a file, an S1 that was renamed into the sacrum has such an ID too.
    sacra = [key for key in rows if key.startswith(_SACRUM_ID)]
    sacrumId = max(sacra, key=lambda key: rows[key], default="")
    renamed = False
    # The editor would take this for an edit, and its undo could then never get past it.
    with unheard(segmentation, slicer.vtkSegmentation.SegmentModified):
        for key, row in rows.items():
            segment, side = segmentation.GetSegment(key), parts[key].side
            if not _lastCounted(segment, parts[key]):
                setRow(segment, row, is_unmatched(spine, parts[key], parts.values()))
            counted = count.rib(row, side) if side else count.vertebra(row, key == sacrumId)
            if counted.number and tagOf(segment, _UNMATCHED_TAG) == "yes":
                counted = replace(counted, sure=False)
            renamed |= _rename(segment, parts[key], counted)
    if renamed:
        node.StorableModified()
        node.InvokeCustomModifiedEvent(slicer.vtkSegmentation.SegmentModified)


def spineOf(parts: Iterable[Segment]) -> tuple[str, ...]:
    """All the levels of the spine that has these vertebrae."""
    return level_names(*counts_of([part.level for part in parts if part.level]))


def _countedParts(node: Any) -> dict[str, Segment]:
    """The vertebrae and the ribs, by ID."""
    kinds = RIB, UNNUMBERED_RIB, UNNUMBERED_VERTEBRA
    return {key: part for key, part in partsOf(node).items() if part.level or part.kind in kinds}


def _lastCounted(segment: Any, part: Segment) -> Segment | None:
    """What the count last called a segment. None if nothing, or for a rib renumbered since."""
    counted = partNamed(tagOf(segment, _COUNTED_TAG))
    return None if counted and part.number and part.number != counted.number else counted


def _rows(segmentation: Any, parts: Mapping[str, Segment]) -> dict[str, int]:
    """Each part's row. One that has none, or a rib that the user renumbered, goes by its name."""
    spine = spineOf(parts.values())
    places = {key: place_in(spine, part) for key, part in parts.items()}
    rows = {}
    offsets: dict[int, int] = {}  # From a place in the spine as it is named now, to its row.
    for key, part in parts.items():
        segment = segmentation.GetSegment(key)
        if counted := _lastCounted(segment, part):
            rows[key] = int(tagOf(segment, ROW_TAG))
            if (place := place_in(spine, counted)) is not None:
                offsets.setdefault(place, rows[key] - place)
    for key, place in places.items():
        if key not in rows and place is not None:
            nearest = min(offsets, key=lambda known: abs(known - place), default=None)
            rows[key] = place + (0 if nearest is None else offsets[nearest])
    return rows


def _centresIn(
    node: Any, rows: Mapping[str, int], pointsNode: Any, centres: list[Centre]
) -> dict[int, list[str]]:
    """For each row whose vertebra holds any centre, their levels from the head down."""
    if not centres or not rows:
        return {}
    inList = np.array([centre.position for centre in centres])
    positions = onMask(node, inList, pointsNode.GetParentTransformNode())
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
