"""A module's choice of model and device, which Slicer remembers."""

from typing import Any

import ctk
import qt
import slicer
from slicer.i18n import tr as _


def jobSettings(module: str) -> dict[str, Any]:
    useGpu = slicer.util.settingsValue(f"{module}/UseGpu", True, converter=slicer.util.toBool)
    model = slicer.util.settingsValue(f"{module}/Model", "")
    return {"model": model or None, "device": "auto" if useGpu else "cpu"}


def settingsSection(module: str, command: str) -> Any:
    settings = jobSettings(module)
    useGpu = qt.QCheckBox(_("Use the GPU if there is one"))
    useGpu.objectName, useGpu.checked = "useGpu", settings["device"] == "auto"
    useGpu.connect("toggled(bool)", lambda on: qt.QSettings().setValue(f"{module}/UseGpu", on))
    model = ctk.ctkPathLineEdit()
    model.objectName, model.filters = "model", ctk.ctkPathLineEdit.Dirs
    model.toolTip = _(
        "A folder that {command} train wrote. Leave it empty for the shipped model."
    ).format(command=command)
    model.currentPath = settings["model"] or ""
    model.connect(
        "currentPathChanged(QString)", lambda path: qt.QSettings().setValue(f"{module}/Model", path)
    )
    section = ctk.ctkCollapsibleButton()
    section.objectName, section.text = "settings", _("Settings")
    form = qt.QFormLayout(section)
    form.addRow(useGpu)
    form.addRow(_("Own model:"), model)
    section.collapsed = not settings["model"]
    return section
