"""The effect's settings, which its parameters hold, and the controls that show them."""

from typing import Any

from slicer.i18n import tr as _

from bone_masking.painting.things import TOP_LEVEL
from BoneMaskingLib.Registration import PARAMETER_DEFAULTS

from .Meshes import COLOURINGS


class PaintOptions:
    """A control only sets its parameter. Slicer then tells the effect, which calls `show`."""

    def __init__(self, effect: Any, ui: Any):
        self._effect = effect
        self._ui = ui
        self._numbers = {"BrushRadiusMm": ui.radius, "Coarseness": ui.size}
        self._switches = {
            "ByVoxel": ui.byVoxel,
            "ShowOutlines": ui.outlines,
            "ShowRejected": ui.rejected,
            "ShowRendering": ui.rendering,
        }
        ui.size.maximum = TOP_LEVEL
        for name, control in self._numbers.items():
            self._connect(control, "valueChanged(int)", name)
        for name, control in self._switches.items():
            self._connect(control, "toggled(bool)", name)
        ui.colouring.connect(
            "currentIndexChanged(int)",
            lambda index: effect.setParameter("Colouring", COLOURINGS[index]),
        )

    def show(self) -> None:
        """Makes the controls show the parameters."""
        for name, control in self._numbers.items():
            _setQuietly(control, "value", self._number(name))
        for name, control in self._switches.items():
            _setQuietly(control, "checked", self._isOn(name))
        self._ui.sizeName.text = _sizeNames()[self.level]
        _setQuietly(self._ui.colouring, "currentIndex", COLOURINGS.index(self.colouring))

    @property
    def radius(self) -> float:
        """The brush's radius in millimetres."""
        return float(self._number("BrushRadiusMm"))

    @property
    def level(self) -> int:
        """How much a click takes, from one supervoxel to a whole bone."""
        return self._number("Coarseness")

    @property
    def byVoxel(self) -> bool:
        return self._isOn("ByVoxel")

    @property
    def outlines(self) -> bool:
        return self._isOn("ShowOutlines")

    @property
    def withRejected(self) -> bool:
        return self._isOn("ShowRejected")

    @property
    def rendering(self) -> bool:
        return self._isOn("ShowRendering")

    @property
    def colouring(self) -> str:
        colouring = self._parameter("Colouring")
        return colouring if colouring in COLOURINGS else PARAMETER_DEFAULTS["Colouring"]

    def _parameter(self, name: str) -> str:
        # Opening a scene replaces the editor's parameters with the scene's, which may lack these.
        if self._effect.parameterDefined(name):
            return str(self._effect.parameter(name))
        return PARAMETER_DEFAULTS[name]

    def _number(self, name: str) -> int:
        """A parameter within its control's range, which a script's value need not be."""
        return int(min(max(round(float(self._parameter(name))), 0), self._numbers[name].maximum))

    def _isOn(self, name: str) -> bool:
        return self._parameter(name).lower() not in ("0", "false")

    def _connect(self, control: Any, signal: str, name: str) -> None:
        control.connect(signal, lambda value: self._effect.setParameter(name, str(int(value))))


def _sizeNames() -> list[str]:
    parts = [_("Tiny part"), _("Small part"), _("Part"), _("Large part")]
    return [_("Supervoxel"), *parts, _("Thing"), _("Thing and more"), _("Whole bone")]


def _setQuietly(control: Any, propertyName: str, value: object) -> None:
    wasBlocked = control.blockSignals(True)
    setattr(control, propertyName, value)
    control.blockSignals(wasBlocked)
