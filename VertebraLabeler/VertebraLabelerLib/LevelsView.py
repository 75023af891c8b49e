"""The table of levels, each in a row with its strip of the straightened spine and its numbers."""

import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import qt
from slicer.i18n import tr as _

from vertebra_labeler.corrections import Mark
from vertebra_labeler.labelling import Vertebra
from vertebra_labeler.measuring import reasons
from vertebra_labeler.measuring.measurements import Measurement, Measurements
from vertebra_labeler.wording import shown_percent

from .Review import Review
from .Sentences import heightsOf, onTheCount, onTheLevel, onTheSpine, onTheTilts
from .SpineStrips import spineStrips

_PICTURE, _LEVEL, _CONFIDENCE, _HEIGHTS, _LOSS, _DENSITY, _NOTES = range(7)
# For Genant's three bands. They are translucent, so that text reads on a dark theme too.
_BAND_TINTS = {1: (240, 200, 0, 80), 2: (240, 130, 0, 100), 3: (230, 50, 0, 110)}


class LevelsView:
    def __init__(self, ui: Any, onSelected: Callable[[str], None]):
        self._ui = ui
        self._table = ui.levels
        self._onSelected = onSelected
        self._vertebrae: tuple[Vertebra, ...] = ()
        self._shown: Measurements | None = None
        self._stripsOf: tuple[object, ...] = ()
        for signal in ("currentCellChanged(int,int,int,int)", "cellClicked(int,int)"):
            self._table.connect(signal, lambda row: self._onRow(row))

    @property
    def selected(self) -> str | None:
        row = self._table.currentRow()
        return self._vertebrae[row].level if 0 <= row < len(self._vertebrae) else None

    def select(self, level: str) -> None:
        """Selects a level's row, and tells no one."""
        row = [each.level for each in self._vertebrae].index(level)
        with self._quietly():
            self._table.setCurrentCell(row, _PICTURE)

    def step(self, rows: int) -> None:
        """Moves the selection down the table, or up if `rows` is negative."""
        if self._vertebrae:
            row = min(max(self._table.currentRow() + rows, 0), len(self._vertebrae) - 1)
            self._table.setCurrentCell(row, _PICTURE)

    def show(self, review: Review) -> None:
        ui, measurements = self._ui, review.measurements()
        if measurements is not self._shown:
            self._shown = measurements
            self._fill(review, measurements)
        ui.summary.text = onTheCount(review)
        ui.findings.text = onTheSpine(review)
        level = self.selected
        ui.details.text = onTheLevel(measurements[level], review.draft.reviewed) if level else ""

    def clear(self) -> None:
        """Lets go of the last scan, whose voxels its straightened views hold."""
        self._vertebrae, self._shown, self._stripsOf = (), None, ()
        with self._quietly():
            self._table.rowCount = 0

    @contextmanager
    def _quietly(self) -> Iterator[None]:
        """Keeps a change of the current row from being taken for the user's choice."""
        wasBlocked = self._table.blockSignals(True)
        yield
        self._table.blockSignals(wasBlocked)

    def _onRow(self, row: int) -> None:
        if row >= 0:
            self._onSelected(self._vertebrae[row].level)

    def _fill(self, review: Review, measurements: Measurements) -> None:
        selected = next((v for v in self._vertebrae if v.level == self.selected), None)
        self._vertebrae = review.draft.labelling.vertebrae
        with self._quietly():
            self._table.rowCount = len(self._vertebrae)
        self._showStrips(review)
        toCheck = review.levelsToCheck
        rows = zip(self._vertebrae, review.draft.marks, measurements.vertebrae, strict=True)
        for row, (vertebra, mark, numbers) in enumerate(rows):
            self._fillRow(row, vertebra, mark, numbers, vertebra.level in toCheck)
        for column in range(_NOTES):
            self._table.resizeColumnToContents(column)
        # The selection stays on its vertebra, or the nearest, whatever that is called now.
        if selected and self._vertebrae:
            nearest = min(self._vertebrae, key=lambda v: math.dist(selected.position, v.position))
            self.select(nearest.level)

    def _showStrips(self, review: Review) -> None:
        views, marks = review.straightViews(), review.draft.marks
        if (views, marks) == self._stripsOf:
            return
        self._stripsOf = views, marks
        for row, strip in enumerate(spineStrips(views, marks)):
            item = qt.QTableWidgetItem()
            item.setData(qt.Qt.DecorationRole, strip)
            self._table.setItem(row, _PICTURE, item)
            self._table.setRowHeight(row, strip.height())

    def _fillRow(
        self, row: int, vertebra: Vertebra, mark: Mark, numbers: Measurement, toCheck: bool
    ) -> None:
        confidence = f"{shown_percent(vertebra.confidence)}%"
        if toCheck:
            confidence = _("{percent} ? check").format(percent=confidence)
        loss, density = numbers.height_loss_percent, numbers.trabecular_hu
        notes = _notesOn(mark, numbers)
        texts = {
            _LEVEL: vertebra.level,
            _CONFIDENCE: confidence,
            _HEIGHTS: "/".join(f"{height:.0f}" for height in heightsOf(numbers)),
            _LOSS: "" if loss is None else f"{loss:.0f}%",
            _DENSITY: "" if density is None else f"{density:.0f}",
            _NOTES: notes,
        }
        bold = {_LEVEL, _CONFIDENCE} if toCheck else set()
        if numbers.worth_a_look:
            bold |= {_LEVEL, _HEIGHTS, _LOSS}
        details = "\n".join([onTheLevel(numbers, reviewed=not toCheck), *onTheTilts(numbers)])
        for column, text in texts.items():
            item = qt.QTableWidgetItem(text)
            item.setToolTip(notes if column == _NOTES else details)
            if column in (_HEIGHTS, _LOSS, _DENSITY):
                item.setTextAlignment(qt.Qt.AlignCenter)
            if column in bold:
                font = item.font()
                font.setBold(True)
                item.setFont(font)
            if numbers.genant_grade:
                item.setData(qt.Qt.BackgroundRole, qt.QColor(*_BAND_TINTS[numbers.genant_grade]))
            self._table.setItem(row, column, item)


def _notesOn(mark: Mark, numbers: Measurement) -> str:
    """A few words each on a cut body, the user's pins, and why a number is missing."""
    notes = []
    if numbers.partial:
        notes.append(_("partial"))
    if mark.named:
        notes.append(_("name pinned"))
    if mark.placed:
        notes.append(_("place pinned"))
    saidElsewhere = ("", reasons.CUT, reasons.NO_MEANING, reasons.PENDING, reasons.COLLAPSED)
    if numbers.worth_a_look:
        notes.append(_("band {band}").format(band=numbers.genant_grade))
    gaps = dict.fromkeys([numbers.no_heights, numbers.no_density])
    return ", ".join(notes + [reason for reason in gaps if reason not in saidElsewhere])
