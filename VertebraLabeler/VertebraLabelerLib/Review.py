"""The labels of one volume while they are corrected, with undo and redo."""

from collections.abc import Callable

import slicer
import vtk

from SpineAndBoneLib.Geometry import scanOf
from vertebra_labeler.corrections import Draft
from vertebra_labeler.evidence import Evidence
from vertebra_labeler.measuring.measurements import Measurements, assess
from vertebra_labeler.outputs.straight_views import StraightViews
from vertebra_labeler.shared.base.volume import Move

from .MeasuredBodies import MeasuredBodies
from .PointDisplay import updateProjection
from .PointList import PointList


class Review(slicer.util.VTKObservationMixin):
    """Follows edits made to the point list anywhere in Slicer.

    `onNodeEdited` asks the owner to call `takeNodeEdits` soon. That cannot be done inside the
    observer, where Slicer is still part-way through its change.
    """

    def __init__(self, points: PointList, draft: Draft, onNodeEdited: Callable[[], None]):
        super().__init__()
        self.points = points
        self.draft = draft
        self._undo: list[Draft] = []
        self._redo: list[Draft] = []
        self._onNodeEdited = onNodeEdited
        self._straightened: tuple[Evidence, str, StraightViews] | None = None
        self.bodies = MeasuredBodies(points)
        self.bodies.keepInStep(draft)
        self._measured: tuple[Draft, object, Measurements] | None = None
        self._showing = False
        self._dragging = False
        node = points.node
        volumeNode = points.volumeNode
        for event in (
            node.PointModifiedEvent,
            node.PointAddedEvent,
            node.PointRemovedEvent,
            node.TransformModifiedEvent,
            node.DisplayModifiedEvent,
        ):
            self.addObserver(node, event, self._onModified)
        for event in (
            vtk.vtkCommand.ModifiedEvent,
            volumeNode.TransformModifiedEvent,
            volumeNode.ImageDataModifiedEvent,
        ):
            self.addObserver(volumeNode, event, self._onModified)
        for view in slicer.util.getNodesByClass("vtkMRMLSliceNode"):
            self.addObserver(view, vtk.vtkCommand.ModifiedEvent, self._onViewModified)
        self.addObserver(node, node.PointStartInteractionEvent, self.startDrag)
        self.addObserver(node, node.PointEndInteractionEvent, self.endDrag)

    @property
    def canUndo(self) -> bool:
        return bool(self._undo)

    @property
    def canRedo(self) -> bool:
        return bool(self._redo)

    @property
    def levelsToCheck(self) -> list[str]:
        """The doubtful levels, until the user has marked the points as reviewed."""
        if self.draft.reviewed:
            return []
        return [each.level for each in self.draft.labelling.vertebrae if not each.sure]

    @property
    def isMeasuring(self) -> bool:
        """Whether bodies are missing that the worker is to measure."""
        bodies = self.bodies
        return bodies.areWanted and not bodies.failure and bool(bodies.missing(self.draft))

    def straightViews(self) -> StraightViews:
        """The straightened spine. It is one object until the evidence or the voxels change."""
        evidence, voxels, last = self.draft.evidence, self.bodies.checksum, self._straightened
        if last is None or last[0] is not evidence or last[1] != voxels:
            views = StraightViews(scanOf(self.points.volumeNode), evidence)
            last = self._straightened = evidence, voxels, views
        return last[2]

    def measurements(self) -> Measurements:
        """The numbers under the present names. They are one object until something changes."""
        bodies, last = self.bodies.bySite, self._measured
        if last is None or last[0] is not self.draft or last[1] is not bodies:
            scan = scanOf(self.points.volumeNode)
            last = self._measured = self.draft, bodies, assess(self.draft.labelling, bodies, scan)
        return last[2]

    def edit(self, change: Callable[[Draft], Draft]) -> None:
        """Makes one undoable edit. Raises ConstraintError instead if no spine would fit."""
        self.takeNodeEdits()
        self._advance(change(self.draft))

    def undo(self) -> None:
        self.takeNodeEdits()
        self._step(self._undo, self._redo)

    def redo(self) -> None:
        self.takeNodeEdits()
        self._step(self._redo, self._undo)

    def startDrag(self, *_event: object) -> None:
        """Makes all the moves of a point until `endDrag` one edit."""
        self._dragging = True

    def endDrag(self, *_event: object) -> None:
        self._dragging = False
        self._onNodeEdited()

    def takeNodeEdits(self) -> None:
        """Takes in what has been done to the point list or its volume, as one undoable edit.

        An edit that no spine would fit is put back, and raises once the others are taken.
        """
        if self._dragging:
            return
        if self.points.isRewritten:
            self.draft = self.points.load()
            self._undo.clear()
            self._redo.clear()
        self.points.rememberNotes(self.draft)
        updateProjection(self.points.node)
        move = self.points.volumeMove()
        edited, refusals = self.points.withEdits(self.draft)
        if move:
            self._transform(move)
            edited = edited.transformed(move)
        if edited is not self.draft or refusals:
            self._advance(edited)
        self.bodies.keepInStep(self.draft)
        if refusals:
            raise refusals[0]

    def _transform(self, move: Move) -> None:
        """Moves the draft, its history and its notes with the volume."""
        self.draft = self.draft.transformed(move)
        self._undo = [draft.transformed(move) for draft in self._undo]
        self._redo = [draft.transformed(move) for draft in self._redo]
        self.points.notes.transform(move)

    def _show(self, draft: Draft) -> None:
        self.points.notes.follow(self.draft, draft)
        self._showing = True
        try:
            self.points.show(draft)
        finally:
            self._showing = False
        self.draft = draft
        self.bodies.keepInStep(draft)

    def _advance(self, draft: Draft) -> None:
        before = self.draft
        self._show(draft)
        if draft != before:
            self._undo.append(before)
            self._redo.clear()

    def _step(self, source: list[Draft], destination: list[Draft]) -> None:
        if source:
            destination.append(self.draft)
            self._show(source.pop())

    def _onModified(self, *_event: object) -> None:
        if self._showing or self._dragging:
            return
        if not self.points.isRewritten:
            self.points.rememberNotes(self.draft)  # The point may be gone by `takeNodeEdits`.
        self._onNodeEdited()

    def _onViewModified(self, *_event: object) -> None:
        updateProjection(self.points.node)
