"""Mending a mask at the effect's default settings: by things, by review and by learning."""

import numpy as np
import pytest
import slicer
from PySide6.QtCore import Qt
from PySide6.QtTest import QTest
from scipy import ndimage

from host.painting import deepest, hounsfield, inAorta, model, supervoxelAt
from host.scene import reopenScene

pytestmark = pytest.mark.usefixtures("replayingJobs")


def ball(shape, middle, radius):
    return np.square(np.moveaxis(np.indices(shape), 0, -1) - middle).sum(-1) <= radius**2


def highlighted():
    return model("Supervoxel highlight").GetPolyData().GetNumberOfPoints()


def hasSurface(annotator):
    return annotator.segmentation.GetSegmentation().ContainsRepresentation("Closed surface")


def setBone(annotator, voxels):
    """As any other effect would."""
    slicer.util.updateSegmentBinaryLabelmapFromArray(
        voxels.astype(np.uint8), annotator.segmentation, "Bone", annotator.volume
    )


def showOtherToolsMask(annotator, voxels):
    node = slicer.mrmlScene.AddNewNodeByClass("vtkMRMLSegmentationNode")
    node.CreateDefaultDisplayNodes()
    node.SetReferenceImageGeometryParameterFromVolumeNode(annotator.volume)
    node.GetSegmentation().AddEmptySegment("Bone", "Bone")
    slicer.util.updateSegmentBinaryLabelmapFromArray(
        voxels.astype(np.uint8), node, "Bone", annotator.volume
    )
    annotator.user.panel.editor.show(node, annotator.volume)
    annotator.user.settle()


@pytest.fixture
def mistakes(annotator, volume):
    """Another tool's mask, with a hole in a vertebra and two pieces of the aorta."""
    annotator.mask()
    bone, aorta = annotator.voxels(), inAorta(annotator)
    hole = bone & ball(bone.shape, deepest(bone), 6)
    contrast = (hounsfield(annotator) > 150) & ~ndimage.binary_dilation(bone, iterations=2)
    first = contrast & ball(bone.shape, aorta, 6)
    second = contrast & ball(bone.shape, deepest(contrast & ~ball(bone.shape, aorta, 20)), 6)
    showOtherToolsMask(annotator, bone & ~hole | first | second)
    return hole, first, second


@pytest.fixture
def mistaken(mistakes, annotator):
    annotator.startPainting()
    return mistakes


def test_one_click_mends_each_mistake_and_changes_little_else(mistaken, annotator):
    hole, blob, _ = mistaken
    before = annotator.voxels()
    annotator.stroke(deepest(hole))
    annotator.stroke(deepest(blob), erase=True)
    after = annotator.voxels()
    assert after[hole].mean() > 0.9 and after[blob].mean() < 0.02
    assert ((after != before) & ~hole & ~blob).sum() < 0.1 * hole.sum()


def test_the_wheel_and_keys_resize_the_highlight_for_that_place_only(painting, user):
    before = painting.voxels()
    spot = painting.world(deepest(before))
    view, whole = user.hover(spot), highlighted()
    user.turnWheel(view, spot, -1, Qt.ShiftModifier)
    assert highlighted() < whole
    QTest.keyClick(view, Qt.Key_Plus)
    assert highlighted() == whole
    for _ in range(7):
        QTest.keyClick(view, Qt.Key_Minus)
    painting.stroke(deepest(before), erase=True)
    assert np.array_equal(before & ~painting.voxels(), supervoxelAt(painting, deepest(before)))

    user.hover(spot + np.array([0, 0, 45]))
    user.hover(spot)
    assert highlighted() == whole
    user.turnWheel(view, spot, -1)
    assert highlighted() == whole
    view.node.SetSliceOffset(view.node.GetSliceOffset() + 40)
    assert highlighted() != whole


def test_a_review_says_where_and_why_and_takes_one_key_for_each_answer(mistaken, annotator, user):
    start, caption = annotator.voxels(), user.widget("placeCaption")
    user.click("review")
    count = len(annotator.workspace.tour.places)
    assert caption.text().startswith(f"1 of {count}: ") and caption.text().endswith(" mL.")
    user.press("S")
    assert caption.text().startswith("2 of") and np.array_equal(annotator.voxels(), start)
    user.press("A")
    assert caption.text().startswith("3 of") and np.array_equal(annotator.voxels(), start)

    user.click("review")
    assert caption.text().startswith(f"1 of {count - 1}: ")
    user.click("undo")
    user.click("review")
    for _ in mistaken:
        user.press("F")
    changed = annotator.voxels() != start
    assert all(changed[mistake].mean() > 0.85 for mistake in mistaken)

    user.panel.editor.stopPainting()
    user.press("F")
    assert np.array_equal(annotator.voxels() != start, changed)


def test_learning_shows_what_it_would_change_and_can_be_refused(mistaken, annotator, user):
    hole, first, second = mistaken
    message = user.widget("supervoxel_message")
    user.click("learn")
    assert "nothing to learn" in message.text()
    annotator.stroke(deepest(first), erase=True)
    corrected = annotator.voxels()
    user.click("learn")
    assert "would add 0.0 mL" in message.text() and model("To erase").GetDisplayVisibility()
    user.click("endTour")
    assert not model("To erase").GetDisplayVisibility()
    assert np.array_equal(annotator.voxels(), corrected)

    user.click("learn")
    user.click("applyAll")
    learnt = annotator.voxels()
    assert learnt[second].mean() < 0.05 and not learnt[hole & ~corrected].any()
    assert ((learnt != corrected) & ~second).sum() < 0.1 * second.sum()
    user.click("undo")
    assert np.array_equal(annotator.voxels(), corrected)


@pytest.mark.parametrize("answer", ["applyAll", "flipPlace"])
def test_suggestions_keep_what_another_effect_has_set_even_in_a_reopened_scene(
    mistakes, annotator, user, tmp_path, answer
):
    _, first, second = mistakes
    edited = annotator.voxels()
    added = ndimage.binary_dilation(second) & ~edited
    added &= np.random.default_rng(0).random(added.shape) < 0.1
    setBone(annotator, edited | added)
    if answer == "applyAll":
        reopenScene(user, tmp_path)
        annotator.lookAt(annotator.volume)
    annotator.startPainting()
    annotator.stroke(deepest(first), erase=True)
    user.click("learn")
    user.click(answer)
    assert annotator.voxels()[second].mean() < 0.1 and annotator.voxels()[added].all()


def test_a_segment_that_is_renamed_bone_while_painting_is_erased_without_a_shell(
    mistakes, annotator, user
):
    segment = annotator.segmentation.GetSegmentation().GetSegment("Bone")
    segment.SetName("Skeleton")
    annotator.startPainting()
    segment.SetName("Bone")
    annotator.stroke(deepest(mistakes[1]), erase=True)
    assert annotator.voxels()[mistakes[1]].mean() < 0.02


def test_learning_adds_bone_where_a_like_piece_is_missing(annotator, user, volume):
    annotator.mask()
    bone = annotator.voxels()
    first = bone & ball(bone.shape, deepest(bone), 6)
    second = bone & ball(bone.shape, deepest(bone & ~ball(bone.shape, deepest(bone), 20)), 6)
    showOtherToolsMask(annotator, bone & ~first & ~second)
    annotator.startPainting()
    annotator.stroke(deepest(first))
    corrected = annotator.voxels()
    user.click("learn")
    assert model("To add").GetDisplayVisibility() and np.array_equal(annotator.voxels(), corrected)
    user.click("applyAll")
    learnt = annotator.voxels()
    assert learnt[second].mean() > 0.9 and learnt[corrected].all()
    assert (learnt & ~bone & ~corrected).sum() < 0.1 * second.sum()


def test_a_thing_that_is_painted_into_another_segment_brings_no_bone_with_it(painting):
    bone = painting.voxels()
    disc = deepest(ndimage.binary_closing(bone, iterations=3) & ~bone)
    other = painting.segmentation.GetSegmentation().AddEmptySegment("Disc")
    painting.editor.SetCurrentSegmentID(other)
    painting.stroke(disc)
    assert np.array_equal(painting.voxels(other), supervoxelAt(painting, disc, 5))


def test_learning_keeps_a_voxel_that_another_effect_has_erased_from_our_own_mask(painting):
    edited = painting.voxels()
    hole, aorta = deepest(edited), inAorta(painting)
    edited[tuple(hole)] = False
    setBone(painting, edited)
    painter = painting.workspace.painter
    suggested = np.zeros(painter.canvas.count, bool)
    suggested[painter.canvas.owners(np.array([hole, aorta]))] = True
    painter.applyLearnt([(suggested, True)])
    assert painting.voxels()[tuple(aorta)] and not painting.voxels()[tuple(hole)]


def test_leaving_the_effect_keeps_redo_and_the_surface(painting, user):
    states = [painting.voxels()]
    for _ in range(2):
        painting.stroke(deepest(states[-1]), erase=True)
        states.append(painting.voxels())
    for _ in range(2):
        user.click("undo")
        painting.waitForMeshes()
    user.panel.editor.stopPainting()
    for state in states[1:]:
        user.click("redo")
        assert np.array_equal(painting.voxels(), state) and hasSurface(painting)


def test_a_scene_saved_while_painting_reopens_with_its_surface(painting, user, tmp_path):
    painting.stroke(inAorta(painting))
    assert not hasSurface(painting)
    reopenScene(user, tmp_path)
    assert hasSurface(painting)
