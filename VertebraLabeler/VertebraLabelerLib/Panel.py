"""The module's panel: starts jobs, and keeps its parts in step with the scene."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import ctk
import qt
import slicer
from slicer.i18n import tr as _

from vertebra_labeler.errors import UserError
from vertebra_labeler.markups import ENDING
from vertebra_labeler.volume import Array

from .CorrectionTools import CorrectionTools
from .Dependencies import ensureTorch
from .LevelsView import LevelsView
from .Logic import Logic
from .Review import Review
from .SliceViews import LevelCaptions, jumpTo
from .Widgets import button, row, textLabel
from .WorkerClient import sharedWorker

_POLL_MS = 20
_MODEL_SETTING, _GPU_SETTING = "VertebraLabeler/Model", "VertebraLabeler/UseGpu"


class Panel:
    def __init__(self, layout: Any):
        self.logic = Logic(sharedWorker(), self)
        self._shown: object = None  # The draft that the widgets show.
        self._captions = LevelCaptions(self._captionLevels)
        self._pollTimer = _timer(_POLL_MS, self.logic.worker.poll)
        self._editTimer = _timer(0, self._takeNodeEdits)
        for part in (self._buildInputs(), self._buildResults(), self._buildSettings()):
            layout.addWidget(part)
        layout.addStretch(1)
        self._shortcuts = [
            _shortcut("Ctrl+Up", lambda: self._levels.step(-1)),
            _shortcut("Ctrl+Down", lambda: self._levels.step(1)),
            _shortcut("Ctrl+Z", lambda: self._act(Review.undo)),
            _shortcut("Ctrl+Y", lambda: self._act(Review.redo)),
        ]
        self._volumes.setMRMLScene(slicer.mrmlScene)
        self._volumes.connect("currentNodeChanged(bool)", lambda _valid: self.onSceneEdited())
        self._refresh()

    def setActive(self, active: bool) -> None:
        """The keys work only while the module is in front, as other modules use them too."""
        for shortcut in self._shortcuts:
            shortcut.enabled = active

    def cleanup(self) -> None:
        self.setActive(False)
        self.logic.cleanup()
        self._captions.cleanup()
        self._volumes.setMRMLScene(None)
        self._editTimer.stop()

    def onProgress(self, fraction: float) -> None:
        self._progress.value = round(100 * fraction)

    def onJobEnded(self, message: str) -> None:
        self._pollTimer.stop()
        self._say(message)
        self.onSceneEdited()

    def onLabelled(self, volumeNode: Any) -> None:
        review = self.logic.reviewOf(volumeNode)
        if review and volumeNode is self._volumes.currentNode():
            slicer.util.setSliceViewerLayers(background=volumeNode)
            if positions := list(review.points.worldPositions().values()):
                jumpTo(positions[len(positions) // 2], centred=True)

    def onSceneEdited(self) -> None:
        self._editTimer.start()

    def _buildInputs(self) -> Any:
        volumes = self._volumes = slicer.qMRMLNodeComboBox()
        volumes.objectName, volumes.nodeTypes = "volume", ["vtkMRMLScalarVolumeNode"]
        volumes.showChildNodeTypes = volumes.addEnabled = volumes.removeEnabled = False
        self._label = button(
            "label", _("Label vertebrae"), _("Find and name the vertebrae."), self._onLabel
        )
        self._cancel = button("cancel", _("Cancel"), _("Stop the job."), self.logic.cancel)
        self._progress, self._message = qt.QProgressBar(), textLabel("message")
        self._progress.objectName, self._message.visible = "progress", False
        widget = qt.QWidget()
        form = qt.QFormLayout(widget)
        form.addRow(_("CT volume:"), volumes)
        form.addRow(row(self._label, self._progress, self._cancel))
        form.addRow(self._message)
        return widget

    def _buildResults(self) -> Any:
        self._levels = LevelsView(self._onLevelChosen)
        self._tools = CorrectionTools(self._act, lambda: self._levels.current)
        export = button(
            "export",
            _("Export points..."),
            _("Write the points as a markups file."),
            lambda: self._act(self._export),
        )
        self._saveCase = button(
            "saveCase",
            _("Save as training case..."),
            _("Add the scan and its points to a training folder, without header fields or names."),
            lambda: self._act(self._saveTrainingCase),
        )
        self._results = qt.QWidget()
        self._results.objectName = "results"
        layout = qt.QVBoxLayout(self._results)
        for part in (self._levels.layout, self._tools.layout, row(export, self._saveCase)):
            layout.addLayout(part)
        return self._results

    def _buildSettings(self) -> Any:
        self._useGpu = qt.QCheckBox(_("Use the GPU if there is one"))
        self._useGpu.objectName = "useGpu"
        self._useGpu.checked = slicer.util.settingsValue(
            _GPU_SETTING, True, converter=slicer.util.toBool
        )
        self._useGpu.connect(
            "toggled(bool)", lambda checked: qt.QSettings().setValue(_GPU_SETTING, checked)
        )
        self._model = ctk.ctkPathLineEdit()
        self._model.objectName, self._model.filters = "model", ctk.ctkPathLineEdit.Dirs
        self._model.toolTip = _(
            "A folder that vertebra-labeler train wrote. Leave it empty for the shipped model."
        )
        self._model.currentPath = slicer.util.settingsValue(_MODEL_SETTING, "")
        self._model.connect(
            "currentPathChanged(QString)",
            lambda path: qt.QSettings().setValue(_MODEL_SETTING, path),
        )
        section = ctk.ctkCollapsibleButton()
        section.objectName, section.text = "settings", _("Settings")
        form = qt.QFormLayout(section)
        form.addRow(self._useGpu)
        form.addRow(_("Own model:"), self._model)
        section.collapsed = not self._model.currentPath
        return section

    def _review(self) -> Review | None:
        return self.logic.reviewOf(self._volumes.currentNode())

    def _say(self, message: str) -> None:
        self._message.text, self._message.visible = message[:1].upper() + message[1:], bool(message)

    @contextmanager
    def _reporting(self) -> Iterator[None]:
        try:
            yield
        except (UserError, OSError) as error:
            self._say(str(error))
        self._refresh()

    def _act(self, action: Callable[[Review], None]) -> None:
        self._say("")
        with self._reporting():
            if review := self._review():
                review.takeNodeEdits()
                action(review)

    def _takeNodeEdits(self) -> None:
        self._editTimer.stop()
        with self._reporting():
            self.logic.takeNodeEdits()

    def _refresh(self) -> None:
        busy, review = self.logic.busy, None
        try:
            review = self._review()
        except UserError as error:
            self._say(str(error))
        if busy and not self._pollTimer.active:
            self._progress.value = 0
            self._pollTimer.start()
        self._label.enabled = self._volumes.currentNode() is not None
        self._label.visible, self._progress.visible, self._cancel.visible = not busy, busy, busy
        self._results.visible = review is not None
        if review:
            if review.draft is not self._shown:
                self._levels.show(review)
            self._tools.show(review)
            self._saveCase.enabled = not busy and bool(review.draft.marks)
        self._shown = review.draft if review else None
        self._captions.update()

    def _onLabel(self) -> None:
        self._say("")
        with self._reporting():
            ensureTorch()
            self.logic.label(
                self._volumes.currentNode(), self._model.currentPath, self._useGpu.checked
            )

    def _onLevelChosen(self, level: str) -> None:
        if (review := self._review()) and level in (positions := review.points.worldPositions()):
            jumpTo(positions[level])
            self._tools.show(review)

    def _captionLevels(self, volumeId: str | None) -> dict[str, Array]:
        review = self.logic.openReviews.get(
            slicer.mrmlScene.GetNodeByID(volumeId) if volumeId else None
        )
        if review is None:
            return {}
        positions = review.points.worldPositions()
        vertebrae = [v for v in review.draft.labelling.vertebrae if v.level in positions]
        return {v.level + "?" * (not v.sure): positions[v.level] for v in vertebrae}

    def _export(self, review: Review) -> None:
        name = qt.QFileDialog.getSaveFileName(
            slicer.util.mainWindow(),
            _("Export points"),
            "vertebrae" + ENDING,
            _("Markups") + f" (*{ENDING})",
        )
        if not name:
            return
        path = Path(name if name.lower().endswith(ENDING) else name.removesuffix(".json") + ENDING)
        # The dialog asked about replacing only the name as typed.
        if path != Path(name) and path.exists():
            raise UserError(
                _("{path} exists. Choose it by its full name to replace it.").format(path=path)
            )
        self.logic.export(review, path)
        self._say(_("Saved {path}.").format(path=path))

    def _saveTrainingCase(self, review: Review) -> None:
        if corpus := qt.QFileDialog.getExistingDirectory(
            slicer.util.mainWindow(), _("Training folder")
        ):
            self.logic.saveTrainingCase(review, corpus)


def _timer(milliseconds: int, action: Callable[[], None]) -> Any:
    timer = qt.QTimer()
    timer.interval = milliseconds
    timer.connect("timeout()", action)
    return timer


def _shortcut(keys: str, action: Callable[[], None]) -> Any:
    shortcut = qt.QShortcut(qt.QKeySequence(keys), slicer.util.mainWindow())
    shortcut.enabled = False
    shortcut.connect("activated()", action)
    return shortcut
