"""Loading the panels' .ui files, connecting their widgets, and asking for files."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import qt
import slicer
from slicer.i18n import tr as _

from vertebra_labeler.errors import UserError


def loadUi(moduleFolder: Path, name: str) -> tuple[Any, Any]:
    """The widget in a module's Resources/UI/NAME.ui, and an object with its children by name."""
    widget = slicer.util.loadUI(str(moduleFolder / "Resources" / "UI" / f"{name}.ui"))
    return widget, slicer.util.childWidgetVariables(widget)


def onClick(button: Any, action: Callable[..., object], *arguments: object) -> None:
    button.connect("clicked()", lambda: action(*arguments))


def setMenu(button: Any, choices: Mapping[Any, str], action: Callable[[Any], None]) -> None:
    """Gives a button a menu. On a combo box, a stray turn of the wheel would make a choice."""

    def choosing(value: Any) -> Callable[[], None]:
        return lambda: action(value)

    menu = qt.QMenu(button)
    for value, text in choices.items():
        menu.addAction(text).connect("triggered()", choosing(value))
    button.setMenu(menu)


def timer(milliseconds: int, action: Callable[[], None]) -> Any:
    """A timer that repeats, once started, until it is stopped."""
    ticker = qt.QTimer()
    ticker.interval = milliseconds
    ticker.connect("timeout()", action)
    return ticker


def askFolder(title: str) -> Path | None:
    folder = qt.QFileDialog.getExistingDirectory(slicer.util.mainWindow(), title)
    return Path(folder) if folder else None


def askWhereToSave(title: str, stem: str, formats: Mapping[str, str]) -> Path | None:
    """Asks for a file's name. `formats` names the format of each ending.

    A name without an ending gets the first. One with another ending is left for the writer to
    refuse, as the user has asked for a format that it cannot write.
    """
    usual = next(iter(formats))
    names = ", ".join(dict.fromkeys(formats.values()))
    patterns = " ".join(f"*{ending}" for ending in formats)
    # One filter, as PythonQt cannot tell which of several was picked.
    typed = qt.QFileDialog.getSaveFileName(
        slicer.util.mainWindow(), title, stem + usual, f"{names} ({patterns})"
    )
    if not typed:
        return None
    if any(map(str.isalpha, Path(typed).suffix)):  # The end of a date or a UID is no ending.
        return Path(typed)
    path = Path(typed + usual)
    # The dialog asked about replacing only the name as typed.
    if path.exists():
        raise UserError(
            _("{path} exists. Choose it by its full name to replace it.").format(path=path)
        )
    return path
