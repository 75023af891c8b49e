"""Slicer's entry point. The panel is imported on first use, so Slicer starts no slower."""

from typing import Any

import slicer
from slicer.i18n import tr as _
from slicer.i18n import translate
from slicer.ScriptedLoadableModule import (
    ScriptedLoadableModule,
    ScriptedLoadableModuleTest,
    ScriptedLoadableModuleWidget,
)

from BoneMaskingLib.Registration import registerEffect


class BoneMasking(ScriptedLoadableModule):
    def __init__(self, parent: Any):
        super().__init__(parent)
        parent.title = _("Bone Masking")
        parent.categories = [translate("qSlicerAbstractCoreModule", "Segmentation")]
        parent.dependencies = ["VertebraLabeler", "Segmentations", "VolumeRendering"]
        parent.contributors = ["SpineAndBone contributors"]
        parent.helpText = _(
            "Pick a CT and click Mask bones. To finish the mask, click Paint supervoxels: click or "
            "drag to add, and hold Ctrl to erase, in the slice views or in 3D. "
            "Nothing leaves this computer. This is research software, not a medical device."
        )
        parent.acknowledgementText = _(
            "The method follows the supervoxel bone segmentation of Lu and colleagues. It learnt "
            "from scans of TCIA, OpenKBP, TotalSegmentator and VerSe."
        )
        slicer.app.connect("startupCompleted()", registerEffect)


class BoneMaskingWidget(ScriptedLoadableModuleWidget):
    def setup(self) -> None:
        from BoneMaskingLib.Panel import Panel

        super().setup()
        registerEffect()  # For a module that was added after start-up.
        self.panel = Panel(self.layout)

    def enter(self) -> None:
        self.panel.setActive(True)

    def exit(self) -> None:
        self.panel.setActive(False)

    def cleanup(self) -> None:
        self.panel.cleanup()


class BoneMaskingTest(ScriptedLoadableModuleTest):
    def runTest(self) -> None:
        self.test_maskAndPaintSample()

    def test_maskAndPaintSample(self) -> None:
        from BoneMaskingLib.SelfTest import maskAndPaintSample

        slicer.mrmlScene.Clear()
        registerEffect()
        maskAndPaintSample(self)
