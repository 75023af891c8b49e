"""All that is on show while one segment is being painted."""

from collections.abc import Callable
from typing import Any

import slicer
from slicer.i18n import tr as _

from bone_masking.painting.canvas import Canvas
from BoneMaskingLib.Scene.SegmentOnScan import SegmentOnScan
from SpineAndBoneLib.Geometry import indexToWorld, jumpTo

from .Gestures import Gestures
from .Meshes import Meshes, showRendering
from .Outlines import Outlines
from .Painter import Painter
from .PaintOptions import PaintOptions


class Workspace:
    def __init__(
        self,
        effect: Any,
        canvas: Canvas,
        target: SegmentOnScan,
        options: PaintOptions,
        pauseSurface: Callable[[], None],
    ):
        self.painter = Painter(effect, canvas, target, pauseSurface)
        self._options = options
        self._meshes = Meshes(canvas, target.volumeNode)
        self._outlines = Outlines(effect, canvas, target.volumeNode)
        self.gestures = Gestures(effect, self.painter, options, self._meshes)
        self._rendering: bool | None = None
        self._wasRendered: bool | None = None
        self._meshState: object = None

    def isFor(self, canvas: Canvas, target: SegmentOnScan) -> bool:
        return self.painter.canvas is canvas and self.painter.target == target

    def update(self) -> None:
        """Makes the views show the segment and the options as they are now."""
        volumeNode = self.painter.target.volumeNode
        options = self._options
        if self._rendering != options.rendering:
            self._rendering = options.rendering
            wasRendered = showRendering(volumeNode, options.rendering)
            if self._wasRendered is None:
                self._wasRendered = wasRendered
        labels = self.painter.labels()
        look = options.colouring, options.withRejected, options.level
        farCorner = indexToWorld(volumeNode, self.painter.canvas.scan.shape)  # It shows any move.
        state = labels.tobytes(), look, farCorner.tobytes()
        if state != self._meshState:
            self._meshState = state
            self._meshes.update(labels, *look)
        self.updateOutlines()

    def updateOutlines(self) -> None:
        if self._options.outlines:
            self._outlines.show(self._options.level)
        else:
            self._outlines.hide()

    def showNextDoubtful(self) -> str:
        position = self.painter.nextDoubtful()
        if position is None:
            return _("That was the last doubtful region. Click again to start from the first.")
        jumpTo(indexToWorld(self.painter.target.volumeNode, position), centred=True)
        chosen = self.painter.canvas.under_brush(position[None], 0, self._options.level)
        self.gestures.highlight.showSupervoxels(chosen, True)
        return ""

    def close(self) -> None:
        target = self.painter.target
        scene = slicer.mrmlScene
        self.gestures.finish()
        self.gestures.highlight.remove()
        self._meshes.remove()
        self._outlines.hide()
        if scene.IsClosing():
            return
        if self._wasRendered is not None and scene.IsNodePresent(target.volumeNode):
            showRendering(target.volumeNode, self._wasRendered)
