"""The module's panel: starts jobs, and keeps its parts in step with the scene."""

from collections.abc import Callable
from typing import Any

import qt
import slicer
from slicer.i18n import tr as _

from SpineAndBoneLib.Dependencies import ensureTorch
from SpineAndBoneLib.JobBar import JobBar
from SpineAndBoneLib.ModelSettings import jobSettings, settingsSection
from SpineAndBoneLib.Widgets import button, row, timer, volumeSelector
from SpineAndBoneLib.WorkerClient import sharedWorker
from vertebra_labeler.errors import UserError
from VertebraLabelerLib.PointList import PointList

from .Editor import Editor
from .FolderSection import FolderSection
from .OutputButtons import OutputButtons
from .Registration import MODULE_NAME
from .Scene.Logic import Logic
from .Scene.SegmentOnScan import SegmentOnScan
from .Scene.Segments import newSegmentation, otherVolumeOf, segmentationsOf


class Panel:
    def __init__(self, layout: Any):
        self.logic = Logic(sharedWorker(), self)
        self._bar = JobBar(self.logic, self._refresh)
        self._refreshTimer = timer(0, self._refresh)
        self.editor = Editor(lambda: self._refreshTimer.start())
        self._outputs = OutputButtons(self.logic, self._bar, self._withBone)
        self._folder = FolderSection(self._bar, self._withBone, self._onOpened)
        self._shownVolume: Any = None
        self._shownSegmentation: Any = None
        self._active = False
        for part in (
            self._buildInputs(),
            self.editor.widget,
            self._outputs.widget,
            self._folder.widget,
            settingsSection(MODULE_NAME, "bone-masking"),
        ):
            layout.addWidget(part)
        layout.addStretch(1)
        for selector in (self._volumes, self._points):
            selector.setMRMLScene(slicer.mrmlScene)
        self._volumes.connect("currentNodeChanged(bool)", lambda _valid: self._refreshTimer.start())
        self._refresh()

    def setActive(self, active: bool) -> None:
        self._active = active
        self.editor.setActive(active)
        self._refresh()
        if active and self._points.currentNode() is None:
            self._offerPoints()

    def cleanup(self) -> None:
        self.editor.cleanup()
        self.logic.cleanup()
        for selector in (self._volumes, self._points):
            selector.setMRMLScene(None)
        self._bar.update()
        self._refreshTimer.stop()

    def onProgress(self, fraction: float) -> None:
        self._bar.showProgress(fraction)

    def onJobEnded(self, message: str) -> None:
        self._bar.say(message)
        self._refreshTimer.start()

    def _buildInputs(self) -> Any:
        self._volumes = volumeSelector()
        self._vertebrae = qt.QCheckBox(_("A segment for each vertebra, from:"))
        self._vertebrae.objectName = "vertebrae"
        points = self._points = slicer.qMRMLNodeComboBox()
        points.objectName, points.nodeTypes = "points", ["vtkMRMLMarkupsFiducialNode"]
        points.noneEnabled, points.noneDisplay = True, _("automatic labels")
        points.addEnabled = points.removeEnabled = False
        self._mask = button(
            "mask",
            _("Mask bones"),
            _("Make a new segmentation of the whole skeleton."),
            self._onMask,
        )
        self._paint = button(
            "paint",
            _("Paint supervoxels"),
            _("Edit the selected segment, or a new one."),
            self._onPaint,
        )
        widget = qt.QWidget()
        form = qt.QFormLayout(widget)
        form.addRow(_("CT volume:"), self._volumes)
        form.addRow(row(self._vertebrae, points))
        form.addRow(row(self._mask, self._paint, self._bar.progress, self._bar.cancel))
        form.addRow(self._bar.message)
        return widget

    def _refresh(self) -> None:
        # The editor changes the slice views' layers, which another module would not expect.
        if self._active and not slicer.mrmlScene.IsBatchProcessing():
            self._followSelection()
        volumeNode, busy = self._volumes.currentNode(), self.logic.busy
        self._refreshTimer.stop()
        self._bar.update()
        for widget in (self._mask, self._paint):
            widget.enabled, widget.visible = volumeNode is not None, not busy
        self._outputs.widget.enabled = not busy and self.editor.segmentationNode is not None
        self._folder.update(busy)

    def _followSelection(self) -> None:
        """Keeps a segmentation with its own volume, whichever of the two the user changed."""
        segmentation, volumeNode = self.editor.segmentationNode, self._volumes.currentNode()
        if segmentation is not self._shownSegmentation:
            if other := otherVolumeOf(segmentation, volumeNode):
                self._volumes.setCurrentNode(other)
                volumeNode = self._volumes.currentNode()
                segmentation = segmentation if volumeNode is other else None
        elif volumeNode is not self._shownVolume:
            segmentation = None
        if volumeNode is not self._shownVolume:
            self._offerPoints()
            # An earlier mask is hidden, and the one in use is not.
            if not (segmentation and segmentation.GetDisplayVisibility()):
                own = sorted(segmentationsOf(volumeNode), key=lambda n: n.GetDisplayVisibility())
                segmentation = own[-1] if own else None
        self._shownVolume, self._shownSegmentation = volumeNode, segmentation
        self.editor.show(segmentation, volumeNode)

    def _offerPoints(self) -> None:
        volumeNode = self._volumes.currentNode()
        points = PointList.of(volumeNode) if volumeNode else None
        self._points.setCurrentNode(points.node if points else None)

    def _onMask(self) -> None:
        self._bar.say("")
        with self._bar.reporting():
            self._startMasking()

    def _startMasking(self) -> None:
        volumeNode = self._volumes.currentNode()

        def done(segmentationNode: Any) -> None:
            if volumeNode is self._volumes.currentNode():
                self.editor.show(segmentationNode, volumeNode)
                _showIn3D(segmentationNode)

        ensureTorch()
        settings, points = jobSettings(MODULE_NAME), self._points.currentNode()
        self.logic.mask(volumeNode, settings, done, self._vertebrae.checked, points)

    def _onPaint(self) -> None:
        self._bar.say("")
        self._followSelection()
        volumeNode = self._volumes.currentNode()
        segmentationNode = self.editor.segmentationNode
        if segmentationNode is None or not segmentationNode.GetSegmentation().GetNumberOfSegments():
            segmentationNode = newSegmentation(volumeNode)
        self.editor.show(segmentationNode, volumeNode)
        self.editor.paint()

    def _withBone(self, action: Callable[[SegmentOnScan], None]) -> None:
        self._bar.say("")
        with self._bar.reporting():
            self._followSelection()
            bone = self.editor.bone()
            if bone is None:
                raise UserError(_("There is no segment yet. Click Mask bones first."))
            action(bone)

    def _onOpened(self, volumeNode: Any) -> None:
        self._volumes.setCurrentNode(volumeNode)
        self._followSelection()
        slicer.util.setSliceViewerLayers(background=volumeNode, fit=True)
        self._startMasking()


def _showIn3D(segmentationNode: Any) -> None:
    segmentationNode.CreateClosedSurfaceRepresentation()
    if slicer.app.layoutManager():
        slicer.util.resetThreeDViews()
