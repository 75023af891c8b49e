"""The controls that correct a labelling."""

from collections.abc import Callable
from dataclasses import replace

import qt
import slicer
from slicer.i18n import tr as _

from SpineAndBoneLib.Widgets import button, menuButton, row
from vertebra_labeler.corrections import Draft
from vertebra_labeler.shared.base.levels import ALL_LEVELS

from .Review import Review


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
        self._rename = menuButton(
            "rename",
            _("Rename the selected vertebra. The rest renumber around it."),
            {level: level for level in ALL_LEVELS},
            lambda name: self._editChosen(lambda draft, level: draft.renamed(level, name)),
        )
        self._rename.text = _("Rename to")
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
        self._thoracicTexts = {
            None: _("Thoracic: as seen"),
            11: _("11 thoracic"),
            12: _("12 thoracic"),
            13: _("13 thoracic (T13)"),
        }
        self._lumbarTexts = {None: _("Lumbar: as seen"), 5: _("5 lumbar"), 6: _("6 lumbar (L6)")}
        self._thoracic = menuButton(
            "thoracic",
            _("Declare the number of thoracic vertebrae."),
            self._thoracicTexts,
            lambda count: self._edit(lambda draft: draft.declared(count, draft.lumbar)),
        )
        self._lumbar = menuButton(
            "lumbar",
            _("Declare the number of lumbar vertebrae."),
            self._lumbarTexts,
            lambda count: self._edit(lambda draft: draft.declared(draft.thoracic, count)),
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
        self.layout.addLayout(row(self._rename, self._delete, self._unpin, add))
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
        self._unpin.enabled = any(mark.named and mark.level == level for mark in draft.marks)
        self._thoracic.text = self._thoracicTexts[draft.thoracic]
        self._lumbar.text = self._lumbarTexts[draft.lumbar]
        self._undo.enabled, self._redo.enabled = review.canUndo, review.canRedo
        self._reviewed.checked = draft.reviewed

    def _edit(self, change: Callable[[Draft], Draft]) -> None:
        self._act(lambda review: review.edit(change))

    def _editChosen(self, change: Callable[[Draft, str], Draft]) -> None:
        if level := self._chosen():
            self._edit(lambda draft: change(draft, level))


def _startPlacing(review: Review) -> None:
    markups = slicer.modules.markups.logic()
    markups.SetActiveList(review.points.node)
    markups.StartPlaceMode(False)
