"""The module as scripts and scenes see it."""

import numpy as np
import slicer

from host.scene import parentItemOf, putUnderStudy, reopenScene, runInConsole
from vertebra_labeler.reading import read_volume


def test_the_manuals_lines_mask_and_export_without_a_panel(console, smallScan, tmp_path):
    volume = console.load(smallScan, "SpineAndBoneChestCT")
    bones = runInConsole("bone-masking.md")["bones"]
    written = read_volume(tmp_path / "bones.nii.gz").voxels
    assert np.array_equal(
        written > 0, slicer.util.arrayFromSegmentBinaryLabelmap(bones, "Bone", volume)
    )
    assert len(np.unique(written)) > 4


def test_every_result_lies_under_its_volumes_study(annotator, user, volume):
    study = putUnderStudy(volume)
    annotator.mask()
    annotator.startPainting()
    user.click("removeBone")
    for name in ("bones", "supervoxels", "without bone"):
        assert parentItemOf(slicer.util.getNode(f"Chest {name}")) == study


def test_a_scene_keeps_the_panels_selections(user, volume, smallScan, tmp_path):
    user.widget("volume").setCurrentNode(user.load(smallScan, "Second"))
    user.click("vertebrae")
    mine = slicer.mrmlScene.AddNewNodeByClass("vtkMRMLMarkupsFiducialNode", "Mine")
    user.widget("points").setCurrentNode(mine)
    assert slicer.mrmlScene.WriteToMRB(str(tmp_path / "scene.mrb"))
    user.click("vertebrae")
    assert slicer.mrmlScene.ReadFromMRB(str(tmp_path / "scene.mrb"), True)
    user.settle()
    assert user.widget("volume").currentNode().GetName() == "Second"
    assert user.widget("points").currentNode().GetName() == "Mine"
    assert user.widget("vertebrae").isChecked()


def test_the_effects_settings_are_parameters_that_a_scene_keeps(painting, user, tmp_path):
    effect = user.widget("editor").effectByName("Supervoxel paint")
    painting.set("radius", 7)
    user.click("rendering")
    assert (effect.parameter("BrushRadiusMm"), effect.parameter("ShowRendering")) == ("7", "0")
    effect.setParameter("Coarseness", 99)
    effect.setParameter("Colouring", "probability")
    reopenScene(user, tmp_path)
    painting.startPainting()
    assert user.widget("radius").value() == 7
    assert user.widget("size").value() == user.widget("size").maximum()
    assert user.widget("colouring").currentText() == "By probability"
    assert not user.widget("rendering").isChecked()
