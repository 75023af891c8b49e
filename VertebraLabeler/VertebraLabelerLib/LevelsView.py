"""The table of levels, beside the straightened spine."""

import io
import math
from collections.abc import Callable

import qt
from slicer.i18n import tr as _

from SpineAndBoneLib.Geometry import scanOf
from SpineAndBoneLib.Widgets import row, textLabel
from vertebra_labeler.labelling import Labelling, Vertebra
from vertebra_labeler.outputs.preview import draw_labels
from vertebra_labeler.outputs.straight_views import StraightViews
from vertebra_labeler.shared.base.levels import colour_of

from .Review import Review

_PICTURE_HEIGHT = 400
_LARGEST_ZOOM = 0.9


class LevelsView:
    def __init__(self, onChosen: Callable[[str], None]):
        self._vertebrae: tuple[Vertebra, ...] = ()
        self._views: tuple[object, StraightViews] | None = None  # With the evidence they are of.
        self._summary, self._picture = textLabel("summary"), textLabel("straightened")
        self._picture.alignment = qt.Qt.AlignTop
        self._picture.toolTip = _("The straightened spine: sagittal, then coronal with the ribs.")

        table = self._table = qt.QTableWidget(0, 3)
        table.objectName = "levels"
        table.setHorizontalHeaderLabels([_("Level"), _("Confidence"), _("Pinned")])
        table.selectionBehavior = qt.QAbstractItemView.SelectRows
        table.selectionMode = qt.QAbstractItemView.SingleSelection
        table.editTriggers = qt.QAbstractItemView.NoEditTriggers
        table.verticalHeader().visible = False
        table.verticalHeader().defaultSectionSize = 20
        table.horizontalHeader().setSectionResizeMode(qt.QHeaderView.ResizeToContents)
        for signal in ("currentCellChanged(int,int,int,int)", "cellClicked(int,int)"):
            table.connect(
                signal, lambda index: onChosen(self._vertebrae[index].level) if index >= 0 else None
            )

        self.layout = qt.QVBoxLayout()
        self.layout.addWidget(self._summary)
        self.layout.addLayout(row(table, self._picture))

    @property
    def current(self) -> str | None:
        index = self._table.currentRow()
        return self._vertebrae[index].level if 0 <= index < len(self._vertebrae) else None

    def step(self, rows: int) -> None:
        if self._vertebrae:
            self._table.setCurrentCell(
                min(max(self._table.currentRow() + rows, 0), len(self._vertebrae) - 1), 0
            )

    def show(self, review: Review) -> None:
        draft, table = review.draft, self._table
        labelling = draft.labelling
        self._summary.text = _summary(labelling)
        chosen = [v.position for v in self._vertebrae if v.level == self.current]
        self._vertebrae = labelling.vertebrae
        wasBlocked = table.blockSignals(True)
        table.rowCount = len(self._vertebrae)
        for index, (vertebra, mark) in enumerate(
            zip(labelling.vertebrae, draft.marks, strict=True)
        ):
            percent = f"{min(vertebra.confidence, 0.99):.0%}"
            confidence = (
                percent if vertebra.sure else _("{percent} ? check").format(percent=percent)
            )
            pins = [_("name")] * mark.named + [_("place")] * mark.placed
            for column, text in enumerate((vertebra.level, confidence, ", ".join(pins))):
                item = qt.QTableWidgetItem(text)
                font = item.font()
                font.setBold(not vertebra.sure)
                item.setFont(font)
                if column == 0:
                    item.setData(qt.Qt.DecorationRole, qt.QColor(*colour_of(vertebra.level)))
                table.setItem(index, column, item)
        # The selection stays on its vertebra, or the nearest, whatever that is called now.
        if chosen and self._vertebrae:
            distances = [math.dist(chosen[0], vertebra.position) for vertebra in self._vertebrae]
            table.setCurrentCell(distances.index(min(distances)), 0)
        table.blockSignals(wasBlocked)
        self._showPicture(review)

    def _showPicture(self, review: Review) -> None:
        evidence = review.draft.evidence
        if self._views is None or self._views[0] is not evidence:
            self._views = evidence, StraightViews(scanOf(review.points.volumeNode), evidence)
        views, encoded = self._views[1], io.BytesIO()
        zoom = min(_PICTURE_HEIGHT / len(views.sagittal), _LARGEST_ZOOM)
        draw_labels(views, review.draft.labelling, zoom).save(encoded, "BMP")
        pixmap = qt.QPixmap()
        pixmap.loadFromData(qt.QByteArray(encoded.getvalue()), "BMP")
        self._picture.setPixmap(pixmap)


def _summary(labelling: Labelling) -> str:
    """The engine's summary is English only."""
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
