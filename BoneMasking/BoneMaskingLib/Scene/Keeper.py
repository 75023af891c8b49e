"""What keeps one segmentation's Bone, its parts and its point list in step."""

from collections.abc import Callable
from typing import Any

import slicer
import vtk

from bone_masking.renumbering import Count
from VertebraLabelerLib.PointList import PointList

from .Layers import Layer, labelmapsOf, layersOf
from .Reconciling import overwriterOf, reconcile
from .Renumbering import countedNames, countOf, renumber
from .Segments import POINTS_ROLE, SEGMENT_EVENTS, boneSegmentId, partsOf, volumeOf
from .Surfaces import SurfaceUpdater

_POINT_LIST_CLASS = "vtkMRMLMarkupsFiducialNode"


class Keeper(slicer.util.VTKObservationMixin):
    """Hears of each edit, by any effect or script, and of each correction in the labeller.

    One edit may change several segments in turn, so it is carried on only once it is over:
    `onEdited` asks the owner to call `settle` soon. The editor saves its state before an edit, so
    its undo takes back the edit and what follows from it together.
    """

    def __init__(self, node: Any, onEdited: Callable[[], None]):
        super().__init__()
        self._node = node
        self._onEdited = onEdited
        self._before: list[Layer] = []  # Copies, from when the segments last agreed.
        self._state: object = None
        self._voxelsEdited = False
        self._overwriter = ""
        self._settling = False
        self._revision = ""  # Of the point list.
        self._count: Count | None = None  # The last correction, which outlasts that list.
        self._countedNames: list[str] = []
        self.surfaces = SurfaceUpdater(node)
        # Unlike the node, the segmentation never holds its events back.
        for event in SEGMENT_EVENTS:
            self.addObserver(node.GetSegmentation(), event, self._onSegmentsChanged)
        edited = slicer.vtkSegmentation.SourceRepresentationModified
        self.addObserver(node.GetSegmentation(), edited, self._onVoxelsEdited)
        self.addObserver(slicer.mrmlScene, slicer.mrmlScene.NodeAddedEvent, self._observeLists)
        self._observeLists()
        self.settle()

    def settle(self) -> None:
        """Makes the segments agree again, if they have been edited."""
        if self._settling:
            return
        if not self._revision and (points := self._points()):
            self._revision = points.revision
        self._settling = True
        try:
            self._settleVoxels()
            if self._count and self._countedNames != countedNames(self._node.GetSegmentation()):
                self._renumber(self._count)  # The editor's undo has brought back earlier names.
        finally:
            self._settling = self._voxelsEdited = False
            self._overwriter = ""

    def _settleVoxels(self) -> None:
        segmentation = self._node.GetSegmentation()
        boneId, parts = boneSegmentId(self._node), partsOf(self._node)
        segmentIds = [boneId, *parts] if boneId and parts else []
        if self._stateOf(segmentIds) == self._state:
            return
        known = {key for layer in self._before for key in layer.values}
        # Undo, redo and saving put whole layers in place, in which the segments agree already.
        isEdit = self._voxelsEdited or known != set(segmentIds)
        if segmentIds and boneId in known and isEdit:
            self._announce(reconcile(segmentation, self._before, boneId, parts, self._overwriter))
        if not self._voxelsEdited:
            self.surfaces.afterUndo()
        self._before = []  # Frees their memory for the new copies.
        self._before = [layer.copy() for layer in layersOf(segmentation, segmentIds)]
        self._state = self._stateOf(segmentIds)

    def _stateOf(self, segmentIds: list[str]) -> object:
        """A value that is quick to get, and changes with any voxel of these segments."""
        labelmaps = labelmapsOf(self._node.GetSegmentation(), segmentIds)
        return [(labelmap.GetMTime(), values) for labelmap, values in labelmaps.items()]

    def _announce(self, changedIds: set[str]) -> None:
        if changedIds:
            segmentation = self._node.GetSegmentation()
            self.surfaces.update(changedIds)
            segmentation.InvokeEvent(slicer.vtkSegmentation.SourceRepresentationModified)
            segmentation.InvokeEvent(slicer.vtkSegmentation.RepresentationModified)

    def _points(self) -> PointList | None:
        """The list that named the vertebrae, or else the volume's own."""
        if pointsNode := self._node.GetNodeReference(POINTS_ROLE):
            return PointList(pointsNode)
        volumeNode = volumeOf(self._node)
        return PointList.of(volumeNode) if volumeNode else None

    def _renumber(self, count: Count) -> None:
        renumber(self._node, count)
        self._count = count
        self._countedNames = countedNames(self._node.GetSegmentation())

    def _observeLists(self, *_event: object) -> None:
        modified = vtk.vtkCommand.ModifiedEvent
        for node in slicer.util.getNodesByClass(_POINT_LIST_CLASS):
            if not self.hasObserver(node, modified, self._onListModified):
                self.addObserver(node, modified, self._onListModified)

    def _onListModified(self, *_event: object) -> None:
        if slicer.mrmlScene.IsBatchProcessing() or not slicer.mrmlScene.IsNodePresent(self._node):
            return
        points = self._points()
        earlier, self._revision = self._revision, points.revision if points else ""
        # A list's first, automatic labels are no correction, and the mask's may be.
        isCorrection = earlier and self._revision not in ("", earlier)
        if points and isCorrection and (count := countOf(self._node, points)):
            self._renumber(count)

    def _onVoxelsEdited(self, *_event: object) -> None:
        self._voxelsEdited = True
        # Now, as an effect such as Threshold has closed by the time that its edit is settled.
        self._overwriter = self._overwriter or overwriterOf(self._node)

    def _onSegmentsChanged(self, *_event: object) -> None:
        if not self._settling:
            self._onEdited()
