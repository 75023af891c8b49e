"""The module's panel: starts jobs, and keeps its parts in step with the scene."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import ctk
import qt
import slicer
from slicer.i18n import tr as _

from vertebra_labeler.errors import UserError
from vertebra_labeler.formats import MASK_ENDINGS
from VertebraLabelerLib.Dependencies import ensureTorch
from VertebraLabelerLib.JobBar import JobBar
from VertebraLabelerLib.ModelSettings import jobSettings, settingsSection
from VertebraLabelerLib.PointList import PointList
from VertebraLabelerLib.Sources import scanForExport
from VertebraLabelerLib.Widgets import askWhereToSave, button, row, textLabel, timer, volumeSelector
from VertebraLabelerLib.WorkerClient import sharedWorker

from .Editor import Editor
from .FolderWork import FolderWork
from .Logic import Logic
from .Registration import MODULE_NAME
from .Segments import SegmentOnScan, newSegmentation, otherVolumeOf, segmentationsOf
from .Skeleton import export, maskedVolume


class Panel:
    def __init__(self, layout: Any):
        self.logic = Logic(sharedWorker(), self)
        self._bar = JobBar(self.logic, self._refresh)
        self._refreshTimer = timer(0, self._refresh)
        self.editor = Editor(lambda: self._refreshTimer.start())
        self._folderWork: FolderWork | None = None
        self._shownVolume: Any = None
        self._shownSegmentation: Any = None
        self._active = False
        self._passedOver = ""
        for part in (
            self._buildInputs(),
            self.editor.widget,
            self._buildOutputs(),
            self._buildFolder(),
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

    def _buildOutputs(self) -> Any:
        def action(name: str, text: str, toolTip: str, act: Callable[[SegmentOnScan], None]) -> Any:
            return button(name, text, toolTip, lambda: self._withBone(act))

        self._outputs = qt.QWidget()
        self._outputs.objectName = "outputs"
        layout = qt.QVBoxLayout(self._outputs)
        layout.addLayout(
            row(
                action(
                    "export",
                    _("Export mask..."),
                    _("Write a .seg.nrrd, NIfTI or DICOM file, by the name's ending."),
                    self._export,
                ),
                action(
                    "saveCase",
                    _("Save as training case..."),
                    _(
                        "Add the scan and its Bone segment to a training folder, without header "
                        "fields or names."
                    ),
                    self._saveTrainingCase,
                ),
            )
        )
        layout.addLayout(
            row(
                action(
                    "removeBone",
                    _("Bone-removed volume"),
                    _("Make a copy of the CT with air in place of bone."),
                    lambda bone: _showVolume(maskedVolume(bone, False)),
                ),
                action(
                    "keepBone",
                    _("Bone-only volume"),
                    _("Make a copy of the CT with air in place of all else."),
                    lambda bone: _showVolume(maskedVolume(bone, True)),
                ),
            )
        )
        return self._outputs

    def _buildFolder(self) -> Any:
        self._choose = button(
            "chooseFolder",
            _("Open a folder..."),
            _("Work through its scans. Their masks go into its masks folder."),
            self._onChooseFolder,
        )
        self._saveNext = button(
            "saveNext",
            _("Save and next"),
            _("Save this mask, then open and mask the next scan."),
            lambda: self._withBone(self._saveAndNext),
        )
        self._skip = button("skip", _("Skip"), _("Leave this scan for later."), self._onSkip)
        self._folderStatus = textLabel("folderStatus")
        section = ctk.ctkCollapsibleButton()
        section.objectName, section.text = "folder", _("Folder of scans")
        layout = qt.QVBoxLayout(section)
        layout.addLayout(row(self._choose, self._saveNext, self._skip))
        layout.addWidget(self._folderStatus)
        return section

    def _refresh(self) -> None:
        # The editor changes the slice views' layers, which another module would not expect.
        if self._active and not slicer.mrmlScene.IsBatchProcessing():
            self._followSelection()
        volumeNode, busy, work = self._volumes.currentNode(), self.logic.busy, self._folderWork
        self._refreshTimer.stop()
        self._bar.update()
        for widget in (self._mask, self._paint):
            widget.enabled, widget.visible = volumeNode is not None, not busy
        self._outputs.enabled = not busy and self.editor.segmentationNode is not None
        self._choose.enabled = not busy
        self._skip.enabled = not busy and work is not None
        self._saveNext.enabled = not busy and work is not None and work.isOpen
        self._folderStatus.text = "\n".join(
            filter(None, [work.status() if work else "", self._passedOver])
        )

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

    def _export(self, bone: SegmentOnScan) -> None:
        names = _("Slicer segmentation"), "NIfTI", "NIfTI", _("DICOM Segmentation")
        if path := askWhereToSave(
            _("Export mask"), "bones", dict(zip(MASK_ENDINGS, names, strict=True))
        ):
            self._bar.say(export(bone, path, scanForExport(bone.volumeNode, path)))

    def _saveTrainingCase(self, bone: SegmentOnScan) -> None:
        if corpus := qt.QFileDialog.getExistingDirectory(
            slicer.util.mainWindow(), _("Training folder")
        ):
            self.logic.saveTrainingCase(bone, corpus)

    def _onChooseFolder(self) -> None:
        if folder := qt.QFileDialog.getExistingDirectory(
            slicer.util.mainWindow(), _("Folder of scans")
        ):
            with self._bar.reporting():
                earlier, self._folderWork = self._folderWork, FolderWork(Path(folder))
                if earlier:
                    earlier.skip()
                self._openNext(self._folderWork)

    def _saveAndNext(self, bone: SegmentOnScan) -> None:
        assert self._folderWork
        self._folderWork.save(bone)
        self._openNext(self._folderWork)

    def _onSkip(self) -> None:
        assert self._folderWork
        with self._bar.reporting():
            self._folderWork.skip()
            self._openNext(self._folderWork)

    def _openNext(self, work: FolderWork) -> None:
        self._passedOver = "\n".join(work.openNext())
        self._bar.say("" if work.isOpen else _("No scan is left to open in this folder."))
        if work.isOpen:
            self._volumes.setCurrentNode(work.volumeNode)
            self._followSelection()
            slicer.util.setSliceViewerLayers(background=work.volumeNode, fit=True)
            self._startMasking()


def _showVolume(volumeNode: Any) -> None:
    slicer.util.setSliceViewerLayers(background=volumeNode)


def _showIn3D(segmentationNode: Any) -> None:
    segmentationNode.CreateClosedSurfaceRepresentation()
    if slicer.app.layoutManager():
        slicer.util.resetThreeDViews()
