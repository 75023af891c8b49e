"""What Slicer calls on the effect. The work is in `PaintTool`, which loads on first use."""

from pathlib import Path
from typing import Any

import qt
from SegmentEditorEffects import AbstractScriptedSegmentEditorEffect
from slicer.i18n import tr as _

from BoneMaskingLib.Painting.PausedSurfaces import pausedSurfaces
from BoneMaskingLib.Registration import EFFECT_NAME, PARAMETER_DEFAULTS, newEffect


class SupervoxelPaintEffect(AbstractScriptedSegmentEditorEffect):
    def __init__(self, scriptedEffect: Any):
        scriptedEffect.name = EFFECT_NAME
        scriptedEffect.title = _("Supervoxel paint")
        scriptedEffect.showEffectCursorInThreeDView = True
        super().__init__(scriptedEffect)
        self.tool: Any = None
        pausedSurfaces()  # From now on, a scene that was saved while painting gets its surface.

    def clone(self) -> Any:
        return newEffect()

    def icon(self) -> Any:
        return qt.QIcon(str(Path(__file__).with_name("SupervoxelPaint.png")))

    def helpText(self) -> str:
        return "<html>" + _(
            "Paint the thing under the cursor, in slice views or in 3D<br>.<p>"
            "<b>Click or drag:</b> add. <b>Ctrl+click or Ctrl+drag:</b> erase.<br>"
            "<b>Shift+wheel, + or -:</b> take more or less.<p>"
        )

    def setMRMLDefaults(self) -> None:
        for name, value in PARAMETER_DEFAULTS.items():
            self.scriptedEffect.setParameterDefault(name, value)

    def updateGUIFromMRML(self) -> None:
        if self.tool:
            self.tool.onParametersChanged()

    def activate(self) -> None:
        from BoneMaskingLib.Painting.PaintTool import PaintTool

        self.tool = self.tool or PaintTool(self.scriptedEffect)
        self.tool.setActive(True)

    def deactivate(self) -> None:
        if self.tool:
            self.tool.setActive(False)

    def cleanup(self) -> None:
        if self.tool:
            self.tool.cleanup()
        self.tool = None

    def processInteractionEvents(self, interactor: Any, event: int, viewWidget: Any) -> bool:
        return bool(self.tool and self.tool.onInteraction(interactor, event, viewWidget))

    def processViewNodeEvents(self, _viewNode: Any, _event: int, viewWidget: Any) -> None:
        if self.tool:
            self.tool.onViewChanged(viewWidget)
