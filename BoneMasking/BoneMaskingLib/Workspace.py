"""All that is on show while one segment is being painted."""

from typing import Any

import slicer
from slicer.i18n import tr as _

from bone_masking.painting.canvas import Canvas
from VertebraLabelerLib.SliceViews import jumpTo

from .Frames import indexToWorld
from .Gestures import Gestures
from .Meshes import Meshes, showRendering
from .Outlines import Outlines
from .Painter import Painter
from .PaintOptions import PaintOptions
from .Segments import SegmentOnScan

_SURFACE = "Closed surface"


class Workspace:
    def __init__(self, effect: Any, canvas: Canvas, target: SegmentOnScan, options: PaintOptions):
        self.painter, self._options = Painter(effect, canvas, target), options
        self._meshes = Meshes(canvas, target.volumeNode)
        self._outlines = Outlines(effect, canvas, target.volumeNode)
        self.gestures = Gestures(effect, self.painter, options, self._meshes)
        self._hadSurface = self._rendering = False
        self._meshState: object = None

    def isFor(self, canvas: Canvas, target: SegmentOnScan) -> bool:
        return self.painter.canvas is canvas and vars(self.painter.target) == vars(target)

    def update(self) -> None:
        target, options = self.painter.target, self._options
        # Slicer would rebuild the whole skeleton's surface at every step of a stroke.
        if target.node.GetSegmentation().ContainsRepresentation(_SURFACE):
            self._hadSurface = True
            target.node.RemoveClosedSurfaceRepresentation()
        if self._rendering != options.rendering:
            self._rendering = options.rendering
            showRendering(target.volumeNode, self._rendering)
        labels, look = (
            self.painter.labels(),
            (options.colouring, options.withRejected, options.level),
        )
        state = (
            labels.tobytes(),
            look,
            indexToWorld(target.volumeNode, self.painter.canvas.scan.shape).tobytes(),
        )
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
        target, scene = self.painter.target, slicer.mrmlScene
        self.gestures.finish()
        self.gestures.highlight.remove()
        self._meshes.remove()
        self._outlines.hide()
        if scene.IsClosing():
            return
        if self._rendering and scene.IsNodePresent(target.volumeNode):
            showRendering(target.volumeNode, False)
        if self._hadSurface and scene.IsNodePresent(target.node):
            target.node.CreateClosedSurfaceRepresentation()
