"""The table of levels, beside the straightened spine."""

import io
import math
from collections.abc import Callable
from typing import Any

import qt
from slicer.i18n import tr as _

from SpineAndBoneLib.Geometry import scanOf
from vertebra_labeler.corrections import Mark
from vertebra_labeler.evidence import Evidence
from vertebra_labeler.labelling import Labelling, Vertebra
from vertebra_labeler.outputs.markups import HIGHEST_SHOWN_CONFIDENCE
from vertebra_labeler.outputs.preview import draw_labels
from vertebra_labeler.outputs.straight_views import StraightViews
from vertebra_labeler.shared.base.levels import colour_of

from .Review import Review

_PICTURE_HEIGHT = 400
_LARGEST_ZOOM = 0.9


class LevelsView:
    def __init__(self, ui: Any, onSelected: Callable[[str], None]):
        self._ui = ui
        self._table = ui.levels
        self._onSelected = onSelected
        self._vertebrae: tuple[Vertebra, ...] = ()
        self._views: StraightViews | None = None
        self._viewsEvidence: Evidence | None = None
        self._table.horizontalHeader().setSectionResizeMode(qt.QHeaderView.ResizeToContents)
        for signal in ("currentCellChanged(int,int,int,int)", "cellClicked(int,int)"):
            self._table.connect(signal, lambda row: self._onRow(row))

    @property
    def selected(self) -> str | None:
        row = self._table.currentRow()
        return self._vertebrae[row].level if 0 <= row < len(self._vertebrae) else None

    def step(self, rows: int) -> None:
        """Moves the selection down the table, or up if `rows` is negative."""
        if self._vertebrae:
            row = min(max(self._table.currentRow() + rows, 0), len(self._vertebrae) - 1)
            self._table.setCurrentCell(row, 0)

    def show(self, review: Review) -> None:
        labelling = review.draft.labelling
        self._ui.summary.text = _summary(labelling)
        selected = next((v for v in self._vertebrae if v.level == self.selected), None)
        self._vertebrae = labelling.vertebrae
        wasBlocked = self._table.blockSignals(True)
        self._table.rowCount = len(self._vertebrae)
        for row, mark in enumerate(review.draft.marks):
            self._fillRow(row, self._vertebrae[row], mark)
        # The selection stays on its vertebra, or the nearest, whatever that is called now.
        if selected and self._vertebrae:
            distances = [math.dist(selected.position, v.position) for v in self._vertebrae]
            self._table.setCurrentCell(distances.index(min(distances)), 0)
        self._table.blockSignals(wasBlocked)
        self._showPicture(review)

    def _onRow(self, row: int) -> None:
        if row >= 0:
            self._onSelected(self._vertebrae[row].level)

    def _fillRow(self, row: int, vertebra: Vertebra, mark: Mark) -> None:
        confidence = f"{min(vertebra.confidence, HIGHEST_SHOWN_CONFIDENCE):.0%}"
        if not vertebra.sure:
            confidence = _("{percent} ? check").format(percent=confidence)
        pins = []
        if mark.named:
            pins.append(_("name"))
        if mark.placed:
            pins.append(_("place"))
        for column, text in enumerate((vertebra.level, confidence, ", ".join(pins))):
            item = qt.QTableWidgetItem(text)
            font = item.font()
            font.setBold(not vertebra.sure)
            item.setFont(font)
            if column == 0:
                item.setData(qt.Qt.DecorationRole, qt.QColor(*colour_of(vertebra.level)))
            self._table.setItem(row, column, item)

    def _showPicture(self, review: Review) -> None:
        evidence = review.draft.evidence
        if self._views is None or self._viewsEvidence is not evidence:
            self._views = StraightViews(scanOf(review.points.volumeNode), evidence)
            self._viewsEvidence = evidence
        zoom = min(_PICTURE_HEIGHT / len(self._views.sagittal), _LARGEST_ZOOM)
        encoded = io.BytesIO()
        draw_labels(self._views, review.draft.labelling, zoom).save(encoded, "BMP")
        pixmap = qt.QPixmap()
        pixmap.loadFromData(qt.QByteArray(encoded.getvalue()), "BMP")
        self._ui.straightened.setPixmap(pixmap)


def _summary(labelling: Labelling) -> str:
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
    if doubtful := sum(not vertebra.sure for vertebra in labelling.vertebrae):
        sentences.append(_("Levels to check: {count}.").format(count=doubtful))
    return " ".join(sentences)
