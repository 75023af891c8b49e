"""Turning the mouse's moves in the views into highlights, strokes and scribbles."""

from collections.abc import Callable
from typing import Any

import numpy as np
import slicer
import vtk

from SpineAndBoneLib.Geometry import worldToIndex
from vertebra_labeler.shared.base.volume import Array, transform

from .Highlight import Highlight
from .Meshes import Meshes
from .Painter import Painter
from .PaintOptions import PaintOptions

_EVENTS = vtk.vtkCommand
_PIXELS_PER_RAY = 4  # A supervoxel is wider than this at any usual zoom.


class Gestures:
    def __init__(self, effect: Any, painter: Painter, options: PaintOptions, meshes: Meshes):
        self._effect = effect
        self._painter = painter
        self._options = options
        self._meshes = meshes
        self._canvas = painter.canvas
        self._volumeNode = painter.target.volumeNode
        self.highlight = Highlight(self._canvas, self._volumeNode)
        self._label = True
        self._lastPixel: Array | None = None  # Set while the button is down.
        self._scribble: list[Array] = []
        # Painted on release, as each change makes Slicer copy the whole labelmap.
        self._stroke = np.zeros(self._canvas.count, bool)

    @property
    def dragging(self) -> bool:
        return self._lastPixel is not None

    def handle(self, interactor: Any, event: int, viewWidget: Any) -> bool:
        """Acts on a mouse event. Returns True if the view should not act on it too."""
        pixel = np.array(interactor.GetEventPosition(), float)
        if event == _EVENTS.LeftButtonReleaseEvent:
            return self.finish()
        if self.dragging:
            if event == _EVENTS.MouseMoveEvent:
                self._drag(viewWidget, pixel)
            return event == _EVENTS.MouseMoveEvent
        if event == _EVENTS.LeaveEvent or interactor.GetShiftKey() or interactor.GetAltKey():
            self.highlight.hide()
            return False
        self._label = not interactor.GetControlKey()
        if event == _EVENTS.MouseMoveEvent:
            self._hover(self._positions(viewWidget, pixel, pixel))
        # A quick second click arrives as a double click, which would maximise the view.
        elif event in (_EVENTS.LeftButtonPressEvent, _EVENTS.LeftButtonDoubleClickEvent):
            return self._press(viewWidget, pixel)
        return False

    def finish(self) -> bool:
        """Ends the stroke in progress, if there is one."""
        dragging = self.dragging
        scribble = self._scribble
        stroke = self._stroke
        self._lastPixel = None
        self._scribble = []
        self._stroke = np.zeros_like(stroke)
        if dragging:
            self.highlight.hide()
        if not self._painter.target.segment:
            return dragging
        if scribble:
            self._painter.scribble(np.concatenate(scribble), self._label, self._options.radius)
        self._painter.paint(stroke, self._label)
        return dragging

    def _press(self, viewWidget: Any, pixel: Array) -> bool:
        # In 3D, a drag that starts on nothing turns the camera.
        if not len(self._positions(viewWidget, pixel, pixel)) and not _isSlice(viewWidget):
            return False
        if self._effect.confirmCurrentSegmentVisible() == self._effect.ConfirmedWithoutDialog:
            self._lastPixel = pixel
            self._drag(viewWidget, pixel)
        return True

    def _drag(self, viewWidget: Any, pixel: Array) -> None:
        assert self._lastPixel is not None
        positions = self._positions(viewWidget, self._lastPixel, pixel)
        self._lastPixel = pixel
        if not len(positions):
            return
        if self._options.byVoxel:
            self._scribble.append(positions)
            self.highlight.showScribble(np.concatenate(self._scribble), self._label)
        else:
            self._stroke |= self._underBrush(positions)
            self.highlight.showSupervoxels(self._stroke.copy(), self._label)

    def _hover(self, positions: Array) -> None:
        if self._options.byVoxel or not len(positions):
            self.highlight.hide()
        else:
            self.highlight.showSupervoxels(self._underBrush(positions), self._label)

    def _underBrush(self, positions: Array) -> Array:
        return self._canvas.under_brush(positions, self._options.radius, self._options.level)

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


def _isSlice(viewWidget: Any) -> bool:
    return bool(viewWidget.className() == "qMRMLSliceWidget")
