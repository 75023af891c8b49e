"""A draft as a Slicer point list: writing it there, and reading back what the user changed."""

import json
import math
import re
import zlib
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import slicer

from SpineAndBoneLib.Geometry import moveBetween, moveBy, scanOf
from vertebra_labeler.constraints import Position, as_position
from vertebra_labeler.corrections import Draft
from vertebra_labeler.errors import ConstraintError
from vertebra_labeler.evidence import Evidence
from vertebra_labeler.outputs.markups import describe
from vertebra_labeler.shared.base.levels import ALL_LEVELS, BLUE, colour_of
from vertebra_labeler.shared.base.volume import Array, Move, swap_lps_ras

from .PointDisplay import addDisplays

_VOLUME_ROLE = "VertebraLabeler.Volume"
_EVIDENCE, _DRAFT, _PLACEMENT = (
    f"VertebraLabeler.{name}" for name in ("Evidence", "Draft", "Placement")
)
_OWN_DESCRIPTION = re.compile(r"^(sure|doubtful), \d+%(, reviewed)?[;,]? *")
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
        # A new list becomes the one that the toolbar places into: a lesion would become a vertebra.
        selection = slicer.app.applicationLogic().GetSelectionNode()
        active = selection.GetActivePlaceNodeID(), selection.GetActivePlaceNodeClassName()
        node = slicer.mrmlScene.AddNewNodeByClass("vtkMRMLMarkupsFiducialNode", name)
        selection.SetReferenceActivePlaceNodeClassName(active[1] or node.GetClassName())
        selection.SetReferenceActivePlaceNodeID(active[0])
        node.SetNodeReferenceID(_VOLUME_ROLE, volumeNode.GetID())
        addDisplays(node)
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
            node.SetFixedNumberOfControlPoints(False)
            spare, ids = self._placedPoints(), {}
            stale = {*spare, *self._placement().get("ids", {}).values()}  # Cleared points too.
            for vertebra in draft.labelling.vertebrae:
                same = (
                    key
                    for key, point in spare.items()
                    if math.dist(point.position, vertebra.position) < _UNMOVED_MM
                )
                key = next(same, None)
                index = (
                    spare.pop(key).index
                    if key
                    else node.AddControlPoint(swap_lps_ras(vertebra.position))
                )
                note = _OWN_DESCRIPTION.sub("", node.GetNthControlPointDescription(index))
                node.SetNthControlPointDescription(
                    index, "; ".join(filter(None, [describe(vertebra, draft.reviewed), note]))
                )
                node.SetNthControlPointLabel(index, vertebra.level)
                node.SetNthControlPointSelected(index, colour_of(vertebra.level) == BLUE)
                ids[vertebra.level] = node.GetNthControlPointID(index)
            for key in stale - set(ids.values()):
                if (index := node.GetNthControlPointIndexByID(key)) >= 0:
                    node.RemoveNthControlPoint(index)
            for place, key in enumerate(ids.values()):
                node.SwapControlPoints(place, node.GetNthControlPointIndexByID(key))
            node.SetAndObserveTransformNodeID(self.volumeNode.GetTransformNodeID())
            node.SetAttribute(_PLACEMENT, json.dumps({"ids": ids, **self._frame()}))
            node.SetAttribute(_DRAFT, draft.to_json())
            if draft.evidence is not self._storedEvidence:
                node.SetAttribute(_EVIDENCE, draft.evidence.to_json())
                self._storedEvidence = draft.evidence

    def volumeMove(self) -> Move | None:
        """How the anatomy has moved in the volume's own coordinates since `show`.

        None if the list and the volume still stand as they did.
        """
        then, now = self._placement(), self._frame()
        parents = self.node.GetParentTransformNode(), self.volumeNode.GetParentTransformNode()
        together = parents[0] is parents[1]
        if then["voxels"] != now["voxels"]:
            # Hardening a warp resamples the volume, and leaves the list under the warp.
            return None if together else moveBetween(*parents)
        if together and np.allclose(then["affine"], now["affine"], atol=1e-3):
            return None
        return moveBy(now["affine"] @ np.linalg.inv(then["affine"]))

    def withEdits(self, draft: Draft) -> tuple[Draft, list[ConstraintError]]:
        """`draft` with what was done to the node since it was shown, and what was refused."""
        points, placement = self._placedPoints(), self._placement()
        ids, refusals = placement["ids"], []
        kept = [
            (mark, points.pop(ids[mark.level])) for mark in draft.marks if ids[mark.level] in points
        ]

        def attempt(edit: Callable[..., Draft], *arguments: object) -> None:
            nonlocal draft
            try:
                draft = edit(draft, *arguments)
            except ConstraintError as error:
                refusals.append(error)

        def levelAt(position: Position) -> str:
            near = (m.level for m in draft.marks if math.dist(m.position, position) < _UNMOVED_MM)
            return next(near, "")

        if gone := {mark.level for mark in draft.marks} - {mark.level for mark, _ in kept}:
            attempt(Draft.without, *gone)
        moved = [(m, p) for m, p in kept if math.dist(m.position, p.position) > _UNMOVED_MM]
        # Hardening the list's transform moves every point, and is no edit.
        hardened = (
            placement["transformed"]
            and not self.node.GetParentTransformNode()
            and len(moved) == len(kept)
        )
        for mark, point in [] if hardened and self.volumeMove() else moved:
            attempt(Draft.moved, levelAt(mark.position), point.position)
        for point in points.values():
            attempt(Draft.added, point.position)
        renamed = [point for mark, point in kept if point.label != mark.level]
        for point in renamed + [point for point in points.values() if point.label in ALL_LEVELS]:
            if level := levelAt(point.position):
                attempt(Draft.renamed, level, point.label)
        return draft, refusals

    def worldPositions(self) -> dict[str, Array]:
        """Each level's RAS position in the views."""
        points = self._placedPoints().values()
        return {
            point.label: np.array(self.node.GetNthControlPointPositionWorld(point.index))
            for point in points
        }

    def _placement(self) -> dict[str, Any]:
        return json.loads(self.node.GetAttribute(_PLACEMENT) or "{}")

    def _frame(self) -> dict[str, Any]:
        scan = scanOf(self.volumeNode)
        return {
            "voxels": [*scan.voxels.shape, zlib.crc32(scan.voxels[::7, ::17, ::17].tobytes())],
            "affine": scan.affine.tolist(),
            "transformed": self.volumeNode.GetParentTransformNode() is not None,
        }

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
