"""The effect at work: it follows the editor's choice of volume and segment."""

from pathlib import Path
from typing import Any

import slicer
import vtk
from slicer.i18n import tr as _

from BoneMaskingLib.Registration import MODULE_NAME
from BoneMaskingLib.Scene.Canvases import Canvases
from BoneMaskingLib.Scene.SegmentOnScan import SegmentOnScan
from BoneMaskingLib.Scene.Segments import SEGMENT_EVENTS, boneSegmentId
from SpineAndBoneLib.JobBar import JobBar
from SpineAndBoneLib.ModelSettings import jobSettings
from SpineAndBoneLib.Widgets import loadUi, onClick, timer
from vertebra_labeler.errors import UserError

from .Gestures import DoubleClicksIn3D
from .PaintOptions import PaintOptions
from .PausedSurfaces import pausedSurfaces
from .Tour import Tour
from .TourControls import Action, TourControls
from .Workspace import Workspace

_SETTLE_MS = 60  # Quick strokes share one update of the 3D view.


class PaintTool(slicer.util.VTKObservationMixin):
    def __init__(self, effect: Any):
        super().__init__()
        self._effect = effect
        self._active = False
        self.workspace: Workspace | None = None
        self._doubleClicks = DoubleClicksIn3D(self.onInteraction)
        self._updateTimer = timer(_SETTLE_MS, self._update)
        self._meshTimer = timer(0, self._buildMeshes)
        self._canvases = Canvases()

        self._widget, ui = loadUi(Path(__file__).parents[2], "SupervoxelPaint")
        self._ui = ui
        effect.addOptionsWidget(self._widget)
        self._options = PaintOptions(effect, ui)
        self._bar = JobBar(
            self._canvases,
            self._showState,
            ui.supervoxel_progress,
            ui.supervoxel_cancel,
            ui.supervoxel_message,
        )
        onClick(ui.makeSupervoxels, self._bar.act, self._makeSupervoxels)
        self._tourControls = TourControls(ui, self._onTour)
        onClick(ui.learn, self._startTour, Tour.learn)
        onClick(ui.review, self._startTour, Tour.review)

    def setActive(self, active: bool) -> None:
        self._active = active
        self._canvases.forgetThings()
        self._bar.say("")
        self.onParametersChanged()
        if active and not (self.workspace or self._canvases.busy or self._bar.hasMessage):
            self._bar.act(self._makeSupervoxels)

    def cleanup(self) -> None:
        self.setActive(False)
        self._canvases.close()
        self._tourControls.cleanup()
        self._bar.cleanup()

    def onParametersChanged(self) -> None:
        self._options.show()
        self._update()

    def onInteraction(self, interactor: Any, event: int, viewWidget: Any) -> bool:
        pressed = event in (
            vtk.vtkCommand.LeftButtonPressEvent,
            vtk.vtkCommand.LeftButtonDoubleClickEvent,
        )
        # A stroke must never land on what was selected a moment ago.
        if pressed and self._updateTimer.active:
            self._follow()
        if self.workspace is None:
            return False
        try:
            return self.workspace.gestures.handle(interactor, event, viewWidget)
        except UserError as error:
            self._bar.say(str(error))
            return True

    def onViewChanged(self, viewWidget: Any) -> None:
        if self.workspace:
            self.workspace.updateOutlines()
            self.workspace.gestures.onViewChanged(viewWidget)

    def _target(self) -> SegmentOnScan | None:
        editorNode = self._effect.parameterSetNode() if self._active else None
        if editorNode is None or slicer.mrmlScene.IsClosing():
            return None
        target = SegmentOnScan(
            editorNode.GetSegmentationNode(),
            editorNode.GetSelectedSegmentID() or "",
            editorNode.GetSourceVolumeNode(),
        )
        return target if target.node and target.volumeNode and target.segment else None

    def _follow(self) -> None:
        """Opens the workspace that the editor's selection calls for."""
        target = self._target()
        things = None
        try:
            things = self._canvases.thingsOf(target.node, target.volumeNode) if target else None
        except UserError as error:
            self._bar.say(str(error))
        if self.workspace and not (target and things and self.workspace.isFor(things, target)):
            workspace = self.workspace
            self.workspace = None
            workspace.close()
            if not (target and things and target.node is workspace.painter.target.node):
                pausedSurfaces().resume()
        if target and things and not self.workspace:
            self.workspace = Workspace(self._effect, things, target, self._options)
        self._doubleClicks.watch(self.workspace is not None)
        self._observe(target)

    def _observe(self, target: SegmentOnScan | None) -> None:
        self.removeObservers()
        if self._active and (editorNode := self._effect.parameterSetNode()):
            self.addObserver(editorNode, vtk.vtkCommand.ModifiedEvent, self._onChanged)
            self.addObserver(slicer.mrmlScene, slicer.mrmlScene.StartCloseEvent, self._onClosing)
        if target:
            for event in SEGMENT_EVENTS:
                self.addObserver(target.node, event, self._onChanged)
            for event in (vtk.vtkCommand.ModifiedEvent, target.volumeNode.ImageDataModifiedEvent):
                self.addObserver(target.volumeNode, event, self._onChanged)

    def _update(self) -> None:
        if self._active and self.workspace and self.workspace.gestures.dragging and self._target():
            return
        with self._bar.reporting():
            self._follow()
            if self.workspace:
                self.workspace.update()
                self._meshTimer.start()
        self._updateTimer.stop()

    def _buildMeshes(self) -> None:
        if self._updateTimer.active or not self.workspace or self.workspace.buildMeshes():
            self._meshTimer.stop()  # An update that is due starts it again.

    def _onChanged(self, *_event: object) -> None:
        self._updateTimer.start()

    def _onClosing(self, *_event: object) -> None:
        self._update()

    def _showState(self) -> None:
        self._bar.update()
        self._ui.paintOptions.enabled = self.workspace is not None
        self._ui.makeSupervoxels.visible = not self.workspace and not self._canvases.busy
        self._tourControls.show(self.workspace.tour if self.workspace else None)

    def _makeSupervoxels(self) -> None:
        if target := self._target():
            self._canvases.make(target.volumeNode, jobSettings(MODULE_NAME), self._onChanged)

    def _startTour(self, start: Action) -> None:
        """A review and learning are about bone, so they select that segment."""
        if target := self._target():
            if segmentId := boneSegmentId(target.node):
                self._effect.parameterSetNode().SetSelectedSegmentID(segmentId)
                self._onTour(start)
            else:
                self._bar.say(_("This works on the segment named Bone, and there is none."))

    def _onTour(self, action: Action) -> None:
        def run() -> str:
            self._follow()
            return action(self.workspace.tour) if self.workspace else ""

        self._bar.act(run)
