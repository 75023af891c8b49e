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

from SpineAndBoneLib.Sample import registerSample


class VertebraLabeler(ScriptedLoadableModule):
    def __init__(self, parent: Any):
        super().__init__(parent)
        parent.title = _("Vertebra Labeler")
        parent.categories = [translate("qSlicerAbstractCoreModule", "Segmentation")]
        parent.dependencies = ["Markups", "SampleData", "Volumes"]
        parent.contributors = ["SpineAndBone contributors"]
        parent.helpText = _(
            "Pick a CT and click Label vertebrae. Check the levels marked with a question mark. "
            "To fix a miscount, rename one vertebra: the rest renumber around it. "
            "Drag, add or delete points as needed. Ctrl+Up and Ctrl+Down step along the spine. "
            "Nothing leaves this computer. This is research software, not a medical device."
        )
        parent.acknowledgementText = _(
            "The network follows Btrfly, by Sekuboyina and colleagues. It learnt from scans of "
            "TCIA, OpenKBP, TotalSegmentator and VerSe. The sample is LIDC-IDRI-0001 (CC BY 3.0), "
            "one of the training scans."
        )
        slicer.app.connect("startupCompleted()", registerSample)


class VertebraLabelerWidget(ScriptedLoadableModuleWidget):
    def setup(self) -> None:
        from VertebraLabelerLib.Panel import Panel

        super().setup()
        registerSample()  # For a module that was added after start-up.
        self.panel = Panel(self.layout)

    def enter(self) -> None:
        self.panel.setActive(True)

    def exit(self) -> None:
        self.panel.setActive(False)

    def cleanup(self) -> None:
        self.panel.cleanup()


class VertebraLabelerTest(ScriptedLoadableModuleTest):
    def runTest(self) -> None:
        self.test_labelAndCorrectSample()

    def test_labelAndCorrectSample(self) -> None:
        from VertebraLabelerLib.SelfTest import labelAndCorrectSample

        slicer.mrmlScene.Clear()
        labelAndCorrectSample(self)
