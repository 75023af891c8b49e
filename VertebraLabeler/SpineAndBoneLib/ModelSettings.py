"""A module's choice of model and device. They belong to the computer, so no scene holds them."""

from pathlib import Path
from typing import Any

import ctk
import qt
import slicer
from slicer.i18n import tr as _

from .JobLogic import modelSettings
from .Widgets import loadUi


def jobSettings(module: str) -> dict[str, Any]:
    """The `model` and `device` that the user has chosen in a module's panel."""
    return modelSettings(_ownModel(module), "auto" if _usesGpu(module) else "cpu")


def settingsSection(module: str, command: str) -> Any:
    """The panel's Settings section. `command` is the one that trains the module's models."""
    section, ui = loadUi(Path(__file__).parents[1], "SpineAndBoneSettings")
    ui.useGpu.checked = _usesGpu(module)
    ui.useGpu.connect("toggled(bool)", lambda on: qt.QSettings().setValue(f"{module}/UseGpu", on))
    ui.model.filters = ctk.ctkPathLineEdit.Dirs
    ui.model.toolTip = _(
        "A folder that {command} train wrote. Leave it empty for the shipped model."
    ).format(command=command)
    ui.model.currentPath = _ownModel(module)
    ui.model.connect(
        "currentPathChanged(QString)", lambda path: qt.QSettings().setValue(f"{module}/Model", path)
    )
    section.collapsed = not _ownModel(module)
    return section


def _usesGpu(module: str) -> bool:
    return bool(slicer.util.settingsValue(f"{module}/UseGpu", True, converter=slicer.util.toBool))


def _ownModel(module: str) -> str:
    return slicer.util.settingsValue(f"{module}/Model", "") or ""
