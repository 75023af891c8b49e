"""A draft as a Slicer point list: writing it there, and reading back what the user changed."""

import json
import re
import zlib
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import slicer

from SpineAndBoneLib.Geometry import moveBy, movedBetween, scanOf
from SpineAndBoneLib.Nodes import addResultNode
from vertebra_labeler.constraints import Position, as_position
from vertebra_labeler.corrections import Draft, Mark
from vertebra_labeler.errors import ConstraintError
from vertebra_labeler.evidence import Evidence
from vertebra_labeler.labelling import Vertebra
from vertebra_labeler.outputs.markups import describe
from vertebra_labeler.shared.base.levels import ALL_LEVELS, BLUE, colour_of, counts_of, level_names
from vertebra_labeler.shared.base.volume import Array, Move, swap_lps_ras

from .Notes import Notes, samePlace
from .PointDisplay import addDisplays

_VOLUME_ROLE = "VertebraLabeler.Volume"
_EVIDENCE = "VertebraLabeler.Evidence"
_DRAFT = "VertebraLabeler.Draft"
# Each level's control point, the levels that were counted without one, and how the volume stood.
_PLACEMENT = "VertebraLabeler.Placement"
_HIDDEN_NOTES = "VertebraLabeler.HiddenNotes"  # Of the points that are pushed past C1 or S2.
_OWN_DESCRIPTION = re.compile(r"^(sure|doubtful), \d+%(, reviewed)?(, partial)?[;,]? *")


@dataclass(frozen=True)
class _Point:
    index: int
    label: str
    position: Position


class PointList:
    """A markups node whose attributes hold a draft and its evidence, so that a scene saves both."""

    def __init__(self, node: Any):
        self.node = node
        self.notes = Notes()
        self._storedEvidence: Evidence | None = None
        self._storedTexts = self._texts()

    @classmethod
    def of(cls, volumeNode: Any) -> "PointList | None":
        """The volume's list, if it has been labelled."""
        for node in slicer.util.getNodesByClass("vtkMRMLMarkupsFiducialNode"):
            if node.GetNodeReference(_VOLUME_ROLE) is volumeNode and node.GetAttribute(_DRAFT):
                return cls(node)
        return None

    @classmethod
    def create(cls, volumeNode: Any) -> "PointList":
        # A new list becomes the one that the toolbar places into: a lesion would become a vertebra.
        selection = slicer.app.applicationLogic().GetSelectionNode()
        activeId = selection.GetActivePlaceNodeID()
        activeClass = selection.GetActivePlaceNodeClassName()
        name = f"{volumeNode.GetName()} vertebrae"
        node = addResultNode("vtkMRMLMarkupsFiducialNode", name, volumeNode)
        selection.SetReferenceActivePlaceNodeClassName(activeClass or node.GetClassName())
        selection.SetReferenceActivePlaceNodeID(activeId)
        node.SetNodeReferenceID(_VOLUME_ROLE, volumeNode.GetID())
        addDisplays(node)
        return cls(node)

    @property
    def volumeNode(self) -> Any:
        return self.node.GetNodeReference(_VOLUME_ROLE)

    @property
    def revision(self) -> str:
        """A text that changes with every correction and new labelling. Empty for any other list."""
        return "".join(self.node.GetAttribute(name) or "" for name in (_DRAFT, _EVIDENCE))

    def spine(self) -> tuple[str, ...]:
        """All the levels that the draft implies, in view or not, from the head down."""
        stored = json.loads(self.node.GetAttribute(_DRAFT))
        levels = [mark["level"] for mark in stored["marks"]] + self._placement().get("unseen", [])
        thoracic, lumbar = counts_of(levels)
        return level_names(stored["thoracic"] or thoracic, stored["lumbar"] or lumbar)

    @property
    def isRewritten(self) -> bool:
        """Whether another PointList, such as a script's, has shown a draft in the node since."""
        return self._texts() != self._storedTexts

    def load(self) -> Draft:
        self._storedTexts = self._texts()
        hidden = json.loads(self.node.GetAttribute(_HIDDEN_NOTES) or "[]")
        self.notes = Notes((as_position(place), note) for place, note in hidden)
        self._storedEvidence = Evidence.from_json(self.node.GetAttribute(_EVIDENCE))
        return Draft.from_json(self.node.GetAttribute(_DRAFT), self._storedEvidence)

    def show(self, draft: Draft) -> None:
        """Makes the node's points those of the draft, from the head down."""
        node = self.node
        with slicer.util.NodeModify(node):
            node.SetFixedNumberOfControlPoints(False)
            # Points that stay are kept, so that a drag or a placement in progress goes on.
            spare = self._placedPoints()
            earlier = {*spare, *self._placement().get("ids", {}).values()}  # Cleared points too.
            ids = {}
            for vertebra in draft.labelling.vertebrae:
                index = self._pointAt(vertebra.position, spare)
                self._describe(index, vertebra, draft.reviewed)
                ids[vertebra.level] = node.GetNthControlPointID(index)
            for pointId in earlier - set(ids.values()):
                if (index := node.GetNthControlPointIndexByID(pointId)) >= 0:
                    node.RemoveNthControlPoint(index)
            for rank, pointId in enumerate(ids.values()):
                node.SwapControlPoints(rank, node.GetNthControlPointIndexByID(pointId))
            node.SetAndObserveTransformNodeID(self.volumeNode.GetTransformNodeID())
            self._store(draft, ids)

    def rememberNotes(self, shown: Draft) -> None:
        """Copies the notes that the points have now into `notes`."""
        ids = self._placement()["ids"]
        for mark in shown.marks:
            if (index := self.node.GetNthControlPointIndexByID(ids[mark.level])) >= 0:
                self.notes.put(mark.position, self._noteOf(index))

    def volumeMove(self) -> Move | None:
        """How the anatomy has moved in the volume's own coordinates since `show`.

        None if the list and the volume still stand as they did.
        """
        then, now = self._placement(), self._frame()
        parents = self.node.GetParentTransformNode(), self.volumeNode.GetParentTransformNode()
        together = parents[0] is parents[1]
        if then["voxels"] != now["voxels"]:
            if together:
                return None
            # Hardening a warp resamples the volume, and leaves the list under the warp.
            return lambda points: swap_lps_ras(movedBetween(*parents, swap_lps_ras(points)))
        if together and np.allclose(then["affine"], now["affine"], atol=1e-3):
            return None
        return moveBy(now["affine"] @ np.linalg.inv(then["affine"]))

    def withEdits(self, draft: Draft) -> tuple[Draft, list[ConstraintError]]:
        """`draft` with what was done to the node since it was shown, and what was refused."""
        added = self._placedPoints()
        ids = self._placement()["ids"]
        kept = {
            mark: added.pop(ids[mark.level]) for mark in draft.marks if ids[mark.level] in added
        }
        refusals = []

        def attempt(edit: Callable[..., Draft], *arguments: object) -> None:
            nonlocal draft
            try:
                draft = edit(draft, *arguments)
            except ConstraintError as error:
                refusals.append(error)

        def levelAt(position: Position) -> str:
            return next((m.level for m in draft.marks if samePlace(m.position, position)), "")

        if deleted := [mark.level for mark in draft.marks if mark not in kept]:
            attempt(Draft.without, *deleted)
        for mark in self._dragged(kept):
            attempt(Draft.moved, levelAt(mark.position), kept[mark].position)
        for point in added.values():
            attempt(Draft.added, point.position)
        named = [point for mark, point in kept.items() if point.label != mark.level]
        named += [point for point in added.values() if point.label in ALL_LEVELS]
        for point in named:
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

    def ownPositions(self) -> dict[str, Array]:
        """Each level's LPS position in the volume, even part-way through a drag."""
        return {point.label: np.array(point.position) for point in self._placedPoints().values()}

    def startPlacing(self) -> None:
        """Makes the next click in a view add a point to the list."""
        markups = slicer.modules.markups.logic()
        markups.SetActiveList(self.node)
        markups.StartPlaceMode(False)

    def stopPlacing(self) -> bool:
        """Gives the mouse its usual job back. Returns whether it was about to add to this list."""
        mouse = slicer.app.applicationLogic().GetInteractionNode()
        isActive = slicer.modules.markups.logic().GetActiveListID() == self.node.GetID()
        wasPlacing = mouse.GetCurrentInteractionMode() == mouse.Place
        mouse.SwitchToViewTransformMode()
        return bool(isActive and wasPlacing)

    def isLocked(self, level: str) -> bool:
        node = self.node
        return bool(node.GetLocked() or node.GetNthControlPointLocked(self.indexOf(level)))

    def indexOf(self, level: str) -> int:
        """The index of a level's control point, or -1 if it has none."""
        return int(self.node.GetControlPointIndexByLabel(level))

    def _dragged(self, kept: dict[Mark, _Point]) -> list[Mark]:
        """The marks whose points the user has moved."""
        moved = [mark for mark in kept if not samePlace(mark.position, kept[mark].position)]
        # Hardening the list's transform moves every point, and is no edit.
        lostTransform = self._placement()["transformed"] and not self.node.GetParentTransformNode()
        hardened = lostTransform and len(moved) == len(kept) and self.volumeMove()
        return [] if hardened else moved

    def _pointAt(self, position: Position, spare: dict[str, _Point]) -> int:
        """The index of the point that it takes out of `spare`, or else of a new one."""
        for pointId, point in spare.items():
            if samePlace(point.position, position):
                return spare.pop(pointId).index
        return int(self.node.AddControlPoint(swap_lps_ras(position)))

    def _describe(self, index: int, vertebra: Vertebra, reviewed: bool) -> None:
        description = describe(vertebra, reviewed)
        if note := self._noteOf(index) or self.notes.at(vertebra.position):
            description += f"; {note}"
        self.node.SetNthControlPointDescription(index, description)
        self.node.SetNthControlPointLabel(index, vertebra.level)
        self.node.SetNthControlPointSelected(index, colour_of(vertebra.level) == BLUE)

    def _noteOf(self, index: int) -> str:
        """What the user has written in a point's description."""
        return _OWN_DESCRIPTION.sub("", self.node.GetNthControlPointDescription(index))

    def _store(self, draft: Draft, ids: dict[str, str]) -> None:
        hidden = [(place, note) for place in draft.nameless if (note := self.notes.at(place))]
        self.node.SetAttribute(_HIDDEN_NOTES, json.dumps(hidden))
        placement = {"ids": ids, "unseen": draft.labelling.unseen, **self._frame()}
        self.node.SetAttribute(_PLACEMENT, json.dumps(placement))
        self.node.SetAttribute(_DRAFT, draft.to_json())
        if draft.evidence is not self._storedEvidence:
            self.node.SetAttribute(_EVIDENCE, draft.evidence.to_json())
            self._storedEvidence = draft.evidence
        self._storedTexts = self._texts()

    def _texts(self) -> list[str | None]:
        return [self.node.GetAttribute(name) for name in (_DRAFT, _PLACEMENT, _EVIDENCE)]

    def _placement(self) -> dict[str, Any]:
        return json.loads(self.node.GetAttribute(_PLACEMENT) or "{}")

    def _frame(self) -> dict[str, Any]:
        """How the volume stands now: a checksum of some of its voxels, and its geometry."""
        scan = scanOf(self.volumeNode)
        return {
            "voxels": [*scan.voxels.shape, zlib.crc32(scan.voxels[::7, ::17, ::17].tobytes())],
            "affine": scan.affine.tolist(),
            "transformed": self.volumeNode.GetParentTransformNode() is not None,
        }

    def _placedPoints(self) -> dict[str, _Point]:
        """The points by ID, without the preview that follows the cursor during placement."""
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
