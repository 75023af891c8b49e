"""Small builders that the panel's parts share."""

from collections.abc import Callable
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
