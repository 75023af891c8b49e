"""Finds our masks in the scene, whichever module is open. It loads the engine only for one."""

import functools
from typing import Any

import qt
import slicer

from .Registration import ROW_TAG, VERSION_TAG

_PAUSE_MS = (
    1000  # Bone's surface, which is slow to build, waits for so long a pause in the editing.
)


def watchScene() -> None:
    """Keeps every mask in step from now on, and brings each up to date at once."""
    _watcher().update()


class _Watcher(slicer.util.VTKObservationMixin):
    def __init__(self) -> None:
        super().__init__()
        self._timer = qt.QTimer()
        self._timer.connect("timeout()", lambda: self.update())
        self._pause = qt.QTimer()
        self._pause.connect("timeout()", lambda: self._onPause())
        self._isKeeping = False
        scene = slicer.mrmlScene
        for event in (scene.NodeAddedEvent, scene.NodeRemovedEvent):
            self.addObserver(scene, event, self._updateSoon)
        # At once, as a script may go straight on to rename a vertebra.
        self.addObserver(scene, scene.EndBatchProcessEvent, self.update)

    def update(self, *_event: object) -> None:
        self._timer.stop()
        if slicer.mrmlScene.IsBatchProcessing():
            return
        nodes = list(filter(_holdsMask, slicer.util.getNodesByClass("vtkMRMLSegmentationNode")))
        if nodes or self._isKeeping:
            from .Scene.Keepers import keep

            keep(nodes, self._updateSoon)
            self._pause.start(_PAUSE_MS)
        self._isKeeping = bool(nodes)

    def _updateSoon(self, *_event: object) -> None:
        self._timer.start()

    def _onPause(self) -> None:
        from .Scene.Keepers import catchUpSurfaces

        self._pause.stop()
        catchUpSurfaces()


@functools.cache
def _watcher() -> _Watcher:
    return _Watcher()


def _holdsMask(node: Any) -> bool:
    segmentation = node.GetSegmentation()
    segments = map(segmentation.GetSegment, segmentation.GetSegmentIDs())
    return any(segment.HasTag(VERSION_TAG) or segment.HasTag(ROW_TAG) for segment in segments)
