"""Small builders that the panels share."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import qt
import slicer
from slicer.i18n import tr as _

from vertebra_labeler.errors import UserError


def button(name: str, text: str, toolTip: str, action: Callable[[], object]) -> Any:
    widget = qt.QPushButton(text)
    widget.objectName, widget.toolTip = name, toolTip
    widget.connect("clicked()", lambda: action())
    return widget


def textLabel(name: str) -> Any:
    """Plain text only, as messages quote names that users typed."""
    label = qt.QLabel()
    label.objectName, label.wordWrap, label.textFormat = name, True, qt.Qt.PlainText
    return label


def row(*widgets: Any) -> Any:
    layout = qt.QHBoxLayout()
    for widget in widgets:
        layout.addWidget(widget)
    return layout


def menuButton(
    name: str, toolTip: str, choices: Mapping[Any, str], action: Callable[[Any], None]
) -> Any:
    """Not a combo box, on which a stray turn of the mouse wheel would make a choice."""
    widget = qt.QPushButton()
    widget.objectName, widget.toolTip = name, toolTip
    menu = qt.QMenu(widget)
    for value, text in choices.items():
        menu.addAction(text).connect("triggered()", _withArgument(action, value))
    widget.setMenu(menu)
    return widget


def _withArgument(action: Callable[[Any], None], value: Any) -> Callable[[], None]:
    return lambda: action(value)


def timer(milliseconds: int, action: Callable[[], None]) -> Any:
    ticker = qt.QTimer()
    ticker.interval = milliseconds
    ticker.connect("timeout()", action)
    return ticker


def volumeSelector() -> Any:
    volumes = slicer.qMRMLNodeComboBox()
    volumes.objectName, volumes.nodeTypes = "volume", ["vtkMRMLScalarVolumeNode"]
    volumes.showChildNodeTypes = volumes.addEnabled = volumes.removeEnabled = False
    return volumes


def askWhereToSave(title: str, stem: str, kinds: Mapping[str, str]) -> Path | None:
    """`kinds` names the format of each ending. A name that has none of them gets the first."""
    endings = tuple(kinds)
    # One filter, as PythonQt cannot tell which of several was picked.
    patterns = f"{', '.join(dict.fromkeys(kinds.values()))} ({' '.join('*' + e for e in endings)})"
    typed = qt.QFileDialog.getSaveFileName(
        slicer.util.mainWindow(), title, stem + endings[0], patterns
    )
    if not typed or typed.lower().endswith(endings):
        return Path(typed) if typed else None
    path = Path(typed + endings[0])
    # The dialog asked about replacing only the name as typed.
    if path.exists():
        raise UserError(
            _("{path} exists. Choose it by its full name to replace it.").format(path=path)
        )
    return path
