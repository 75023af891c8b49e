"""The module's panel: starts jobs, and keeps its parts in step with the scene."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import qt
import slicer
from slicer.i18n import tr as _

from SpineAndBoneLib.Geometry import jumpTo
from SpineAndBoneLib.JobBar import JobBar
from SpineAndBoneLib.ModelSettings import jobSettings, settingsSection
from SpineAndBoneLib.Selections import Selections
from SpineAndBoneLib.Widgets import askFolder, askWhereToSave, loadUi, onClick, timer
from vertebra_labeler.corrections import Draft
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
    def __init__(self, layout: Any, getParameterNode: Callable[[], Any]):
        self._widget, ui = loadUi(Path(__file__).parents[1], _MODULE)
        self._ui = ui
        self._settings = settingsSection(_MODULE, "vertebra-labeler")
        layout.addWidget(self._widget)
        layout.addWidget(self._settings)
        layout.addStretch(1)

        self._editTimer = timer(0, self._takeNodeEdits)
        self.logic = Logic(self._onSceneEdited)
        self._shownDraft: Draft | None = None
        self._bar = JobBar(self.logic, self._refresh, ui.progress, ui.cancel, ui.message)
        self._captions = LevelCaptions(self._captionLevels)
        self._levels = LevelsView(ui, self._onLevelSelected)
        self._tools = CorrectionTools(ui, self._withReview, lambda: self._levels.selected)
        self._selections = Selections(
            getParameterNode, {"volume": ui.volume}, {}, self._onSceneEdited
        )
        self._shortcuts = [
            _shortcut("Ctrl+Up", lambda: self._levels.step(-1)),
            _shortcut("Ctrl+Down", lambda: self._levels.step(1)),
            _shortcut("Ctrl+Z", lambda: self._withReview(Review.undo)),
            _shortcut("Ctrl+Y", lambda: self._withReview(Review.redo)),
        ]
        onClick(ui.label, self._bar.act, self._label)
        onClick(ui.export, self._withReview, self._export)
        onClick(ui.saveCase, self._withReview, self._saveTrainingCase)
        ui.volume.connect("currentNodeChanged(bool)", lambda _valid: self._onSceneEdited())
        self._selections.restore()
        self._refresh()

    def setActive(self, active: bool) -> None:
        """Lets the keys work only while the module is in front, as other modules use them too."""
        for shortcut in self._shortcuts:
            shortcut.enabled = active

    def cleanup(self) -> None:
        self.setActive(False)
        self.logic.close()
        self.logic.worker.stopIfIdle()
        self._captions.cleanup()
        self._selections.cleanup()
        self._bar.cleanup()
        self._editTimer.stop()

    def _review(self) -> Review | None:
        return self.logic.reviewOf(self._ui.volume.currentNode())

    def _withReview(self, action: Callable[[Review], str | None]) -> None:
        """Runs an action on the selected volume's review, and reports on it."""
        self._bar.act(lambda: action(self.logic.currentReviewOf(self._ui.volume.currentNode())))

    def _onSceneEdited(self) -> None:
        self._editTimer.start()

    def _takeNodeEdits(self) -> None:
        self._editTimer.stop()
        with self._bar.reporting():
            self.logic.takeNodeEdits()

    def _refresh(self) -> None:
        ui = self._ui
        try:
            review = self._review()
        except UserError as error:
            review = None
            self._bar.say(str(error))
        self._bar.update()
        ui.label.enabled = ui.volume.currentNode() is not None
        ui.label.visible = not self.logic.busy
        ui.results.visible = review is not None
        if review:
            if review.draft is not self._shownDraft:
                self._levels.show(review)
            self._tools.show(review)
            ui.saveCase.enabled = not self.logic.busy and bool(review.draft.marks)
        self._shownDraft = review.draft if review else None
        self._captions.update()

    def _label(self) -> None:
        self.logic.label(self._ui.volume.currentNode(), jobSettings(_MODULE), self._onLabelled)

    def _onLabelled(self, review: Review) -> None:
        volumeNode = review.points.volumeNode
        if volumeNode is self._ui.volume.currentNode():
            slicer.util.setSliceViewerLayers(background=volumeNode)
            if positions := list(review.points.worldPositions().values()):
                jumpTo(positions[len(positions) // 2], centred=True)

    def _onLevelSelected(self, level: str) -> None:
        if (review := self._review()) and level in (positions := review.points.worldPositions()):
            jumpTo(positions[level])
            self._tools.show(review)

    def _captionLevels(self, volumeId: str | None) -> dict[str, Array]:
        """A volume's levels as the captions name them, with their RAS positions."""
        volumeNode = slicer.mrmlScene.GetNodeByID(volumeId) if volumeId else None
        review = self.logic.openReviews.get(volumeNode)
        if review is None:
            return {}
        positions = review.points.worldPositions()
        return {
            vertebra.level if vertebra.sure else f"{vertebra.level}?": positions[vertebra.level]
            for vertebra in review.draft.labelling.vertebrae
            if vertebra.level in positions
        }

    def _export(self, review: Review) -> str:
        names = _("Slicer markups"), _("VerSe centroids"), _("Table"), _("DICOM Structured Report")
        formats = dict(zip(CENTRE_ENDINGS, names, strict=True))
        path = askWhereToSave(_("Export points"), "vertebrae", formats)
        return self.logic.export(review, path, askFolder) if path else ""

    def _saveTrainingCase(self, review: Review) -> None:
        self._bar.saveTrainingCase(lambda corpus: self.logic.saveTrainingCase(review, corpus))


def _shortcut(keys: str, action: Callable[[], None]) -> Any:
    shortcut = qt.QShortcut(qt.QKeySequence(keys), slicer.util.mainWindow())
    shortcut.enabled = False
    shortcut.connect("activated()", action)
    return shortcut
