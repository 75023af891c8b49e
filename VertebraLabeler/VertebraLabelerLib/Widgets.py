"""Small builders that the panel's parts share."""

from collections.abc import Callable, Mapping
from typing import Any

import qt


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
