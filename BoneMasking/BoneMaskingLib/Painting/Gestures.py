"""Turning the mouse's moves in the views into highlights, strokes and scribbles."""

from collections.abc import Callable
from typing import Any

import numpy as np
import slicer
import vtk

from bone_masking.painting.things import THING_LEVEL
from SpineAndBoneLib.Geometry import worldToIndex
from vertebra_labeler.shared.base.volume import Array, transform

from .Brush import Brush
from .Highlight import Highlight
from .Meshes import Meshes
from .Painter import Painter
from .PaintOptions import PaintOptions

_EVENTS = vtk.vtkCommand
_PIXELS_PER_RAY = 4  # A supervoxel is wider than this at any usual zoom.
_COLOUR_OF_LABEL = {True: (0.2, 1.0, 0.6), False: (1.0, 0.3, 0.9)}
# As in Slicer's Paint effect. With Shift, macOS turns the wheel sideways.
_STEP_OF_WHEEL = {
    _EVENTS.MouseWheelForwardEvent: 1,
    _EVENTS.MouseWheelLeftEvent: 1,
    _EVENTS.MouseWheelBackwardEvent: -1,
    _EVENTS.MouseWheelRightEvent: -1,
}
_STEP_OF_KEY = {
    "plus": 1,
    "equal": 1,
    "KP_Add": 1,
    "minus": -1,
    "underscore": -1,
    "KP_Subtract": -1,
}


class Gestures:
    def __init__(
        self, effect: Any, painter: Painter, brush: Brush, options: PaintOptions, meshes: Meshes
    ):
        self._effect = effect
        self._painter = painter
        self._brush = brush
        self._options = options
        self._meshes = meshes
        self._canvas = painter.canvas
        self._volumeNode = painter.target.volumeNode
        self.highlight = Highlight("Supervoxel highlight", self._canvas, self._volumeNode)
        self._label = True
        self._cursor: tuple[Any, Array] | None = None  # The view and pixel of the last hover.
        self._lastPixel: Array | None = None  # Set while the button is down.
        self._path: list[Array] = []  # The positions of the stroke so far.
        # Painted on release, as each change makes Slicer copy the whole labelmap.
        self._stroke = np.zeros(self._canvas.count, bool)

    @property
    def dragging(self) -> bool:
        return self._lastPixel is not None

    def handle(self, interactor: Any, event: int, viewWidget: Any) -> bool:
        """Acts on an event of the mouse or keys. Returns True if the view should not act too."""
        pixel = np.array(interactor.GetEventPosition(), float)
        if event == _EVENTS.LeftButtonReleaseEvent:
            return self.finish()
        if self.dragging:
            if event == _EVENTS.MouseMoveEvent:
                self._drag(viewWidget, pixel)
            return event == _EVENTS.MouseMoveEvent
        if event == _EVENTS.LeaveEvent or interactor.GetAltKey():
            self._cursor = None
            self.highlight.hide()
            return False
        self._label = not interactor.GetControlKey()
        if step := _sizeStep(interactor, event):
            return self._resize(step)
        if event == _EVENTS.MouseMoveEvent:
            self._cursor = viewWidget, pixel
            self._hover()
        # A quick second click arrives as a double click, which would maximise the view.
        elif event in (_EVENTS.LeftButtonPressEvent, _EVENTS.LeftButtonDoubleClickEvent):
            return not interactor.GetShiftKey() and self._press(viewWidget, pixel)
        return False

    def onViewChanged(self, viewWidget: Any) -> None:
        """Scrolling brings something else under a cursor that has not moved."""
        if self._cursor and self._cursor[0] == viewWidget and not self.dragging:
            self._hover()

    def finish(self) -> bool:
        """Ends the stroke in progress, if there is one."""
        if not self.dragging:
            return False
        path, stroke = self._path, self._stroke
        self._lastPixel = None
        self._path = []
        self._stroke = np.zeros_like(stroke)
        self.highlight.hide()
        if not (path and self._painter.target.segment):
            return True
        if self._options.byVoxel:
            self._painter.scribble(np.concatenate(path), self._label, self._options.radius)
            return True
        self._brush.stayAt(path[-1][-1])
        if self._brush.level >= THING_LEVEL:
            self._painter.paintWhole(stroke, self._label)
        else:
            self._painter.paint(stroke, self._label)
        return True

    def _hover(self) -> None:
        """Shows what a click would take, where the cursor last was."""
        positions = self._underCursor()
        if len(positions):
            self._brush.moveTo(positions[0])
            chosen = self._brush.selection(positions, positions[0])
            self.highlight.showSupervoxels(chosen, _COLOUR_OF_LABEL[self._label])
        else:
            self.highlight.hide()

    def _underCursor(self) -> Array:
        """The one position that a click would paint by supervoxel, or none."""
        if self._cursor is None or self._options.byVoxel:
            return np.zeros((0, 3))
        viewWidget, pixel = self._cursor
        return self._positions(viewWidget, pixel, pixel)

    def _resize(self, step: int) -> bool:
        positions = self._underCursor()
        if len(positions):
            self._brush.resize(positions[0], step)
            self._hover()
        return bool(len(positions))

    def _press(self, viewWidget: Any, pixel: Array) -> bool:
        positions = self._positions(viewWidget, pixel, pixel)
        # In 3D, a drag that starts on nothing turns the camera.
        if not len(positions) and not _isSlice(viewWidget):
            return False
        if self._effect.confirmCurrentSegmentVisible() == self._effect.ConfirmedWithoutDialog:
            if len(positions):
                self._brush.moveTo(positions[0])
            self._lastPixel = pixel
            self._drag(viewWidget, pixel)
            self._painter.beginEdit()  # Any copy for undo is made while the button is still down.
        return True

    def _drag(self, viewWidget: Any, pixel: Array) -> None:
        assert self._lastPixel is not None
        positions = self._positions(viewWidget, self._lastPixel, pixel)
        self._lastPixel = pixel
        if not len(positions):
            return
        self._path.append(positions)
        colour = _COLOUR_OF_LABEL[self._label]
        if self._options.byVoxel:
            self.highlight.showScribble(np.concatenate(self._path), colour)
        else:
            self._stroke |= self._brush.selection(positions, self._path[0][0])
            self.highlight.showStroke(self._stroke.copy(), colour)

    def _positions(self, viewWidget: Any, start: Array, end: Array) -> Array:
        """The places in the scan that the cursor passed over, leaving no voxel out."""
        if _isSlice(viewWidget):
            toWorld = slicer.util.arrayFromVTKMatrix(self._effect.viewNode(viewWidget).GetXYToRAS())
            first, last = worldToIndex(
                self._volumeNode, transform(toWorld, [(*start, 0), (*end, 0)])
            )
            positions = np.linspace(first, last, int(np.ceil(2 * np.abs(last - first).max())) + 1)
            return positions[self._canvas.holds(positions)]
        count = int(np.abs(end - start).max() // _PIXELS_PER_RAY) + 1
        hits = [self._hit(viewWidget, pixel) for pixel in np.linspace(end, start, count)]
        return np.reshape([hit for hit in hits if hit is not None], (-1, 3))

    def _hit(self, viewWidget: Any, pixel: Array) -> Array | None:
        """The first place under a pixel of a 3D view where a supervoxel is shown."""
        renderer = self._effect.renderer(viewWidget)
        ends = []
        for depth in (0, 1):
            renderer.SetDisplayPoint(*pixel, depth)
            renderer.DisplayToWorld()
            *point, scale = renderer.GetWorldPoint()
            ends.append(np.divide(point, scale))
        start, end = worldToIndex(self._volumeNode, np.array(ends))
        return self._canvas.first_on_ray(start, end, self._meshes.shown)


class DoubleClicksIn3D:
    """Passes on the 3D views' double clicks, which the editor does not give to an effect."""

    def __init__(self, handle: Callable[[Any, int, Any], bool]):
        self._handle = handle
        self._observations: list[tuple[Any, int]] = []

    def watch(self, watching: bool) -> None:
        manager = slicer.app.layoutManager()
        count = manager.threeDViewCount if manager and watching else 0
        if count != len(self._observations):
            for interactor, tag in self._observations:
                interactor.RemoveObserver(tag)
            self._observations = [self._observe(manager.threeDWidget(n)) for n in range(count)]

    def _observe(self, viewWidget: Any) -> tuple[Any, int]:
        interactor = viewWidget.threeDView().interactor()
        event = _EVENTS.LeftButtonDoubleClickEvent

        def forward(*_event: object) -> None:
            interactor.GetCommand(tag).SetAbortFlag(self._handle(interactor, event, viewWidget))

        tag = interactor.AddObserver(event, forward, 1.0)
        return interactor, tag


def _sizeStep(interactor: Any, event: int) -> int:
    """1 or -1 for an event that asks for more or less, and otherwise 0."""
    if event == _EVENTS.KeyPressEvent:
        return _STEP_OF_KEY.get(interactor.GetKeySym(), 0)
    return _STEP_OF_WHEEL.get(event, 0) if interactor.GetShiftKey() else 0


def _isSlice(viewWidget: Any) -> bool:
    return bool(viewWidget.className() == "qMRMLSliceWidget")
