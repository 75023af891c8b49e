"""The module's panel: starts jobs, and keeps its parts in step with the scene."""

from collections.abc import Callable
from typing import Any

import qt
import slicer
from slicer.i18n import tr as _

from SpineAndBoneLib.Dependencies import ensureTorch
from SpineAndBoneLib.Export import scanForExport
from SpineAndBoneLib.Geometry import jumpTo
from SpineAndBoneLib.JobBar import JobBar
from SpineAndBoneLib.ModelSettings import jobSettings, settingsSection
from SpineAndBoneLib.Widgets import askWhereToSave, button, row, timer, volumeSelector
from SpineAndBoneLib.WorkerClient import sharedWorker
from vertebra_labeler.errors import UserError
from vertebra_labeler.shared.base.files import CENTRE_ENDINGS
from vertebra_labeler.shared.base.volume import Array

from .CorrectionTools import CorrectionTools
from .LevelsView import LevelsView
from .Logic import Logic
from .Review import Review
from .SliceViews import LevelCaptions

_MODULE = "VertebraLabeler"


class Panel:
    def __init__(self, layout: Any):
        self.logic = Logic(sharedWorker(), self)
        self._shown: object = None  # The draft that the widgets show.
        self._captions = LevelCaptions(self._captionLevels)
        self._bar = JobBar(self.logic, self._refresh)
        self._editTimer = timer(0, self._takeNodeEdits)
        for part in (
            self._buildInputs(),
            self._buildResults(),
            settingsSection(_MODULE, "vertebra-labeler"),
        ):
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
        self._bar.update()

    def onProgress(self, fraction: float) -> None:
        self._bar.showProgress(fraction)

    def onJobEnded(self, message: str) -> None:
        self._bar.say(message)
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
        volumes = self._volumes = volumeSelector()
        self._label = button(
            "label", _("Label vertebrae"), _("Find and name the vertebrae."), self._onLabel
        )
        widget = qt.QWidget()
        form = qt.QFormLayout(widget)
        form.addRow(_("CT volume:"), volumes)
        form.addRow(row(self._label, self._bar.progress, self._bar.cancel))
        form.addRow(self._bar.message)
        return widget

    def _buildResults(self) -> Any:
        self._levels = LevelsView(self._onLevelChosen)
        self._tools = CorrectionTools(self._act, lambda: self._levels.current)
        export = button(
            "export",
            _("Export points..."),
            _("Write the points as markups, VerSe JSON, CSV or DICOM, by the name's ending."),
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

    def _review(self) -> Review | None:
        return self.logic.reviewOf(self._volumes.currentNode())

    def _act(self, action: Callable[[Review], None]) -> None:
        self._bar.say("")
        with self._bar.reporting():
            if review := self._review():
                review.takeNodeEdits()
                action(review)

    def _takeNodeEdits(self) -> None:
        self._editTimer.stop()
        with self._bar.reporting():
            self.logic.takeNodeEdits()

    def _refresh(self) -> None:
        busy, review = self.logic.busy, None
        try:
            review = self._review()
        except UserError as error:
            self._bar.say(str(error))
        self._bar.update()
        self._label.enabled = self._volumes.currentNode() is not None
        self._label.visible = not busy
        self._results.visible = review is not None
        if review:
            if review.draft is not self._shown:
                self._levels.show(review)
            self._tools.show(review)
            self._saveCase.enabled = not busy and bool(review.draft.marks)
        self._shown = review.draft if review else None
        self._captions.update()

    def _onLabel(self) -> None:
        self._bar.say("")
        with self._bar.reporting():
            ensureTorch()
            self.logic.label(self._volumes.currentNode(), jobSettings(_MODULE))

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
        names = _("Slicer markups"), _("VerSe centroids"), _("Table"), _("DICOM Structured Report")
        kinds = dict(zip(CENTRE_ENDINGS, names, strict=True))
        if path := askWhereToSave(_("Export points"), "vertebrae", kinds):
            self.logic.export(review, path, scanForExport(review.points.volumeNode, path))
            self._bar.say(_("Saved {path}.").format(path=path))

    def _saveTrainingCase(self, review: Review) -> None:
        if corpus := qt.QFileDialog.getExistingDirectory(
            slicer.util.mainWindow(), _("Training folder")
        ):
            self.logic.saveTrainingCase(review, corpus)


def _shortcut(keys: str, action: Callable[[], None]) -> Any:
    shortcut = qt.QShortcut(qt.QKeySequence(keys), slicer.util.mainWindow())
    shortcut.enabled = False
    shortcut.connect("activated()", action)
    return shortcut
