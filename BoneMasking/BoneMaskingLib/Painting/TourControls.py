"""The buttons and keys of a review, or of learning's suggestions."""

from collections.abc import Callable
from typing import Any

import qt
import slicer
from slicer.i18n import tr as _

from SpineAndBoneLib.Widgets import onClick

from .Tour import Tour

Action = Callable[[Tour], str]
_KEYS: dict[str, Action] = {"A": Tour.accept, "F": Tour.flip, "S": Tour.skip}


class TourControls:
    def __init__(self, ui: Any, run: Callable[[Action], None]):
        self._ui = ui
        for button, action in (
            (ui.acceptPlace, Tour.accept),
            (ui.flipPlace, Tour.flip),
            (ui.skipPlace, Tour.skip),
            (ui.applyAll, Tour.applyAll),
            (ui.endTour, Tour.end),
        ):
            onClick(button, run, action)
        self._shortcuts = [_shortcut(key, run, action) for key, action in _KEYS.items()]

    def show(self, tour: Tour | None) -> None:
        """The keys act only while there is a place, as the slice views use them too."""
        ui = self._ui
        touring = bool(tour and tour.place)
        ui.tour.visible = touring
        for shortcut in self._shortcuts:
            shortcut.enabled = touring
        if tour:
            ui.placeCaption.text = tour.caption()
            ui.applyAll.visible = tour.isSuggestion
            ui.endTour.text = _("Refuse") if tour.isSuggestion else _("Close")

    def cleanup(self) -> None:
        while self._shortcuts:
            self._shortcuts.pop().setParent(None)


def _shortcut(key: str, run: Callable[[Action], None], action: Action) -> Any:
    shortcut = qt.QShortcut(qt.QKeySequence(key), slicer.util.mainWindow())
    shortcut.enabled = False
    shortcut.connect("activated()", lambda: run(action))
    return shortcut
