"""Keeping a segmentation without its 3D surface, which Slicer would rebuild at every stroke.

While it is away, the segments carry a tag. Saved scenes and the editor's undo states keep tags, so
the surface comes back wherever one turns up after the painting has stopped.
"""

import functools
from contextlib import AbstractContextManager
from typing import Any

import slicer

from BoneMaskingLib.Scene.Events import unheard

_SURFACE = "Closed surface"
_PAUSED_TAG = "SpineAndBone.SurfacePaused"


class PausedSurfaces(slicer.util.VTKObservationMixin):
    def __init__(self) -> None:
        super().__init__()
        self._painted: Any = None
        scene = slicer.mrmlScene
        self.addObserver(scene, scene.EndImportEvent, self._onImported)
        self.addObserver(scene, scene.EndCloseEvent, self._onClosed)

    def pause(self, segmentationNode: Any) -> None:
        """Takes a segmentation's surface, if it has one."""
        if segmentationNode is not self._painted:
            self.resume()
            self._painted = segmentationNode
        segmentation = segmentationNode.GetSegmentation()
        if segmentation.ContainsRepresentation(_SURFACE):
            with _keepingRedo(segmentation):
                segmentationNode.RemoveClosedSurfaceRepresentation()
                for segment in _segments(segmentationNode):
                    segment.SetTag(_PAUSED_TAG, "1")
            segmentation.InvokeEvent(segmentation.RepresentationModified)  # For the 3D views.
            self._watch(segmentationNode)

    def resume(self) -> None:
        """Gives the surface back."""
        node, self._painted = self._painted, None
        scene = slicer.mrmlScene
        if node and not scene.IsClosing() and scene.IsNodePresent(node):
            self._restore(node)

    def _watch(self, node: Any) -> None:
        """Undo and redo may bring back a state that was saved without the surface."""
        event = slicer.vtkSegmentation.ContainedRepresentationNamesModified
        if not self.hasObserver(node, event, self._restore):
            self.addObserver(node, event, self._restore)

    def _restore(self, node: Any, *_event: object) -> None:
        paused = [segment for segment in _segments(node) if segment.HasTag(_PAUSED_TAG)]
        if paused and node is not self._painted:
            from BoneMaskingLib.Scene.Surfaces import showSurfaces  # Too slow for start-up.

            with _keepingRedo(node.GetSegmentation()):
                for segment in paused:
                    segment.RemoveTag(_PAUSED_TAG)
                showSurfaces(node)

    def _onImported(self, *_event: object) -> None:
        for node in slicer.util.getNodesByClass("vtkMRMLSegmentationNode"):
            self._restore(node)

    def _onClosed(self, *_event: object) -> None:
        self.removeObservers(self._restore)


@functools.cache
def pausedSurfaces() -> PausedSurfaces:
    """The one that all editors share. It must exist before a scene is opened."""
    return PausedSurfaces()


def _segments(segmentationNode: Any) -> list[Any]:
    segmentation = segmentationNode.GetSegmentation()
    return [segmentation.GetSegment(key) for key in segmentation.GetSegmentIDs()]


def _keepingRedo(segmentation: Any) -> AbstractContextManager[None]:
    """Hides changes to segments from the editor's history, which would take them for an edit."""
    return unheard(segmentation, slicer.vtkSegmentation.SegmentModified)
