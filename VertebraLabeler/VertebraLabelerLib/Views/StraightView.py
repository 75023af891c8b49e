"""The straightened spine at full size in a slice view, where it takes clicks and drags."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import slicer
import vtk
from slicer.i18n import tr as _

from SpineAndBoneLib.Geometry import setScan
from SpineAndBoneLib.Nodes import addTemporaryNode, removeWithHelpers
from vertebra_labeler.shared.base.volume import Array, swap_lps_ras, transform

from ..Review import Review
from .BorrowedView import borrow, giveBack, setHeightInView
from .StraightPicture import StraightPicture

_GRAB_MM = 5
_LEAST_DRAG_MM = 2  # A click is seldom quite still, and must not pin its point.


@dataclass
class _Grip:
    """A point that the mouse is holding."""

    level: str
    half: int
    start: Array
    hasMoved: bool = False


class StraightView(slicer.util.VTKObservationMixin):
    """Its nodes are hidden, bear no patient's name, and are never saved."""

    def __init__(
        self, review: Review, onClicked: Callable[[Array], None], onReplaced: Callable[[], None]
    ):
        """`onClicked` gets LPS in the scan. `onReplaced` hears if the view gets another volume."""
        super().__init__()
        self.review = review
        self.picture = StraightPicture(review.straightViews())
        self.volumeNode = _addVolume(self.picture, review.points.volumeNode.GetDisplayNode())
        self._onClicked = onClicked
        self._onReplaced = onReplaced
        self._grip: _Grip | None = None
        widget = borrow(self.volumeNode)
        self._view = widget.sliceView()
        self._sliceNode = widget.sliceLogic().GetSliceNode()
        self._layers = widget.sliceLogic().GetSliceCompositeNode()
        self._fit()
        self.addObserver(self._layers, vtk.vtkCommand.ModifiedEvent, self._onLayersModified)
        self.addObserver(self._sliceNode, vtk.vtkCommand.ModifiedEvent, self._onViewModified)
        for event, method in (
            (vtk.vtkCommand.LeftButtonPressEvent, self._onPressed),
            (vtk.vtkCommand.MouseMoveEvent, self._onMoved),
            (vtk.vtkCommand.LeftButtonReleaseEvent, self._letGo),
        ):
            # Ahead of Slicer, which would place a new point in the picture and not in the scan.
            self.addObserver(self._view.interactor(), event, method, priority=1)

    @property
    def isReplaced(self) -> bool:
        return bool(self._layers.GetBackgroundVolumeID() != self.volumeNode.GetID())

    def returnToMidline(self) -> None:
        self._sliceNode.JumpSliceByOffsetting(*self.picture.middle)

    def close(self) -> None:
        self.removeObservers()
        self._letGo()
        giveBack()
        removeWithHelpers(self.volumeNode)

    def _fit(self) -> None:
        width, height, _layers = self._size = self._sliceNode.GetDimensions()
        _depths, rows, columns = self.picture.volume.shape
        self._sliceNode.JumpSliceByCentering(*self.picture.middle)
        setHeightInView(self._sliceNode, max(rows, columns * height / max(width, 1)))

    def _onViewModified(self, *_event: object) -> None:
        # The view gets its size in the new layout only once Qt has had its turn.
        if self._sliceNode.GetDimensions() != self._size:
            self._fit()

    def _onLayersModified(self, *_event: object) -> None:
        if self.isReplaced:
            self._onReplaced()

    def _onPressed(self, interactor: Any, _event: object) -> None:
        mouse = slicer.app.applicationLogic().GetInteractionNode()
        mode, place = mouse.GetCurrentInteractionMode(), self._placeUnder(interactor)
        if mode in (mouse.ViewTransform, mouse.Place) and self.picture.contains(place):
            half = self.picture.halfAt(place)
            self._grip = self._gripAt(place, half) if mode == mouse.ViewTransform else None
            self._onClicked(self.picture.positionAt(place, half))

    def _gripAt(self, place: Array, half: int) -> _Grip | None:
        points = self.review.points
        for level, position in points.ownPositions().items():
            inPlane = (self.picture.placesOf(position)[half, 0] - place)[1:]
            if np.linalg.norm(inPlane) < _GRAB_MM and not points.isLocked(level):
                return _Grip(level, half, place)
        return None

    def _onMoved(self, interactor: Any, _event: object) -> None:
        grip, points = self._grip, self.review.points
        if grip is None or grip.level not in (positions := points.ownPositions()):
            return
        place = self._placeUnder(interactor)
        if grip.hasMoved or np.linalg.norm(place - grip.start) > _LEAST_DRAG_MM:
            grip.hasMoved = True
            self.review.startDrag()
            position = self.picture.positionAt(place, grip.half, positions[grip.level])
            index = points.indexOf(grip.level)
            points.node.SetNthControlPointPosition(index, *swap_lps_ras(position))
            self._view.scheduleRender()

    def _letGo(self, *_event: object) -> None:
        grip, self._grip = self._grip, None
        if grip and grip.hasMoved:
            self.review.endDrag()

    def _placeUnder(self, interactor: Any) -> Array:
        xyToRas = slicer.util.arrayFromVTKMatrix(self._sliceNode.GetXYToRAS())
        return transform(xyToRas, (*interactor.GetEventPosition(), 0))


def _addVolume(picture: StraightPicture, scanDisplay: Any) -> Any:
    name = _("Straightened spine")
    volumeNode = addTemporaryNode("vtkMRMLScalarVolumeNode", name)
    display = addTemporaryNode("vtkMRMLScalarVolumeDisplayNode", name)
    display.SetDefaultColorMap()
    if scanDisplay:
        display.AutoWindowLevelOff()
        display.SetWindowLevel(scanDisplay.GetWindow(), scanDisplay.GetLevel())
    volumeNode.SetAndObserveDisplayNodeID(display.GetID())
    setScan(volumeNode, picture.volume)
    return volumeNode
