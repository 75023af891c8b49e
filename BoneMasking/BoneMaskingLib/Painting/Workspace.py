"""All that is on show while one segment is being painted."""

from typing import Any

import slicer

from bone_masking.painting.things import Things
from BoneMaskingLib.Scene.SegmentOnScan import SegmentOnScan

from .Brush import Brush
from .Gestures import Gestures
from .Meshes import Meshes, showRendering
from .Outlines import Outlines
from .Painter import Painter
from .PaintOptions import PaintOptions
from .PausedSurfaces import pausedSurfaces
from .Tour import Tour


class Workspace:
    def __init__(self, effect: Any, things: Things, target: SegmentOnScan, options: PaintOptions):
        self.things = things
        self.painter = Painter(effect, things, target)
        self.tour = Tour(self.painter, things)
        self.meshes = Meshes(things, target.volumeNode)
        self.gestures = Gestures(effect, self.painter, Brush(things, options), options, self.meshes)
        self._options = options
        self._outlines = Outlines(effect, things, target.volumeNode)
        self._rendering: bool | None = None
        self._wasRendered: bool | None = None

    def isFor(self, things: Things, target: SegmentOnScan) -> bool:
        return self.things is things and self.painter.isFor(target)

    def update(self) -> None:
        """Makes the views show the segment and the options. The meshes follow, by `buildMeshes`."""
        options = self._options
        if self._rendering != options.rendering:
            self._rendering = options.rendering
            wasRendered = showRendering(self.painter.target.volumeNode, options.rendering)
            if self._wasRendered is None:
                self._wasRendered = wasRendered
        labels = self.painter.labels()
        self.meshes.want(labels, options.colouring, options.withRejected, options.level)
        self.updateOutlines()

    def buildMeshes(self) -> bool:
        """Does a little of the work. Returns True once the meshes stand in for Slicer's surface."""
        if not self.meshes.upToDate:
            self.meshes.build()
            return False
        pausedSurfaces().pause(self.painter.target.node)
        self.painter.saveLastEdit()
        return True

    def updateOutlines(self) -> None:
        if self._options.outlines:
            self._outlines.show(self._options.level)
        else:
            self._outlines.hide()

    def close(self) -> None:
        target = self.painter.target
        scene = slicer.mrmlScene
        self.gestures.finish()
        self.gestures.highlight.remove()
        self.tour.remove()
        self.meshes.remove()
        self._outlines.hide()
        if scene.IsClosing():
            return
        if self._wasRendered is not None and scene.IsNodePresent(target.volumeNode):
            showRendering(target.volumeNode, self._wasRendered)
