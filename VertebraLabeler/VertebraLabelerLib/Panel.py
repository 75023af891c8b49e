"""The module's panel: starts jobs, and keeps its parts in step with the scene."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import qt
import slicer

from SpineAndBoneLib.JobBar import JobBar
from SpineAndBoneLib.JobLogic import POLL_MS
from SpineAndBoneLib.ModelSettings import jobSettings, settingsSection
from SpineAndBoneLib.Selections import Selections
from SpineAndBoneLib.Widgets import loadUi, onClick, timer
from vertebra_labeler.constraints import as_position
from vertebra_labeler.errors import UserError
from vertebra_labeler.shared.base.volume import Array

from .CorrectionTools import CorrectionTools
from .LevelsView import LevelsView
from .Logic import Logic
from .Measuring import askToMeasure, goOnMeasuring
from .Orientation import turnViewsBack
from .OutputButtons import OutputButtons
from .Review import Review
from .Views.Names import levelNear
from .Views.Viewer import Viewer

_MODULE = "VertebraLabeler"


class Panel:
    def __init__(self, layout: Any, getParameterNode: Callable[[], Any]):
        self._widget, ui = loadUi(Path(__file__).parents[1], _MODULE)
        self._ui = ui
        self._settings = settingsSection(_MODULE, "vertebra-labeler")
        layout.addWidget(self._widget, 1)  # The table takes whatever height the screen has.
        layout.addWidget(self._settings)

        self._active = False
        self._editTimer = timer(0, self._takeNodeEdits)
        self._measureTimer = timer(POLL_MS, self._goOnMeasuring)
        self.logic = Logic(self._onSceneEdited)
        self._bar = JobBar(self.logic, self._refresh, ui.progress, ui.cancel, ui.message)
        self._viewer = Viewer(
            self.logic.openReviews.get, self._onStraightClicked, self._bar.refreshSoon
        )
        self._levels = LevelsView(ui, self._goTo)
        self._tools = CorrectionTools(ui, self._withReview, lambda: self._levels.selected)
        self._outputs = OutputButtons(ui, self.logic, self._bar, self._withReview)
        self._selections = Selections(
            getParameterNode, {"volume": ui.volume}, {"tilt": ui.tilt}, self._onSceneEdited
        )
        self._shortcuts = [
            _shortcut("Ctrl+Up", lambda: self._levels.step(-1)),
            _shortcut("Ctrl+Down", lambda: self._levels.step(1)),
            _shortcut("Ctrl+Z", lambda: self._withReview(Review.undo)),
            _shortcut("Ctrl+Y", lambda: self._withReview(Review.redo)),
            _shortcut("Ctrl+Shift+Z", lambda: self._withReview(Review.redo)),
        ]
        onClick(ui.label, self._bar.act, self._label)
        onClick(ui.measure, self._withReview, askToMeasure)
        onClick(ui.straighten, self._onViewChoice)
        onClick(ui.tilt, self._onViewChoice)
        ui.volume.connect("currentNodeChanged(bool)", lambda _valid: self._onSceneEdited())
        self._selections.restore()
        self._refresh()

    def setActive(self, active: bool) -> None:
        """The keys and the straightened view are the module's only while it is in front."""
        self._active = active
        for shortcut in self._shortcuts:
            shortcut.enabled = active
        self._refresh()

    def cleanup(self) -> None:
        for shortcut in self._shortcuts:
            shortcut.enabled = False
        self.logic.close()
        self.logic.worker.stopIfIdle()
        self._viewer.cleanup()
        self._selections.cleanup()
        self._bar.cleanup()
        self._editTimer.stop()
        self._measureTimer.stop()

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
            self._levels.show(review)
            self._tools.show(review)
            isMissing = bool(review.bodies.missing(review.draft))
            ui.measure.visible = isMissing and not review.isMeasuring
            if review.isMeasuring and not self._measureTimer.active:
                self._measureTimer.start()
        else:
            self._levels.clear()
        if review is None or self._viewer.wasStraightReplaced:
            ui.straighten.checked = False
        self._viewer.show(review, self._levels.selected, self._active and ui.straighten.checked)

    def _goOnMeasuring(self) -> None:
        """Runs until the numbers are in, and the worker has no copy of a scan left."""
        worker = self.logic.worker
        worker.poll()
        if slicer.mrmlScene.IsBatchProcessing() or not worker.idle:
            return
        if review := self.logic.openReviews.get(self._ui.volume.currentNode()):
            goOnMeasuring(review, jobSettings(_MODULE))
        if worker.idle:
            self._measureTimer.stop()
            self._takeNodeEdits()

    def _label(self) -> None:
        volumeNode = self._ui.volume.currentNode()
        isFirst = self._review() is None

        def done(review: Review) -> None:
            if volumeNode is self._ui.volume.currentNode():
                self._viewer.showResult(review, isFirst)

        self.logic.label(volumeNode, jobSettings(_MODULE), done)

    def _goTo(self, level: str, toDisc: bool = False) -> None:
        if review := self._review():
            self._viewer.goTo(review, level, self._ui.tilt.checked, toDisc)
        self._refresh()

    def _onViewChoice(self) -> None:
        self._refresh()
        if not self._ui.tilt.checked:
            turnViewsBack()
        if level := self._levels.selected:
            self._goTo(level)

    def _onStraightClicked(self, position: Array) -> None:
        """Adds a vertebra there, after **Add**. Otherwise goes to the nearest body or disc."""
        review = self._review()
        if review is None:
            return
        if review.points.stopPlacing():
            place = as_position(position)
            self._withReview(lambda review: review.edit(lambda draft: draft.added(place)))
        elif review.draft.marks:
            level, isDisc = levelNear(review.draft, position)
            self._levels.select(level)
            self._goTo(level, isDisc)


def _shortcut(keys: str, action: Callable[[], None]) -> Any:
    shortcut = qt.QShortcut(qt.QKeySequence(keys), slicer.util.mainWindow())
    shortcut.enabled = False
    shortcut.connect("activated()", action)
    return shortcut
