"""The controls that correct a labelling."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import qt
import slicer
from slicer.i18n import tr as _

from vertebra_labeler.corrections import Draft
from vertebra_labeler.levels import ALL_LEVELS, LUMBAR_COUNTS, THORACIC_COUNTS

from .Review import Review
from .Widgets import button, row


class CorrectionTools:
    """`act` runs a function on the current review. `chosen` gives the table's selected level."""

    def __init__(
        self, act: Callable[[Callable[[Review], None]], None], chosen: Callable[[], str | None]
    ):
        self._act, self._chosen = act, chosen
        self._alternative = button(
            "alternative",
            "",
            _("Use the other plausible numbering."),
            lambda: self._edit(Draft.with_alternative),
        )
        self._rename = self._choice(
            "rename",
            list(ALL_LEVELS),
            _("Rename the selected vertebra. The rest renumber around it."),
            self._onRename,
        )
        self._delete = button(
            "delete",
            _("Delete"),
            _("There is no vertebra at the selected point."),
            lambda: self._editChosen(Draft.without),
        )
        self._unpin = button(
            "unpin",
            _("Unpin"),
            _("Let later edits rename the selected vertebra."),
            lambda: self._editChosen(Draft.unpinned),
        )
        add = button(
            "add",
            _("Add"),
            _("Click a missed vertebra in a view. It gets its name from the rest."),
            lambda: act(_startPlacing),
        )
        up = button(
            "shiftUp",
            _("Shift up"),
            _("Give each point the name above: L1 becomes T12."),
            lambda: self._edit(lambda draft: draft.shifted(-1)),
        )
        down = button(
            "shiftDown",
            _("Shift down"),
            _("Give each point the name below: T12 becomes L1."),
            lambda: self._edit(lambda draft: draft.shifted(1)),
        )
        thoracic = [
            _("Thoracic: as seen"),
            _("12 thoracic"),
            _("11 thoracic"),
            _("13 thoracic (T13)"),
        ]
        lumbar = [_("Lumbar: as seen"), _("5 lumbar"), _("6 lumbar (L6)")]
        self._thoracic = self._choice(
            "thoracic", thoracic, _("Declare the number of thoracic vertebrae."), self._onDeclare
        )
        self._lumbar = self._choice(
            "lumbar", lumbar, _("Declare the number of lumbar vertebrae."), self._onDeclare
        )
        self._undo = button(
            "undo", _("Undo"), _("Undo the last correction (Ctrl+Z)."), lambda: act(Review.undo)
        )
        self._redo = button("redo", _("Redo"), _("Redo it (Ctrl+Y)."), lambda: act(Review.redo))
        self._reviewed = qt.QCheckBox(_("Mark as reviewed"))
        self._reviewed.objectName = "reviewed"
        self._reviewed.toolTip = _("Kept with the points and in exports. Any later edit clears it.")
        self._reviewed.connect(
            "clicked(bool)",
            lambda checked: self._edit(lambda draft: replace(draft, reviewed=checked)),
        )

        self.layout = qt.QVBoxLayout()
        self.layout.addWidget(self._alternative)
        self.layout.addLayout(
            row(qt.QLabel(_("Rename to")), self._rename, self._delete, self._unpin, add)
        )
        self.layout.addLayout(row(up, down, self._thoracic, self._lumbar))
        self.layout.addLayout(row(self._undo, self._redo, self._reviewed))

    def show(self, review: Review) -> None:
        draft, level = review.draft, self._chosen()
        other = draft.labelling.alternative
        self._alternative.visible = other is not None
        if other:
            self._alternative.text = _(
                "{level} could be {other} ({percent}): use that numbering"
            ).format(
                level=other.replaces, other=other.pin.level, percent=f"{other.probability:.0%}"
            )
        self._rename.enabled = self._delete.enabled = level is not None
        self._rename.currentIndex = ALL_LEVELS.index(level) if level else -1
        self._unpin.enabled = any(mark.pinned and mark.level == level for mark in draft.marks)
        self._thoracic.currentIndex = (None, *THORACIC_COUNTS).index(draft.thoracic)
        self._lumbar.currentIndex = (None, *LUMBAR_COUNTS).index(draft.lumbar)
        self._undo.enabled, self._redo.enabled = review.canUndo, review.canRedo
        self._reviewed.checked = draft.reviewed

    @staticmethod
    def _choice(name: str, items: list[str], toolTip: str, action: Callable[[], None]) -> Any:
        box = qt.QComboBox()
        box.objectName, box.toolTip, box.maxVisibleItems = name, toolTip, len(items)
        box.addItems(items)
        box.connect("activated(int)", lambda _index: action())
        return box

    def _edit(self, change: Callable[[Draft], Draft]) -> None:
        self._act(lambda review: review.edit(change))

    def _editChosen(self, change: Callable[[Draft, str], Draft]) -> None:
        if level := self._chosen():
            self._edit(lambda draft: change(draft, level))

    def _onRename(self) -> None:
        name = self._rename.currentText
        self._editChosen(lambda draft, level: draft.renamed(level, name))

    def _onDeclare(self) -> None:
        thoracic = (None, *THORACIC_COUNTS)[self._thoracic.currentIndex]
        lumbar = (None, *LUMBAR_COUNTS)[self._lumbar.currentIndex]
        self._edit(lambda draft: draft.declared(thoracic, lumbar))


def _startPlacing(review: Review) -> None:
    markups = slicer.modules.markups.logic()
    markups.SetActiveList(review.points.node)
    markups.StartPlaceMode(False)
