"""The table of levels, each in a row with its strip of the straightened spine."""

import math
from collections.abc import Callable
from typing import Any

import qt
from slicer.i18n import tr as _

from vertebra_labeler.corrections import Mark
from vertebra_labeler.labelling import Labelling, Vertebra
from vertebra_labeler.wording import shown_percent

from .Review import Review
from .SpineStrips import spineStrips

_PICTURE_COLUMN = 0


class LevelsView:
    def __init__(self, ui: Any, onSelected: Callable[[str], None]):
        self._ui = ui
        self._table = ui.levels
        self._onSelected = onSelected
        self._vertebrae: tuple[Vertebra, ...] = ()
        self._table.horizontalHeader().setSectionResizeMode(qt.QHeaderView.ResizeToContents)
        for signal in ("currentCellChanged(int,int,int,int)", "cellClicked(int,int)"):
            self._table.connect(signal, lambda row: self._onRow(row))

    @property
    def selected(self) -> str | None:
        row = self._table.currentRow()
        return self._vertebrae[row].level if 0 <= row < len(self._vertebrae) else None

    def select(self, level: str) -> None:
        """Selects a level's row, and tells no one."""
        wasBlocked = self._table.blockSignals(True)
        self._table.setCurrentCell([each.level for each in self._vertebrae].index(level), 0)
        self._table.blockSignals(wasBlocked)

    def step(self, rows: int) -> None:
        """Moves the selection down the table, or up if `rows` is negative."""
        if self._vertebrae:
            row = min(max(self._table.currentRow() + rows, 0), len(self._vertebrae) - 1)
            self._table.setCurrentCell(row, 0)

    def show(self, review: Review) -> None:
        labelling = review.draft.labelling
        self._ui.summary.text = _summary(labelling, review.levelsToCheck)
        selected = next((v for v in self._vertebrae if v.level == self.selected), None)
        self._vertebrae = labelling.vertebrae
        wasBlocked = self._table.blockSignals(True)
        self._table.rowCount = len(self._vertebrae)
        marks, toCheck = review.draft.marks, review.levelsToCheck
        for row, strip in enumerate(spineStrips(review.straightViews(), marks)):
            self._showStrip(row, strip)
            self._fillRow(row, self._vertebrae[row], marks[row], marks[row].level in toCheck)
        # The selection stays on its vertebra, or the nearest, whatever that is called now.
        if selected and self._vertebrae:
            distances = [math.dist(selected.position, v.position) for v in self._vertebrae]
            self._table.setCurrentCell(distances.index(min(distances)), 0)
        self._table.blockSignals(wasBlocked)

    def _onRow(self, row: int) -> None:
        if row >= 0:
            self._onSelected(self._vertebrae[row].level)

    def _fillRow(self, row: int, vertebra: Vertebra, mark: Mark, toCheck: bool) -> None:
        confidence = f"{shown_percent(vertebra.confidence)}%"
        if toCheck:
            confidence = _("{percent} ? check").format(percent=confidence)
        pins = []
        if mark.named:
            pins.append(_("name"))
        if mark.placed:
            pins.append(_("place"))
        for column, text in enumerate((vertebra.level, confidence, ", ".join(pins)), 1):
            item = qt.QTableWidgetItem(text)
            font = item.font()
            font.setBold(toCheck)
            item.setFont(font)
            self._table.setItem(row, column, item)

    def _showStrip(self, row: int, strip: Any) -> None:
        item = qt.QTableWidgetItem()
        item.setData(qt.Qt.DecorationRole, strip)
        self._table.setItem(row, _PICTURE_COLUMN, item)
        self._table.setRowHeight(row, strip.height())


def _summary(labelling: Labelling, toCheck: list[str]) -> str:
    """The sentences above the table. Unlike the engine's summary, they can be translated."""
    anchors = {
        "dens": _("the dens"),
        "first rib": _("the first rib"),
        "last rib": _("the last rib"),
        "sacrum": _("the sacrum"),
    }
    faults = {
        "upside down": _("This volume's header has the patient upside down."),
        "back to front": _("This volume's header has the patient back to front."),
    }
    sentences = [text for fault, text in faults.items() if fault in labelling.header_fault]
    if labelling.evidence and labelling.evidence.spacing_in_doubt:
        sentences.append(_("The spacing in this volume's header may be wrong."))
    if labelling.is_estimate:
        sentences.append(_("No anchor fixes the count, so the levels are an estimate."))
    elif labelling.anchors:
        named = [
            anchors.get(anchor) or _("your {level}").format(level=anchor.split()[-1])
            for anchor in labelling.anchors
        ]
        sentences.append(_("Counted from {anchors}.").format(anchors=", ".join(named)))
    if labelling.anchor_disagrees:
        sentences.append(_("An anchor in the image disagrees with this numbering."))
    if toCheck:
        sentences.append(_("Levels to check: {count}.").format(count=len(toCheck)))
    return " ".join(sentences)
