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

from BoneMaskingLib.Registration import registerEffect
from BoneMaskingLib.Watcher import watchScene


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
        slicer.app.connect("startupCompleted()", watchScene)


class BoneMaskingWidget(ScriptedLoadableModuleWidget):
    def setup(self) -> None:
        from BoneMaskingLib.Panel import Panel
        from SpineAndBoneLib.Startup import startUp

        super().setup()
        # For a module that was added after start-up.
        startUp()
        registerEffect()
        watchScene()
        self.logic = BoneMaskingLogic()
        self.panel = Panel(self.layout, self.logic.getParameterNode)
        if self.parent.isEntered:  # Reload does not call `enter` again.
            self.enter()

    def enter(self) -> None:
        self.panel.setActive(True)

    def exit(self) -> None:
        self.panel.setActive(False)

    def cleanup(self) -> None:
        self.panel.cleanup()


class BoneMaskingLogic(ScriptedLoadableModuleLogic):
    """The module for scripts. It needs no panel, and each call returns when its work is done.

    Every method raises `vertebra_labeler.errors.UserError` for what the panel shows as a message.

    Example:
        bones = BoneMaskingLogic().mask(slicer.util.getNode("SpineAndBoneChestCT"))
    """

    def mask(
        self,
        volumeNode: Any,
        vertebrae: bool = False,
        pointsNode: Any = None,
        model: str | PathLike[str] | None = None,
        device: str = "auto",
        bones: bool = False,
    ) -> Any:
        """Masks the skeleton. The volume's earlier segmentations are kept, and hidden.

        Args:
            volumeNode: A scalar volume node with a CT in Hounsfield units.
            vertebrae: Whether to add a segment for each vertebra. `pointsNode` implies it.
            pointsNode: A point list that names the vertebrae. By default it is the volume's own,
                corrections included, or else they are labelled automatically.
            model: A folder that `bone-masking train` wrote, or None for the shipped model.
            device: "auto", "cpu", "cuda" or "mps".
            bones: Whether to add a segment for every bone, the vertebrae among them.

        Returns:
            A new segmentation node, whose Bone segment is the whole skeleton.
        """
        from BoneMaskingLib.Scene.Logic import Logic
        from SpineAndBoneLib.JobLogic import modelSettings
        from VertebraLabelerLib.PointList import PointList

        if (vertebrae or bones) and pointsNode is None and (own := PointList.of(volumeNode)):
            pointsNode = own.node
        vertebrae = vertebrae or pointsNode is not None
        made: list[Any] = []
        with closing(Logic()) as logic:
            settings = modelSettings(model, device)
            logic.mask(volumeNode, settings, made.append, vertebrae, pointsNode, bones)
            logic.wait()
        watchScene()
        return made[0]

    def export(
        self,
        segmentationNode: Any,
        volumeNode: Any,
        path: str | PathLike[str],
        dicomFolder: str | PathLike[str] | None = None,
    ) -> str:
        """Writes a segmentation, and returns the panel's message about it.

        Args:
            segmentationNode: A .seg.nrrd gets all its segments, and the others the skeleton.
            volumeNode: The CT, on whose grid a NIfTI or DICOM mask lies.
            path: Ends in .seg.nrrd, .nii.gz, .nii, .dcm, .csv or .stl. It replaces any file.
            dicomFolder: For .dcm, the volume's series, unless Slicer's database has it.
        """
        from BoneMaskingLib.Scene.Exports import export

        return export(segmentationNode, volumeNode, Path(path), lambda _title: dicomFolder)

    def exportSurfaces(
        self, segmentationNode: Any, volumeNode: Any, folder: str | PathLike[str]
    ) -> str:
        """Writes an STL file for each bone, in place of the folder's earlier ones."""
        from BoneMaskingLib.Scene.Exports import exportSurfaces
        from BoneMaskingLib.Scene.Skeleton import Skeleton

        return exportSurfaces(Skeleton(segmentationNode, volumeNode), Path(folder))


class BoneMaskingTest(ScriptedLoadableModuleTest):
    def runTest(self) -> None:
        self.test_maskAndPaintSample()

    def test_maskAndPaintSample(self) -> None:
        from BoneMaskingLib.SelfTest import maskAndPaintSample

        slicer.mrmlScene.Clear()
        registerEffect()
        maskAndPaintSample(self, BoneMaskingLogic())
