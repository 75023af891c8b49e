import json
import shutil

import numpy as np
import pydicom
import pytest
import SimpleITK as sitk
import slicer
from PySide6.QtWidgets import QFileDialog

from bone_masking import mask_bones
from bone_masking.mask_files import write_mask
from bone_masking.training.preparation import from_masks
from dicom_writer import write_series
from vertebra_labeler.reading import read_scan
from vertebra_labeler.shared.base.corpus import list_cases


@pytest.fixture(scope="module")
def expected(smallScan):
    return mask_bones(smallScan, vertebrae=True)


def segments(node):
    segmentation = node.GetSegmentation()
    return {segmentation.GetSegment(key).GetName(): key for key in segmentation.GetSegmentIDs()}


def addPoints(centres, descriptions=None):
    node = slicer.mrmlScene.AddNewNodeByClass("vtkMRMLMarkupsFiducialNode")
    for level, (x, y, z) in centres.items():
        index = node.AddControlPoint([-x, -y, z], level)
        node.SetNthControlPointDescription(index, (descriptions or {}).get(level, ""))
    return node


def test_one_click_gives_the_commands_mask_in_3d_and_a_second_keeps_edits(
    annotator, user, volume, expected
):
    annotator.mask()
    first = annotator.segmentation
    assert list(segments(first)) == ["Bone"] and "mL of bone" in user.message()
    assert np.array_equal(annotator.voxels(), expected.labels.voxels > 0)
    assert first.GetClosedSurfaceInternalRepresentation("Bone").GetNumberOfPoints() > 1000
    edited = annotator.voxels()
    edited[:20] = False
    slicer.util.updateSegmentBinaryLabelmapFromArray(edited.astype("u1"), first, "Bone", volume)
    annotator.mask()
    assert annotator.segmentation is not first and "kept" in user.message()
    assert np.array_equal(annotator.voxels(segmentation=first), edited)
    assert np.array_equal(annotator.voxels(), expected.labels.voxels > 0)


def test_vertebrae_take_their_names_and_doubt_from_the_point_list(
    annotator, user, volume, sample_labelling
):
    real = sample_labelling.centres
    centres = {"T8": real["T7"], "T9": real["T8"], "T10": real["T9"], "T11": real["T10"]}
    points = addPoints(centres, {"T10": "doubtful, 60%", "T11": "doubtful, 60%, reviewed"})
    user.widget("points").setCurrentNode(points)
    user.click("vertebrae")
    annotator.mask()
    names = segments(annotator.segmentation)
    assert {"Bone", "T8", "T9", "T10?", "T11"} <= set(names)
    from SpineAndBoneLib.Geometry import worldToIndex

    for level, point in centres.items():
        index = tuple(np.rint(worldToIndex(volume, point * [-1, -1, 1])).astype(int))
        assert annotator.voxels(level)[index] and annotator.voxels()[annotator.voxels(level)].all()

    points.SetNthControlPointLabel(0, "T9")
    user.click("mask")
    assert "'T9'" in user.message() and not user.worker.busy


def test_every_bone_gives_parts_that_fill_bone_and_a_surface_for_each(
    annotator, user, volume, chooseFile, tmp_path
):
    user.click("bones")
    annotator.mask()
    parts = segments(annotator.segmentation)
    del parts["Bone"]
    assert "Other bone" in parts and sum(name.startswith("Left rib") for name in parts) > 2
    assert np.array_equal(sum(map(annotator.voxels, parts.values())), annotator.voxels())
    assert annotator.editor.GetCurrentSegmentID() == "Bone"
    chooseFile(tmp_path)
    user.click("exportSurfaces")
    assert len(list(tmp_path.glob("*.stl"))) == sum(
        annotator.voxels(k).any() for k in parts.values()
    )
    user.click("exportSurfaces")
    assert "Choose another folder" in user.message()


def test_cancel_stops_the_job_and_leaves_nothing(annotator, user, volume):
    user.click("mask")
    assert user.widget("progress").isVisible()
    user.click("cancel")
    assert (
        user.message() == "Cancelled." and not user.worker.busy and annotator.segmentation is None
    )
    user.click("paint")
    user.click("supervoxel_cancel")
    assert user.widget("makeSupervoxels").isVisible() and not user.worker.busy


def test_the_commands_segmentation_opens_with_names_colours_and_terminology(
    user, volume, annotator, expected, tmp_path
):
    write_mask(tmp_path / "out.seg.nrrd", expected)
    node = slicer.modules.segmentations.logic().LoadSegmentationFromFile(
        str(tmp_path / "out.seg.nrrd"), False
    )
    from BoneMaskingLib.Scene.Segments import tagOf

    assert list(segments(node)) == [segment.name for segment in expected.segments]
    for described, key in zip(expected.segments, segments(node).values(), strict=True):
        segment = node.GetSegmentation().GetSegment(key)
        assert np.allclose(segment.GetColor(), described.colour)
        assert ("51282000^Vertebra" if described.level else "272673000^Bone") in tagOf(
            segment, "TerminologyEntry"
        )
        assert np.array_equal(
            annotator.voxels(key, node), expected.labels.voxels == described.label
        )


def test_exports_hold_the_mask(annotator, user, volume, expected, chooseFile, tmp_path, smallScan):
    user.click("vertebrae")
    annotator.mask()
    chooseFile(tmp_path / "mask.NII.GZ")
    user.click("export")
    (tmp_path / "mask.NII.GZ").rename(tmp_path / "mask.nii.gz")
    written, scan = sitk.ReadImage(tmp_path / "mask.nii.gz"), sitk.ReadImage(smallScan)
    assert np.array_equal(sitk.GetArrayFromImage(written), expected.labels.voxels)
    assert np.allclose(written.GetOrigin(), scan.GetOrigin(), atol=1e-3)
    chooseFile(tmp_path / "mask")
    user.click("export")
    node = slicer.modules.segmentations.logic().LoadSegmentationFromFile(
        str(tmp_path / "mask.seg.nrrd"), False
    )
    assert segments(node) == segments(annotator.segmentation)
    assert np.array_equal(annotator.voxels("Bone", node), annotator.voxels())
    user.click("export")
    assert "exists" in user.message()


def test_a_training_case_is_what_train_reads_and_names_nobody(
    annotator, user, volume, chooseFile, tmp_path
):
    volume.SetName("DOE^JANE")
    annotator.mask()
    user.click("reviewed")
    chooseFile(tmp_path)
    user.click("saveCase")
    user.waitForJob()
    (case,) = list_cases(tmp_path)
    example = from_masks(tmp_path, case, ())
    millilitres = (example.tissues.voxels == 1).sum() * example.tissues.spacing.prod()
    assert millilitres == pytest.approx(
        annotator.voxels().sum() * np.prod(volume.GetSpacing()), rel=0.02
    )
    for path in case.folder(tmp_path).iterdir():
        image = sitk.ReadImage(path)
        assert "DOE" not in str(path) + json.dumps(
            {k: image.GetMetaData(k) for k in image.GetMetaDataKeys()}
        )


@pytest.mark.usefixtures("replayingJobs")
def test_bone_removed_and_bone_only_volumes(annotator, user, volume):
    annotator.mask()
    bone, original = annotator.voxels(), slicer.util.arrayFromVolume(volume).copy()
    for button, name, kept in (
        ("removeBone", "without bone", ~bone),
        ("keepBone", "bone only", bone),
    ):
        user.click(button)
        node = slicer.mrmlScene.GetFirstNodeByName(f"Chest {name}")
        assert np.array_equal(slicer.util.arrayFromVolume(node), np.where(kept, original, -1000))
        assert np.allclose(node.GetOrigin(), volume.GetOrigin())
    assert np.array_equal(slicer.util.arrayFromVolume(volume), original)


def test_an_own_model_is_used(annotator, user, volume, tmp_path):
    user.widget("model").setText(str(tmp_path))
    annotator.mask()
    assert "is not a model" in user.message()


def test_a_folder_is_worked_through_and_remembered(
    annotator, user, smallScan, chooseFile, tmp_path
):
    (tmp_path / "a").mkdir()
    shutil.copy(smallScan, tmp_path / "a" / "ct.nii.gz")
    (tmp_path / "b.nii.gz").write_bytes(b"broken")
    write_series(tmp_path / "c", read_scan(smallScan))
    shutil.copy(smallScan, tmp_path / "d.nii.gz")
    status = user.widget("folderStatus")

    def step(button):
        user.click(button)
        user.waitForJob()

    chooseFile(tmp_path)
    step("chooseFolder")
    assert status.text() == "0 of 4 done. Now: a/ct.nii.gz"
    edited = annotator.voxels()
    edited[:20] = False
    slicer.util.updateSegmentBinaryLabelmapFromArray(
        edited.astype("u1"), annotator.segmentation, "Bone", annotator.volume
    )
    step("saveNext")
    saved = sitk.GetArrayFromImage(sitk.ReadImage(tmp_path / "masks/a/ct.nii.gz.seg.nrrd"))
    assert np.array_equal(saved > 0, edited)
    assert status.text().startswith("1 of 4 done. Now: c") and "b.nii.gz" in status.text()
    assert len(slicer.util.getNodesByClass("vtkMRMLScalarVolumeNode")) == 1
    step("skip")
    step("saveNext")
    assert status.text() == "2 of 4 done." and "No scan is left" in user.message()
    slicer.mrmlScene.Clear()
    step("chooseFolder")
    assert status.text().startswith("2 of 4 done. Now: c")


@pytest.mark.usefixtures("replayingJobs")
def test_the_editor_follows_the_chosen_volume(annotator, user, volume, smallScan):
    annotator.mask()
    first, other = annotator.segmentation, user.load(smallScan, "Other")
    slicer.util.updateVolumeFromArray(other, slicer.util.arrayFromVolume(other)[::-1].copy())
    user.widget("volume").setCurrentNode(other)
    user.settle()
    assert annotator.segmentation is None and not user.widget("export").isEnabled()
    user.widget("volume").setCurrentNode(volume)
    user.settle()
    assert annotator.segmentation is first and annotator.editor.GetSourceVolumeNode() is volume
    # Picking a segmentation in the editor brings its own volume along.
    user.widget("volume").setCurrentNode(other)
    user.settle()
    user.widget("editor").setSegmentationNode(first)
    user.settle()
    assert annotator.volume is volume and annotator.editor.GetSourceVolumeNode() is volume


@pytest.mark.usefixtures("replayingJobs")
def test_a_dicom_export_refers_to_the_volumes_own_series(
    annotator, user, volume, smallScan, monkeypatch, tmp_path
):
    scan = read_scan(smallScan)
    write_series(tmp_path / "other", scan.with_voxels(scan.voxels[:, ::-1]))
    monkeypatch.setattr(
        QFileDialog, "getSaveFileName", lambda *_: str(tmp_path / "out" / "seg.dcm")
    )
    monkeypatch.setattr(QFileDialog, "getExistingDirectory", lambda *_: str(tmp_path))
    annotator.mask()
    user.click("export")
    assert "None of the series" in user.message()
    uid = pydicom.dcmread(write_series(tmp_path / "own", scan) / "IM0").SeriesInstanceUID
    user.click("export")
    written = pydicom.dcmread(tmp_path / "out" / "seg.dcm")
    assert written.ReferencedSeriesSequence[0].SeriesInstanceUID == uid
    assert written.pixel_array.sum() == annotator.voxels().sum()
