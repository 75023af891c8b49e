"""The Segment Editor that the panel holds."""

from collections.abc import Callable
from typing import Any

import slicer
import vtk

from .Registration import EFFECT_NAME, MODULE_NAME
from .Scene.Segments import SEGMENT_EVENTS, boneSegmentId

_UNDO_STATES = 20


class Editor(slicer.util.VTKObservationMixin):
    def __init__(self, changed: Callable[[], None], tag: str = MODULE_NAME):
        """`changed` hears of each change of selection, and each edit of the segments."""
        super().__init__()
        self._changed = changed
        self._tag = tag
        self._segmentObservers = slicer.util.VTKObservationMixin()
        self._observedSegmentation: Any = None
        self.widget = slicer.qMRMLSegmentEditorWidget()
        self.widget.objectName = "editor"
        self.widget.maximumNumberOfUndoStates = _UNDO_STATES
        self.widget.sourceVolumeNodeSelectorVisible = False
        self.widget.setEffectNameOrder([EFFECT_NAME, *self.widget.effectNameOrder()])
        self.widget.setMRMLScene(slicer.mrmlScene)
        self._node: Any = None
        self._attach()
        scene = slicer.mrmlScene
        self.addObserver(scene, scene.StartCloseEvent, self._onSceneClosing)
        self.addObserver(scene, scene.EndCloseEvent, self._attach)
        self.addObserver(scene, scene.EndImportEvent, self._attach)

    @property
    def segmentationNode(self) -> Any:
        return self._node.GetSegmentationNode()

    @property
    def volumeNode(self) -> Any:
        return self._node.GetSourceVolumeNode()

    def show(self, segmentationNode: Any, volumeNode: Any) -> None:
        if segmentationNode is not self.segmentationNode:
            self.stopPainting()
            self.widget.setSegmentationNode(segmentationNode)
            if segmentationNode and (segmentId := boneSegmentId(segmentationNode)):
                self.widget.setCurrentSegmentID(segmentId)
        if segmentationNode:
            self.widget.setSourceVolumeNode(volumeNode)

    def paint(self) -> None:
        self.widget.setActiveEffectByName(EFFECT_NAME)

    def stopPainting(self) -> None:
        self.widget.setActiveEffectByName("")

    def setActive(self, active: bool) -> None:
        if active:
            self.widget.installKeyboardShortcuts()
            self.widget.updateWidgetFromMRML()
        else:
            self.stopPainting()
            self.widget.uninstallKeyboardShortcuts()
            self.widget.removeViewObservations()

    def cleanup(self) -> None:
        self.setActive(False)
        self.removeObservers()
        self._segmentObservers.removeObservers()
        self.widget.effectByName(EFFECT_NAME).self().cleanup()
        self.widget.setMRMLScene(None)

    def _attach(self, *_event: object) -> None:
        """Gives the widget the scene's editor node, which holds its selections and parameters."""
        node = slicer.mrmlScene.GetSingletonNode(self._tag, "vtkMRMLSegmentEditorNode")
        if node is None:
            node = slicer.vtkMRMLSegmentEditorNode()
            node.SetSingletonTag(self._tag)
            node = slicer.mrmlScene.AddNode(node)
        if node.GetSegmentationNode() is None:
            node.SetOverwriteMode(node.OverwriteNone)  # Bone and the vertebrae overlap.
        node.SetActiveEffectName("")  # A loaded scene must not start painting by itself.
        self._node = node
        if not self.hasObserver(node, vtk.vtkCommand.ModifiedEvent, self._onModified):
            self.addObserver(node, vtk.vtkCommand.ModifiedEvent, self._onModified)
        self.widget.setMRMLSegmentEditorNode(node)
        self.widget.updateWidgetFromMRML()
        self._onModified()

    def _onModified(self, *_event: object) -> None:
        segmentationNode = self.segmentationNode
        if segmentationNode is not self._observedSegmentation:
            self._observedSegmentation = segmentationNode
            self._segmentObservers.removeObservers()
            for event in SEGMENT_EVENTS if segmentationNode else ():
                self._segmentObservers.addObserver(segmentationNode, event, self._onSegmentsEdited)
        self._changed()

    def _onSegmentsEdited(self, *_event: object) -> None:
        self._changed()

    def _onSceneClosing(self, *_event: object) -> None:
        self.show(None, None)
        self.widget.removeViewObservations()
