"""The labels of one volume while they are corrected, with undo and redo."""

from collections.abc import Callable

import slicer
import vtk

from vertebra_labeler.corrections import Draft

from .PointDisplay import updateProjection
from .PointList import PointList


class Review(slicer.util.VTKObservationMixin):
    """Follows edits made to the point list anywhere in Slicer.

    `onNodeEdited` asks the owner to call `takeNodeEdits` soon. That cannot be done inside the
    observer, where Slicer is still part-way through its change.
    """

    def __init__(self, points: PointList, draft: Draft, onNodeEdited: Callable[[], None]):
        super().__init__()
        self.points, self.draft = points, draft
        self._undo: list[Draft] = []
        self._redo: list[Draft] = []
        self._onNodeEdited = onNodeEdited
        self._showing = self._dragging = False
        node, volumeNode = points.node, points.volumeNode
        for event in (
            node.PointModifiedEvent,
            node.PointAddedEvent,
            node.PointRemovedEvent,
            node.TransformModifiedEvent,
            node.DisplayModifiedEvent,
        ):
            self.addObserver(node, event, self._onModified)
        for event in (vtk.vtkCommand.ModifiedEvent, volumeNode.TransformModifiedEvent):
            self.addObserver(volumeNode, event, self._onModified)
        for view in slicer.util.getNodesByClass("vtkMRMLSliceNode"):
            self.addObserver(view, vtk.vtkCommand.ModifiedEvent, self._onViewModified)
        self.addObserver(node, node.PointStartInteractionEvent, self._onDragStarted)
        self.addObserver(node, node.PointEndInteractionEvent, self._onDragEnded)

    @property
    def canUndo(self) -> bool:
        return bool(self._undo)

    @property
    def canRedo(self) -> bool:
        return bool(self._redo)

    def edit(self, change: Callable[[Draft], Draft]) -> None:
        """Raises ConstraintError, and changes nothing, if no spine would fit."""
        self.takeNodeEdits()
        self._advance(change(self.draft))

    def undo(self) -> None:
        self._step(self._undo, self._redo)

    def redo(self) -> None:
        self._step(self._redo, self._undo)

    def takeNodeEdits(self) -> None:
        """An edit that no spine would fit is put back, and raises once the others are taken."""
        if self._dragging:
            return
        updateProjection(self.points.node)
        move = self.points.volumeMove()
        edited, refusals = self.points.withEdits(self.draft)
        if move:
            self._undo, self._redo = (
                [draft.transformed(move) for draft in past] for past in (self._undo, self._redo)
            )
            self.draft, edited = self.draft.transformed(move), edited.transformed(move)
        if edited is not self.draft or refusals:
            self._advance(edited)
        if refusals:
            raise refusals[0]

    def show(self, draft: Draft) -> None:
        self._showing = True
        try:
            self.points.show(draft)
        finally:
            self._showing = False
        self.draft = draft

    def _advance(self, draft: Draft) -> None:
        before = self.draft
        self.show(draft)
        if draft != before:
            self._undo.append(before)
            self._redo.clear()

    def _step(self, source: list[Draft], destination: list[Draft]) -> None:
        self.takeNodeEdits()
        if source:
            destination.append(self.draft)
            self.show(source.pop())

    def _onModified(self, *_event: object) -> None:
        if not self._showing and not self._dragging:
            self._onNodeEdited()

    def _onViewModified(self, *_event: object) -> None:
        updateProjection(self.points.node)

    def _onDragStarted(self, *_event: object) -> None:
        self._dragging = True

    def _onDragEnded(self, *_event: object) -> None:
        self._dragging = False
        self._onNodeEdited()
