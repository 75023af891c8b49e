import gzip

import numpy as np
import pytest
import slicer

from host.scene import reopenScene
from vertebra_labeler.shared.base.terminology import PRIVATE_SCHEME


@pytest.fixture
def drawn(user, volume, annotator):
    """Draws boxes as segments, without the model."""

    def draw(*names):
        node = slicer.mrmlScene.AddNewNodeByClass("vtkMRMLSegmentationNode")
        node.CreateDefaultDisplayNodes()
        node.SetReferenceImageGeometryParameterFromVolumeNode(volume)
        for number, name in enumerate(names):
            node.GetSegmentation().AddEmptySegment(name, name)
            fill(node, name, volume, 5 + 10 * number)
        user.panel.editor.show(node, volume)
        user.settle()
        return node

    return draw


def fill(node, segmentId, volume, start):
    voxels = np.zeros(slicer.util.arrayFromVolume(volume).shape, np.uint8)
    voxels[start : start + 4, 10:20, 10:20] = 1
    slicer.util.updateSegmentBinaryLabelmapFromArray(voxels, node, segmentId, volume)


def test_an_unreviewed_mask_is_no_training_case(user, drawn, chooseFile, tmp_path):
    drawn("Bone")
    chooseFile(tmp_path)
    user.click("saveCase")
    assert "reviewed first" in user.message() and not user.worker.busy


@pytest.mark.parametrize("edited", ["Bone", "L1"])
def test_a_later_edit_clears_the_review(user, volume, drawn, chooseFile, tmp_path, edited):
    node = drawn("Bone", "L1")
    user.click("reviewed")
    assert user.widget("reviewed").isChecked()
    fill(node, edited, volume, 30)
    user.settle()
    assert not user.widget("reviewed").isChecked()
    chooseFile(tmp_path)
    user.click("saveCase")
    assert "reviewed first" in user.message()


def test_the_review_outlasts_other_segments_and_a_saved_scene(user, volume, drawn, tmp_path):
    node = drawn("Bone", "L1", "Lesion")
    user.click("reviewed")
    fill(node, "Lesion", volume, 40)
    reopenScene(user, tmp_path)
    assert user.widget("reviewed").isChecked()


@pytest.mark.parametrize("button", ["reviewed", "saveCase", "export", "removeBone", "keepBone"])
def test_no_other_segment_is_taken_for_bone(user, drawn, chooseFile, tmp_path, button):
    drawn("Bone").GetSegmentation().GetSegment("Bone").SetName("Liver")
    chooseFile(tmp_path / "mask.nii")
    user.click(button)
    assert "no segment named Bone" in user.message()
    assert not user.widget("reviewed").isChecked() and not list(tmp_path.iterdir())


def test_an_ending_that_cannot_be_written_is_refused(user, drawn, chooseFile, tmp_path):
    drawn("Bone")
    for name in ("x.obj", "x.nrrd", "x.mha"):
        chooseFile(tmp_path / name)
        user.click("export")
        assert "must end in" in user.message()
    assert not list(tmp_path.iterdir())


def test_a_renamed_vertebra_is_exported_with_the_code_of_its_name(
    user, drawn, chooseFile, tmp_path
):
    drawn("T12").GetSegmentation().GetSegment("T12").SetName("T13")
    chooseFile(tmp_path / "x.seg.nrrd")
    user.click("export")
    assert f"{PRIVATE_SCHEME}^T13^".encode() in (tmp_path / "x.seg.nrrd").read_bytes()


def test_a_nifti_mask_repeats_the_header_of_the_volumes_file(
    user, volume, drawn, smallScan, chooseFile, tmp_path
):
    content = bytearray(gzip.decompress(smallScan.read_bytes()))
    formCodes = slice(252, 256)
    content[formCodes] = np.array([2, 2], np.int16).tobytes()
    (tmp_path / "ct.nii").write_bytes(content)
    volume.GetStorageNode().SetFileName(str(tmp_path / "ct.nii"))
    drawn("Bone")
    chooseFile(tmp_path / "mask.nii")
    user.click("export")
    assert (tmp_path / "mask.nii").read_bytes()[formCodes] == content[formCodes]


def test_the_writers_warning_follows_saved(user, drawn, chooseFile, monkeypatch, tmp_path):
    from BoneMaskingLib.Scene import Exports

    drawn("Bone")
    monkeypatch.setattr(Exports, "write_mask", lambda *_, overwrite: "Slicer cannot load it.")
    chooseFile(tmp_path / "mask.nii")
    user.click("export")
    assert user.message() == f"Saved {tmp_path / 'mask.nii'}. Slicer cannot load it."


def test_a_folder_says_what_it_leaves_out(user, chooseFile, tmp_path):
    (tmp_path / "broken.nii").touch()
    (tmp_path / "more.zip").touch()
    chooseFile(tmp_path)
    user.click("chooseFolder")
    assert "more.zip is left out, as it is an archive" in user.widget("folderStatus").text()
