"""The module's panel: starts jobs, and keeps its parts in step with the scene."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import slicer
from slicer.i18n import tr as _

from SpineAndBoneLib.Geometry import centreIn3D
from SpineAndBoneLib.JobBar import JobBar
from SpineAndBoneLib.ModelSettings import jobSettings, settingsSection
from SpineAndBoneLib.Selections import Selections
from SpineAndBoneLib.Widgets import loadUi, onClick
from vertebra_labeler.errors import UserError
from VertebraLabelerLib.PointList import PointList

from .Editor import Editor
from .FolderSection import FolderSection
from .OutputButtons import OutputButtons
from .Registration import MODULE_NAME
from .Scene.Logic import Logic
from .Scene.NewSegmentation import completeBone, newSegmentation
from .Scene.OwnVolume import tieToVolume
from .Scene.Segments import otherVolumeOf, segmentationsOf
from .Scene.Surfaces import showSurfaces
from .Scene.Unedited import rememberUnedited
from .Watcher import watchScene


class Panel:
    def __init__(self, layout: Any, getParameterNode: Callable[[], Any]):
        self._widget, ui = loadUi(Path(__file__).parents[1], MODULE_NAME)
        self._ui = ui
        self._settings = settingsSection(MODULE_NAME, "bone-masking")
        layout.addWidget(self._widget)
        layout.addWidget(self._settings)
        layout.addStretch(1)

        self._active = False
        self._shownVolume: Any = None
        self._shownSegmentation: Any = None
        self._pointsVolume: Any = None  # The volume that the point list was selected for.
        self.logic = Logic()
        self._bar = JobBar(self.logic, self._refresh, ui.progress, ui.cancel, ui.message)
        self.editor = Editor(self._bar.refreshSoon)
        ui.editorFrame.layout().addWidget(self.editor.widget)
        self._outputs = OutputButtons(ui, self.logic, self._bar, self._selectedNodes)
        self._folder = FolderSection(ui, self._bar, self._selectedNodes, self._onOpened)
        self._selections = Selections(
            getParameterNode,
            {"volume": ui.volume, "points": ui.points},
            {"vertebrae": ui.vertebrae, "bones": ui.bones},
            self._onSelectionsRestored,
        )
        onClick(ui.mask, self._bar.act, self._mask)
        onClick(ui.paint, self._bar.act, self._paint)
        ui.volume.connect("currentNodeChanged(bool)", lambda _valid: self._bar.refreshSoon())
        self._selections.restore()
        self._refresh()

    def setActive(self, active: bool) -> None:
        self._active = active
        self.editor.setActive(active)
        self._refresh()
        if active and self._ui.points.currentNode() is None:
            self._offerPoints()

    def cleanup(self) -> None:
        self.editor.cleanup()
        self.logic.close()
        self.logic.worker.stopIfIdle()
        self._selections.cleanup()
        self._bar.cleanup()

    def _refresh(self) -> None:
        ui = self._ui
        sceneIsChanging = self._selections.restoring or slicer.mrmlScene.IsBatchProcessing()
        if not sceneIsChanging:
            # The editor changes the slice views' layers, which another module would not expect.
            if self._active:
                self._followSelection()
            self._outputs.update(self.editor.segmentationNode, self.editor.volumeNode)
        self._bar.update()
        for button in (ui.mask, ui.paint):
            button.enabled = ui.volume.currentNode() is not None
            button.visible = not self.logic.busy
        self._folder.update(self.logic.busy)

    def _followSelection(self) -> None:
        """Keeps a segmentation with its own volume, whichever of the two the user changed."""
        segmentation = self.editor.segmentationNode
        volumeNode = self._ui.volume.currentNode()
        if segmentation is not self._shownSegmentation:
            if other := otherVolumeOf(segmentation, volumeNode):
                self._ui.volume.setCurrentNode(other)
                volumeNode = self._ui.volume.currentNode()
                segmentation = segmentation if volumeNode is other else None
        elif volumeNode is not self._shownVolume:
            segmentation = None
        if volumeNode is not self._pointsVolume:
            self._offerPoints()
        isVisible = segmentation and segmentation.GetDisplayVisibility()
        if volumeNode is not self._shownVolume and not isVisible:
            segmentation = _segmentationInUse(volumeNode)
        if segmentation and segmentation is not self._shownSegmentation:
            tieToVolume(segmentation, volumeNode)
            completeBone(segmentation)
            rememberUnedited(segmentation, volumeNode)
            watchScene()
        self._shownVolume = volumeNode
        self._shownSegmentation = segmentation
        self.editor.show(segmentation, volumeNode)

    def _selectedNodes(self) -> tuple[Any, Any]:
        self._followSelection()
        if self.editor.segmentationNode is None or self.editor.volumeNode is None:
            raise UserError(_("There is no segment yet. Click Mask bones first."))
        return self.editor.segmentationNode, self.editor.volumeNode

    def _onSelectionsRestored(self) -> None:
        hasPoints = self._ui.points.currentNode() is not None
        self._pointsVolume = self._ui.volume.currentNode() if hasPoints else None
        self._bar.refreshSoon()

    def _offerPoints(self) -> None:
        volumeNode = self._pointsVolume = self._ui.volume.currentNode()
        points = PointList.of(volumeNode) if volumeNode else None
        self._ui.points.setCurrentNode(points.node if points else None)

    def _mask(self) -> None:
        ui = self._ui
        volumeNode = ui.volume.currentNode()

        def done(segmentationNode: Any) -> None:
            if volumeNode is ui.volume.currentNode():
                self.editor.show(segmentationNode, volumeNode)
                _showIn3D(segmentationNode)

        settings = jobSettings(MODULE_NAME)
        pointsNode = ui.points.currentNode()
        self.logic.mask(
            volumeNode,
            settings,
            done,
            ui.vertebrae.checked,
            pointsNode,
            ui.bones.checked,
            toPaint=True,
        )

    def _paint(self) -> None:
        self._followSelection()
        volumeNode = self._ui.volume.currentNode()
        # A script may have masked the volume since it was selected.
        segmentationNode = self.editor.segmentationNode or _segmentationInUse(volumeNode)
        if segmentationNode is None or not segmentationNode.GetSegmentation().GetNumberOfSegments():
            segmentationNode = newSegmentation(volumeNode)
        self.editor.show(segmentationNode, volumeNode)
        self.editor.paint()

    def _onOpened(self, volumeNode: Any) -> None:
        self._ui.volume.setCurrentNode(volumeNode)
        self._followSelection()
        slicer.util.setSliceViewerLayers(background=volumeNode, fit=True)
        self._mask()


def _segmentationInUse(volumeNode: Any) -> Any:
    """The volume's newest segmentation that is visible, as earlier masks are hidden."""
    own = sorted(segmentationsOf(volumeNode), key=lambda node: node.GetDisplayVisibility())
    return own[-1] if own else None


def _showIn3D(segmentationNode: Any) -> None:
    showSurfaces(segmentationNode)
    centreIn3D(segmentationNode)
