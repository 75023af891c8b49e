"""The controls that take results out of Slicer."""

from collections.abc import Callable
from typing import Any

import qt
from slicer.i18n import tr as _

from SpineAndBoneLib.JobBar import JobBar
from SpineAndBoneLib.Widgets import askFolder, askWhereToSave, onClick, setMenu
from vertebra_labeler.errors import UserError
from vertebra_labeler.measuring.sentences import report_text
from vertebra_labeler.shared.base.files import (
    CAPTURE_ENDING,
    CENTRE_ENDINGS,
    DICOM_ENDING,
    TABLE_ENDING,
    check_output,
)

from .Logic import Logic
from .Review import Review

Action = Callable[[Review], str | None]


class OutputButtons:
    def __init__(self, ui: Any, logic: Logic, bar: JobBar, withReview: Callable[[Action], None]):
        """`withReview` runs a function on the current review, and reports on it."""
        self._logic = logic
        self._bar = bar
        page, table = _("Report page"), _("Table")
        actions: dict[Action, str] = {
            self._saving("report", {".pdf": page, ".png": page}): _("Report page..."),
            self._saving("report", {CAPTURE_ENDING: _("DICOM secondary capture")}): _(
                "Report page as DICOM..."
            ),
            self._saving(
                "measurements", {TABLE_ENDING: table, DICOM_ENDING: _("DICOM Structured Report")}
            ): _("Measurements..."),
            self._savePoints: _("Points..."),
            self._saveTrainingCase: _("Training case..."),
        }
        setMenu(ui.export, actions, withReview)
        onClick(ui.copy, withReview, _copy)

    def _saving(self, stem: str, formats: dict[str, str]) -> Action:
        """The action that saves the measurements in one of these formats."""

        def save(review: Review) -> str:
            _checkMeasured(review)
            path = askWhereToSave(_("Export measurements"), stem, formats)
            if path is None:
                return ""
            # Another of the writer's endings would give what the user has not asked for.
            check_output(path, tuple(formats), overwrite=True)
            return self._logic.exportMeasurements(review, path, askFolder)

        return save

    def _savePoints(self, review: Review) -> str:
        names = _("Slicer markups"), _("VerSe centroids"), _("Table"), _("DICOM Structured Report")
        formats = dict(zip(CENTRE_ENDINGS, names, strict=True))
        path = askWhereToSave(_("Export points"), "vertebrae", formats)
        return self._logic.export(review, path, askFolder) if path else ""

    def _saveTrainingCase(self, review: Review) -> None:
        self._bar.saveTrainingCase(lambda corpus: self._logic.saveTrainingCase(review, corpus))


def _copy(review: Review) -> str:
    _checkMeasured(review)
    qt.QApplication.clipboard().setText(report_text(review.measurements(), review.draft.reviewed))
    return _("Copied the findings.")


def _checkMeasured(review: Review) -> None:
    """A report must not go out with some of its numbers still to come."""
    if review.isMeasuring:
        raise UserError(_("The vertebrae are still being measured. Try again in a moment."))
    if review.bodies.missing(review.draft):
        raise UserError(_("Not every vertebra has been measured. Click Measure first."))
