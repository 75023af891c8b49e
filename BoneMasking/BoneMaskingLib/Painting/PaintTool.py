"""The effect at work: it follows the editor's choice of volume and segment."""

from collections.abc import Callable
from typing import Any

import qt
import slicer
import vtk
from slicer.i18n import tr as _

from BoneMaskingLib.Registration import MODULE_NAME
from BoneMaskingLib.Scene.Canvases import Canvases
from BoneMaskingLib.Scene.SegmentOnScan import SegmentOnScan
from SpineAndBoneLib.Dependencies import ensureTorch
from SpineAndBoneLib.JobBar import JobBar
from SpineAndBoneLib.ModelSettings import jobSettings
from SpineAndBoneLib.Widgets import button, row, timer
from SpineAndBoneLib.WorkerClient import sharedWorker
from vertebra_labeler.errors import UserError

from .Gestures import DoubleClicksIn3D
from .PaintOptions import PaintOptions
from .Surfaces import SurfacePause
from .Workspace import Workspace

_SETTLE_MS = 60  # Quick strokes share one update of the 3D view.


class PaintTool(slicer.util.VTKObservationMixin):
    def __init__(self, effect: Any):
        super().__init__()
        self._effect, self._active = effect, False
        self.workspace: Workspace | None = None
        self._surface, self._doubleClicks = SurfacePause(), DoubleClicksIn3D(self.onInteraction)
        self.canvases = Canvases(sharedWorker(), self)
        self._bar = JobBar(self.canvases, self._showState, "supervoxel_")
        self._updateTimer = timer(_SETTLE_MS, self._update)
        self._options = PaintOptions(
            self._update,
            lambda: self._act(lambda workspace: workspace.painter.learn()),
            lambda: self._act(Workspace.showNextDoubtful),
        )
        self._make = button(
            "makeSupervoxels",
            _("Make supervoxels"),
            _("Cut the source volume into supervoxels."),
            self._onMake,
        )
        frame = qt.QWidget()
        layout = qt.QVBoxLayout(frame)
        layout.addLayout(row(self._make, self._bar.progress, self._bar.cancel))
        layout.addWidget(self._options.widget)
        layout.addWidget(self._bar.message)
        effect.addOptionsWidget(frame)

    def setActive(self, active: bool) -> None:
        self._active = active
        self._bar.say("")
        self._update()
        if active and not self.workspace and not self.canvases.busy and not self._bar.message.text:
            self._onMake()

    def cleanup(self) -> None:
        self.setActive(False)
        self.canvases.cancel()
        self.canvases.removeObservers()

    def onProgress(self, fraction: float) -> None:
        self._bar.showProgress(fraction)

    def onJobEnded(self, message: str) -> None:
        self._bar.say(message)
        self._showState()
        self._updateTimer.start()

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
        target, canvas = self._target(), None
        try:
            canvas = self.canvases.canvasOf(target.volumeNode) if target else None
        except UserError as error:
            self._bar.say(str(error))
        if self.workspace and not (target and canvas and self.workspace.isFor(canvas, target)):
            workspace, self.workspace = self.workspace, None
            workspace.close()
        if target and canvas and not self.workspace:
            self.workspace = Workspace(
                self._effect, canvas, target, self._options, self._surface.apply
            )
        self._surface.follow(target.node if target and self.workspace else None)
        self._doubleClicks.watch(self.workspace is not None)
        self.removeObservers()
        if self._active and (editorNode := self._effect.parameterSetNode()):
            self.addObserver(editorNode, vtk.vtkCommand.ModifiedEvent, self._onChanged)
            self.addObserver(slicer.mrmlScene, slicer.mrmlScene.StartCloseEvent, self._onClosing)
        if target:
            for event in (
                "SourceRepresentationModified",
                "SegmentModified",
                "SegmentRemoved",
                "ContainedRepresentationNamesModified",
            ):
                self.addObserver(
                    target.node, getattr(slicer.vtkSegmentation, event), self._onChanged
                )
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
        self._options.widget.enabled = self.workspace is not None
        self._make.visible = not self.workspace and not self.canvases.busy

    def _onMake(self) -> None:
        self._bar.say("")
        with self._bar.reporting():
            if target := self._target():
                ensureTorch()
                self.canvases.make(target.volumeNode, jobSettings(MODULE_NAME))

    def _act(self, action: Callable[[Workspace], str]) -> None:
        with self._bar.reporting():
            self._follow()
            if self.workspace:
                self._bar.say(action(self.workspace))
