"""The controls that correct a labelling."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import qt
from slicer.i18n import tr as _

from SpineAndBoneLib.Widgets import onClick, setMenu
from vertebra_labeler.corrections import Draft
from vertebra_labeler.labelling import Alternative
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
        self._lumbarTexts = {
            None: _("Lumbar: as seen"),
            4: _("4 lumbar"),
            5: _("5 lumbar"),
            6: _("6 lumbar (L6)"),
        }
        self._offered: tuple[Alternative, ...] = ()
        self._numberingButtons: list[Any] = []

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
        self._offer(() if draft.reviewed else draft.labelling.numberings)
        ui.rename.enabled = ui.delete.enabled = level is not None
        ui.unpin.enabled = any(mark.named and mark.level == level for mark in draft.marks)
        ui.thoracic.text = self._thoracicTexts[draft.thoracic]
        ui.lumbar.text = self._lumbarTexts[draft.lumbar]
        ui.undo.enabled = review.canUndo
        ui.redo.enabled = review.canRedo
        ui.reviewed.checked = draft.reviewed

    def _offer(self, numberings: tuple[Alternative, ...]) -> None:
        """Shows a button that confirms each plausible numbering. The first is the present one."""
        self._offered = numberings
        self._ui.numberings.visible = bool(numberings)
        while len(self._numberingButtons) < len(numberings):
            button = qt.QPushButton()
            self._ui.numberings.layout().addWidget(button)
            onClick(button, self._onNumbering, len(self._numberingButtons))
            self._numberingButtons.append(button)
        for index, button in enumerate(self._numberingButtons):
            button.visible = index < len(numberings)
        for button, numbering in zip(self._numberingButtons, numberings, strict=False):
            button.text = _("Confirm {meaning}").format(meaning=numbering.meaning)

    def _onNumbering(self, index: int) -> None:
        numbering = self._offered[index]
        self._edit(lambda draft: draft.confirmed(numbering))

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
