"""The effect at work: it follows the editor's choice of volume and segment."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import slicer
import vtk

from BoneMaskingLib.Registration import MODULE_NAME
from BoneMaskingLib.Scene.Canvases import Canvases
from BoneMaskingLib.Scene.SegmentOnScan import SegmentOnScan
from BoneMaskingLib.Scene.Segments import SEGMENT_EVENTS
from SpineAndBoneLib.JobBar import JobBar
from SpineAndBoneLib.ModelSettings import jobSettings
from SpineAndBoneLib.Widgets import loadUi, onClick, timer
from vertebra_labeler.errors import UserError

from .Gestures import DoubleClicksIn3D
from .PaintOptions import PaintOptions
from .Surfaces import SurfacePause
from .Workspace import Workspace

_SETTLE_MS = 60  # Quick strokes share one update of the 3D view.


class PaintTool(slicer.util.VTKObservationMixin):
    def __init__(self, effect: Any):
        super().__init__()
        self._effect = effect
        self._active = False
        self.workspace: Workspace | None = None
        self._surface = SurfacePause()
        self._doubleClicks = DoubleClicksIn3D(self.onInteraction)
        self._updateTimer = timer(_SETTLE_MS, self._update)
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
        onClick(ui.learn, self._withWorkspace, lambda workspace: workspace.painter.learn())
        onClick(ui.nextDoubtful, self._withWorkspace, Workspace.showNextDoubtful)

    def setActive(self, active: bool) -> None:
        self._active = active
        self._bar.say("")
        self.onParametersChanged()
        if active and not (self.workspace or self._canvases.busy or self._bar.hasMessage):
            self._bar.act(self._makeSupervoxels)

    def cleanup(self) -> None:
        self.setActive(False)
        self._canvases.close()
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

    def onViewChanged(self, _viewWidget: Any) -> None:
        if self.workspace:
            self.workspace.updateOutlines()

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
        canvas = None
        try:
            canvas = self._canvases.canvasOf(target.volumeNode) if target else None
        except UserError as error:
            self._bar.say(str(error))
        if self.workspace and not (target and canvas and self.workspace.isFor(canvas, target)):
            workspace = self.workspace
            self.workspace = None
            workspace.close()
        if target and canvas and not self.workspace:
            self.workspace = Workspace(
                self._effect, canvas, target, self._options, self._surface.apply
            )
        self._surface.follow(target.node if target and self.workspace else None)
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
        self._updateTimer.stop()

    def _onChanged(self, *_event: object) -> None:
        self._updateTimer.start()

    def _onClosing(self, *_event: object) -> None:
        self._update()

    def _showState(self) -> None:
        self._bar.update()
        self._ui.paintOptions.enabled = self.workspace is not None
        self._ui.makeSupervoxels.visible = not self.workspace and not self._canvases.busy

    def _makeSupervoxels(self) -> None:
        if target := self._target():
            self._canvases.make(target.volumeNode, jobSettings(MODULE_NAME), self._onChanged)

    def _withWorkspace(self, action: Callable[[Workspace], str]) -> None:
        def run() -> str:
            self._follow()
            return action(self.workspace) if self.workspace else ""

        self._bar.act(run)
