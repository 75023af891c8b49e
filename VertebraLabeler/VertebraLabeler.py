"""Slicer's entry point. The engine is imported on first use, so Slicer starts no slower."""

from contextlib import closing
from os import PathLike
from pathlib import Path
from typing import Any

import slicer
from slicer.i18n import tr as _
from slicer.i18n import translate
from slicer.ScriptedLoadableModule import (
    ScriptedLoadableModule,
    ScriptedLoadableModuleLogic,
    ScriptedLoadableModuleTest,
    ScriptedLoadableModuleWidget,
)

from SpineAndBoneLib.Startup import startUp
from VertebraLabelerLib.Views.BorrowedView import giveBackInOpenedScenes


class VertebraLabeler(ScriptedLoadableModule):
    def __init__(self, parent: Any):
        super().__init__(parent)
        parent.title = _("Vertebra Labeler")
        parent.categories = [translate("qSlicerAbstractCoreModule", "Segmentation")]
        parent.dependencies = ["Markups", "SampleData", "Terminologies", "Volumes"]
        parent.contributors = ["SpineAndBone contributors"]
        parent.helpText = _(
            "Pick a CT and click Label vertebrae. Check the levels marked with a question mark. "
            "To fix a miscount, rename one vertebra: the rest renumber around it. "
            "Drag, add or delete points as needed. Ctrl+Up and Ctrl+Down step along the spine. "
            "The table also gives heights and density, and Export has a page for the report. "
            "Nothing leaves this computer. This is research software, not a medical device."
        )
        parent.acknowledgementText = _(
            "The network follows Btrfly, by Sekuboyina and colleagues. It learnt from scans of "
            "TCIA, OpenKBP, TotalSegmentator and VerSe. The sample is LIDC-IDRI-0001 (CC BY 3.0), "
            "one of the training scans."
        )
        slicer.app.connect("startupCompleted()", startUp)
        slicer.app.connect("startupCompleted()", giveBackInOpenedScenes)


class VertebraLabelerWidget(ScriptedLoadableModuleWidget):
    def setup(self) -> None:
        from VertebraLabelerLib.Panel import Panel

        super().setup()
        # For a module that was added after start-up.
        startUp()
        giveBackInOpenedScenes()
        self.logic = VertebraLabelerLogic()
        self.panel = Panel(self.layout, self.logic.getParameterNode)
        if self.parent.isEntered:  # Reload does not call `enter` again.
            self.enter()

    def enter(self) -> None:
        self.panel.setActive(True)

    def exit(self) -> None:
        self.panel.setActive(False)

    def cleanup(self) -> None:
        self.panel.cleanup()


class VertebraLabelerLogic(ScriptedLoadableModuleLogic):
    """The module for scripts. It needs no panel, and each call returns when its work is done.

    Every method raises `vertebra_labeler.errors.UserError` for what the panel shows as a message.

    Example:
        points = VertebraLabelerLogic().label(slicer.util.getNode("SpineAndBoneChestCT"))
    """

    def label(
        self, volumeNode: Any, model: str | PathLike[str] | None = None, device: str = "auto"
    ) -> Any:
        """Finds and names the vertebrae. A list that has been corrected keeps its points.

        Args:
            volumeNode: A scalar volume node with a CT in Hounsfield units.
            model: A folder that `vertebra-labeler train` wrote, or None for the shipped model.
            device: "auto", "cpu", "cuda" or "mps".

        Returns:
            The volume's point list. Each point's description says whether its level is sure.
        """
        from SpineAndBoneLib.JobLogic import modelSettings

        with _sceneLogic() as logic:
            logic.label(volumeNode, modelSettings(model, device))
            logic.wait()
            return logic.currentReviewOf(volumeNode).points.node

    def rename(self, volumeNode: Any, level: str, name: str) -> None:
        """Gives the volume's point `level` another name, and renumbers the rest around it."""
        with _sceneLogic() as logic:
            logic.currentReviewOf(volumeNode).edit(lambda draft: draft.renamed(level, name))

    def export(
        self,
        volumeNode: Any,
        path: str | PathLike[str],
        dicomFolder: str | PathLike[str] | None = None,
    ) -> str:
        """Writes the volume's points, and returns the panel's message about it.

        Args:
            volumeNode: A volume that has been labelled.
            path: Ends in .mrk.json, .json, .csv or .dcm. An existing file is replaced.
            dicomFolder: For .dcm, the volume's series, unless Slicer's database has it.
        """
        with _sceneLogic() as logic:
            review = logic.currentReviewOf(volumeNode)
            return str(logic.export(review, Path(path), lambda _title: dicomFolder))

    def measure(self, volumeNode: Any, device: str = "auto") -> Any:
        """Measures the volume's vertebrae as they are labelled now, and keeps that in the scene.

        Returns:
            The `vertebra_labeler.Measurements`, which has a row for each level.
        """
        with _sceneLogic() as logic:
            return _measured(logic, volumeNode, device).measurements()

    def exportMeasurements(
        self,
        volumeNode: Any,
        path: str | PathLike[str],
        dicomFolder: str | PathLike[str] | None = None,
    ) -> str:
        """Measures what is missing, writes a table or a page, and returns the panel's message.

        Args:
            volumeNode: A volume that has been labelled.
            path: Ends in .csv, .pdf, .png, .sc.dcm or .dcm. An existing file is replaced.
            dicomFolder: For DICOM, the volume's series, unless Slicer's database has it.
        """
        with _sceneLogic() as logic:
            review = _measured(logic, volumeNode, "auto")
            return str(logic.exportMeasurements(review, Path(path), lambda _title: dicomFolder))


def _measured(logic: Any, volumeNode: Any, device: str) -> Any:
    """The volume's review, with all of its bodies measured."""
    from SpineAndBoneLib.JobLogic import modelSettings
    from VertebraLabelerLib.Measuring import measureNow

    review = logic.currentReviewOf(volumeNode)
    measureNow(review, modelSettings(None, device))
    return review


def _sceneLogic() -> Any:
    from VertebraLabelerLib.Logic import Logic

    return closing(Logic())


class VertebraLabelerTest(ScriptedLoadableModuleTest):
    def runTest(self) -> None:
        self.test_labelAndCorrectSample()

    def test_labelAndCorrectSample(self) -> None:
        from VertebraLabelerLib.SelfTest import labelAndCorrectSample

        slicer.mrmlScene.Clear()
        labelAndCorrectSample(self, VertebraLabelerLogic())
