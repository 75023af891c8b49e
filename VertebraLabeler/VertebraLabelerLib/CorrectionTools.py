"""The controls that correct a labelling."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from slicer.i18n import tr as _

from SpineAndBoneLib.Widgets import onClick, setMenu
from vertebra_labeler.corrections import Draft
from vertebra_labeler.shared.base.levels import ALL_LEVELS

from .Review import Review


class CorrectionTools:
    def __init__(
        self,
        ui: Any,
        withReview: Callable[[Callable[[Review], None]], None],
        selectedLevel: Callable[[], str | None],
    ):
        """`withReview` runs a function on the current review, and reports on it."""
        self._ui = ui
        self._withReview = withReview
        self._selectedLevel = selectedLevel
        self._thoracicTexts = {
            None: _("Thoracic: as seen"),
            11: _("11 thoracic"),
            12: _("12 thoracic"),
            13: _("13 thoracic (T13)"),
        }
        self._lumbarTexts = {None: _("Lumbar: as seen"), 5: _("5 lumbar"), 6: _("6 lumbar (L6)")}

        onClick(ui.alternative, self._edit, Draft.with_alternative)
        onClick(ui.delete, self._editSelected, Draft.without)
        onClick(ui.unpin, self._editSelected, Draft.unpinned)
        onClick(ui.add, withReview, lambda review: review.points.startPlacing())
        onClick(ui.shiftUp, self._edit, lambda draft: draft.shifted(-1))
        onClick(ui.shiftDown, self._edit, lambda draft: draft.shifted(1))
        onClick(ui.undo, withReview, Review.undo)
        onClick(ui.redo, withReview, Review.redo)
        setMenu(ui.rename, {level: level for level in ALL_LEVELS}, self._onRename)
        setMenu(ui.thoracic, self._thoracicTexts, self._onThoracicCount)
        setMenu(ui.lumbar, self._lumbarTexts, self._onLumbarCount)
        ui.reviewed.connect("clicked(bool)", self._onReviewed)

    def show(self, review: Review) -> None:
        ui = self._ui
        draft = review.draft
        level = self._selectedLevel()
        other = draft.labelling.alternative
        ui.alternative.visible = other is not None
        if other:
            text = _("{level} could be {other} ({percent}): use that numbering")
            ui.alternative.text = text.format(
                level=other.replaces, other=other.pin.level, percent=f"{other.probability:.0%}"
            )
        ui.rename.enabled = ui.delete.enabled = level is not None
        ui.unpin.enabled = any(mark.named and mark.level == level for mark in draft.marks)
        ui.thoracic.text = self._thoracicTexts[draft.thoracic]
        ui.lumbar.text = self._lumbarTexts[draft.lumbar]
        ui.undo.enabled = review.canUndo
        ui.redo.enabled = review.canRedo
        ui.reviewed.checked = draft.reviewed

    def _onRename(self, name: str) -> None:
        self._editSelected(lambda draft, level: draft.renamed(level, name))

    def _onThoracicCount(self, count: int | None) -> None:
        self._edit(lambda draft: draft.declared(count, draft.lumbar))

    def _onLumbarCount(self, count: int | None) -> None:
        self._edit(lambda draft: draft.declared(draft.thoracic, count))

    def _onReviewed(self, checked: bool) -> None:
        self._edit(lambda draft: replace(draft, reviewed=checked))

    def _edit(self, change: Callable[[Draft], Draft]) -> None:
        self._withReview(lambda review: review.edit(change))

    def _editSelected(self, change: Callable[[Draft, str], Draft]) -> None:
        if level := self._selectedLevel():
            self._edit(lambda draft: change(draft, level))
