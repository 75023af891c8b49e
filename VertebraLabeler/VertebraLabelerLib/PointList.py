"""A draft as a Slicer point list: writing it there, and reading back what the user changed."""

import json
import math
from dataclasses import dataclass
from typing import Any

import numpy as np
import slicer

from vertebra_labeler.constraints import Position, as_position
from vertebra_labeler.corrections import Draft
from vertebra_labeler.evidence import Evidence
from vertebra_labeler.levels import ALL_LEVELS, BLUE, ORANGE, colour_of
from vertebra_labeler.markups import describe
from vertebra_labeler.volume import Array, Volume, swap_lps_ras

from .Geometry import scanOf

_VOLUME_ROLE = "VertebraLabeler.Volume"
_EVIDENCE, _DRAFT, _PLACEMENT = (
    f"VertebraLabeler.{name}" for name in ("Evidence", "Draft", "Placement")
)
_UNMOVED_MM = 0.01  # Above the rounding of a saved scene.


@dataclass(frozen=True)
class _Point:
    index: int
    label: str
    position: Position


class PointList:
    """The node's attributes hold the draft and its evidence, so a saved scene has both."""

    def __init__(self, node: Any):
        self.node = node
        self._storedEvidence: Evidence | None = None

    @classmethod
    def of(cls, volumeNode: Any) -> "PointList | None":
        for node in slicer.util.getNodesByClass("vtkMRMLMarkupsFiducialNode"):
            if node.GetNodeReference(_VOLUME_ROLE) is volumeNode and node.GetAttribute(_DRAFT):
                return cls(node)
        return None

    @classmethod
    def create(cls, volumeNode: Any) -> "PointList":
        name = slicer.mrmlScene.GenerateUniqueName(f"{volumeNode.GetName()} vertebrae")
        node = slicer.mrmlScene.AddNewNodeByClass("vtkMRMLMarkupsFiducialNode", name)
        node.SetNodeReferenceID(_VOLUME_ROLE, volumeNode.GetID())
        node.CreateDefaultDisplayNodes()
        _colourByRegion(node.GetDisplayNode())
        _projectInLongViews(node)
        return cls(node)

    @property
    def volumeNode(self) -> Any:
        return self.node.GetNodeReference(_VOLUME_ROLE)

    def load(self) -> Draft:
        self._storedEvidence = Evidence.from_json(self.node.GetAttribute(_EVIDENCE))
        return Draft.from_json(self.node.GetAttribute(_DRAFT), self._storedEvidence)

    def show(self, draft: Draft) -> None:
        """Keeps the control points that stay, so that a drag or a placement in progress goes on."""
        node = self.node
        with slicer.util.NodeModify(node):
            spare, ids = self._placedPoints(), {}
            for vertebra in draft.labelling.vertebrae:
                same = (
                    key
                    for key, p in spare.items()
                    if math.dist(p.position, vertebra.position) < _UNMOVED_MM
                )
                key = next(same, None)
                index = (
                    spare.pop(key).index
                    if key
                    else node.AddControlPoint(swap_lps_ras(vertebra.position))
                )
                node.SetNthControlPointLabel(index, vertebra.level)
                node.SetNthControlPointDescription(index, describe(vertebra, draft.reviewed))
                node.SetNthControlPointSelected(index, colour_of(vertebra.level) == BLUE)
                ids[vertebra.level] = node.GetNthControlPointID(index)
            for point in reversed(spare.values()):
                node.RemoveNthControlPoint(point.index)
            for place, key in enumerate(ids.values()):
                node.SwapControlPoints(place, node.GetNthControlPointIndexByID(key))
            node.SetAndObserveTransformNodeID(self.volumeNode.GetTransformNodeID())
            node.SetAttribute(_PLACEMENT, json.dumps({"ids": ids, **self._frame()}))
            node.SetAttribute(_DRAFT, draft.to_json())
            if draft.evidence is not self._storedEvidence:
                node.SetAttribute(_EVIDENCE, draft.evidence.to_json())
                self._storedEvidence = draft.evidence

    def volumeMove(self) -> Array | None:
        """How the volume's own coordinates have changed since `show`, as on hardening a transform.

        None if the list and the volume stand as they did, or the volume has other voxels now.
        """
        then, now = json.loads(self.node.GetAttribute(_PLACEMENT)), self._frame()
        together = self.node.GetTransformNodeID() == self.volumeNode.GetTransformNodeID()
        if then["shape"] != now["shape"] or (
            together and np.allclose(then["affine"], now["affine"], atol=1e-3)
        ):
            return None
        return now["affine"] @ np.linalg.inv(then["affine"])

    def withEdits(self, draft: Draft) -> Draft:
        """`draft`, which was shown last, with whatever has been done to the node since."""
        points, ids = self._placedPoints(), json.loads(self.node.GetAttribute(_PLACEMENT))["ids"]
        kept = [
            (mark, points.pop(ids[mark.level])) for mark in draft.marks if ids[mark.level] in points
        ]
        if gone := {mark.level for mark in draft.marks} - {mark.level for mark, _ in kept}:
            draft = draft.without(*gone)

        def levelAt(position: Position) -> str:
            return min(draft.marks, key=lambda mark: math.dist(mark.position, position)).level

        for mark, point in kept:
            if math.dist(mark.position, point.position) > _UNMOVED_MM:
                draft = draft.moved(levelAt(mark.position), point.position)
        for point in points.values():
            draft = draft.added(point.position)
        renamed = [point for mark, point in kept if point.label != mark.level]
        for point in renamed + [point for point in points.values() if point.label in ALL_LEVELS]:
            draft = draft.renamed(levelAt(point.position), point.label)
        return draft

    def worldPositions(self) -> dict[str, Array]:
        """Each level's RAS position in the views."""
        points = self._placedPoints().values()
        return {
            point.label: np.array(self.node.GetNthControlPointPositionWorld(point.index))
            for point in points
        }

    def _frame(self) -> dict[str, Any]:
        scan: Volume = scanOf(self.volumeNode)
        return {"shape": scan.shape.tolist(), "affine": scan.affine.tolist()}

    def _placedPoints(self) -> dict[str, _Point]:
        """By ID, without the preview that follows the cursor during placement."""
        node = self.node
        return {
            node.GetNthControlPointID(index): _Point(
                index,
                node.GetNthControlPointLabel(index),
                as_position(swap_lps_ras(node.GetNthControlPointPosition(index))),
            )
            for index in range(node.GetNumberOfControlPoints())
            if node.GetNthControlPointPositionStatus(index) == node.PositionDefined
        }


def _colourByRegion(display: Any) -> None:
    """A list has two colours: one for its selected points, and one for the rest."""
    display.SetSelectedColor(*np.divide(BLUE, 255))
    display.SetColor(*np.divide(ORANGE, 255))


def _projectInLongViews(node: Any) -> None:
    """A spine curves out of any one slice. In an axial view its projection would be a heap."""
    views = slicer.util.getNodesByClass("vtkMRMLSliceNode")
    views = [view for view in views if view.GetOrientation() in ("Sagittal", "Coronal")]
    if not views:
        return
    display = slicer.mrmlScene.AddNewNodeByClass(node.GetDisplayNode().GetClassName())
    display.CopyContent(node.GetDisplayNode())
    for view in views:
        display.AddViewNodeID(view.GetID())
    display.SetSliceProjection(True)
    display.SetSliceProjectionUseFiducialColor(False)
    display.SetSliceProjectionColor(1, 1, 1)
    node.AddAndObserveDisplayNodeID(display.GetID())
