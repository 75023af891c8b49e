import time

import numpy as np
import pytest
import slicer
import vtk
from PySide6.QtCore import Qt
from PySide6.QtTest import QTest
from scipy import ndimage

from host.painting import deepest, hounsfield, inAorta, model, supervoxelAt
from vertebra_labeler.reading import read_volume

pytestmark = pytest.mark.usefixtures("replayingJobs")


@pytest.fixture
def painting(painting):
    """A click takes one supervoxel."""
    painting.set("size", 0)
    return painting


def test_a_click_adds_the_highlighted_supervoxel_and_ctrl_takes_it_away(painting, user):
    before, spot = painting.voxels(), inAorta(painting)
    user.hover(painting.world(spot))
    highlight = model("Supervoxel highlight")
    assert highlight.GetDisplayVisibility()
    bounds = np.reshape(highlight.GetPolyData().GetBounds(), (3, 2))
    assert np.array_equal(painting.voxels(), before)

    painting.stroke(spot)
    added = painting.voxels() & ~before
    assert np.array_equal(added, supervoxelAt(painting, spot)) and added[tuple(spot)]
    corners = np.array([painting.world(index) for index in np.argwhere(added)])
    assert np.allclose(bounds, np.c_[corners.min(0), corners.max(0)], atol=1.5)
    painting.stroke(spot, erase=True)
    assert np.array_equal(painting.voxels(), before)


def test_erasing_at_the_edge_of_the_mask_leaves_no_specks(painting):
    before = painting.voxels()
    edge = np.argwhere(before & ~ndimage.binary_erosion(before))
    for spot in edge[:: len(edge) // 5][1:]:
        piece = supervoxelAt(painting, spot)
        assert before[piece].all()
        painting.stroke(spot, erase=True)
        before &= ~piece
        assert np.array_equal(painting.voxels(), before)


def test_a_drag_is_one_step_of_undo_and_redo(painting, user):
    start, spot = painting.voxels(), inAorta(painting)
    painting.stroke(spot - [6, 0, 0], spot + np.array([6, 0, 0]))
    dragged = painting.voxels()
    assert dragged[spot[0] - 6 : spot[0] + 7, spot[1], spot[2]].all()
    painting.stroke(deepest(start), erase=True)
    erased = painting.voxels()
    assert erased.sum() < dragged.sum()
    for click, expected in (
        ("undo", dragged),
        ("undo", start),
        ("redo", dragged),
        ("redo", erased),
    ):
        user.click(click)
        assert np.array_equal(painting.voxels(), expected)
        assert painting.workspace.painter.strokes.painted.any() == (expected is not start)


def test_the_copy_that_is_made_after_a_stroke_adds_no_step_and_keeps_redo(painting, user):
    states = [painting.voxels()]
    for spot in (inAorta(painting), np.array([1, 1, 1])):  # The second is beyond Bone's labelmap.
        painting.stroke(spot)
        states.append(states[-1] | supervoxelAt(painting, spot))
        painting.waitForMeshes()
    painting.stroke(deepest(states[0]), erase=True)
    last = painting.voxels()
    for click, expected in zip(
        ("undo", "undo", "undo", "redo", "redo", "redo"),
        (*states[::-1], *states[1:], last),
        strict=True,
    ):
        user.click(click)
        painting.waitForMeshes()
        assert np.array_equal(painting.voxels(), expected)


def test_size_and_radius_take_more_but_keep_to_their_side_of_the_edge(painting, user):
    start, spot, counts = painting.voxels(), deepest(painting.voxels()), []
    for size, radius in ((0, 0), (2, 0), (4, 0), (0, 8), (0, 20)):
        painting.set("size", size)
        painting.set("radius", radius)
        painting.stroke(spot, erase=True)
        counts.append((start & ~painting.voxels()).sum())
        painting.stroke(spot)
        assert np.array_equal(painting.voxels(), start)
    assert counts[0] < counts[1] < counts[2] and counts[0] < counts[3] < counts[4]


def test_any_voxel_of_any_segment_can_be_painted_without_a_mask(annotator, volume):
    annotator.startPainting()
    assert not annotator.voxels().any()
    for low, high in ((-1100, -700), (-200, -30), (20, 90)):
        spot = deepest((hounsfield(annotator) > low) & (hounsfield(annotator) < high))
        annotator.stroke(spot)
        assert annotator.voxels()[tuple(spot)]
    bone = annotator.voxels()
    liver = annotator.segmentation.GetSegmentation().AddEmptySegment("Liver")
    annotator.editor.SetCurrentSegmentID(liver)
    annotator.stroke([1, 1, 1])
    assert annotator.voxels(liver)[1, 1, 1] and np.array_equal(annotator.voxels(), bone)


def test_painting_in_3d_takes_the_surface_under_the_cursor(painting, user):
    view, before = user.application.threeDView, painting.voxels()
    spot = deepest(before)
    target = painting.world(spot)
    view.camera.SetFocalPoint(*target)
    view.camera.SetPosition(*(target + np.array([0, 400, 0])))
    view.camera.SetClippingRange(1, 1000)
    painting.stroke(spot, erase=True, view=view)
    gone = before & ~painting.voxels()
    # The first bone on the line of sight, from the front.
    line = np.flatnonzero(before[spot[0], :, spot[2]])
    first = max(line, key=lambda row: painting.world([spot[0], row, spot[2]])[1])
    assert gone[spot[0], first, spot[2]] and not gone[tuple(spot)]

    before, position = painting.voxels(), view.camera.GetPosition()
    beside = target + np.array([95, 0, 0])  # Outside the scan.
    user.drag(beside, beside + np.array([0, 0, 30]), view=view)
    assert view.camera.GetPosition() != position and np.array_equal(painting.voxels(), before)


def test_meshes_follow_the_labels_over_the_rendered_ct(painting, user, volume):
    def colours():
        painting.waitForMeshes()
        return slicer.util.arrayFromModelPointData(model("Supervoxels"), "colours").astype(int)

    assert (
        slicer.modules.volumerendering.logic()
        .GetFirstVolumeRenderingDisplayNode(volume)
        .GetVisibility()
    )
    bone = colours()
    assert len(bone) > 1000 and (bone[:, 0] > bone[:, 2]).all()
    painting.set("size", 3)
    painting.stroke(inAorta(painting))
    assert len(colours()) > len(bone)
    user.click("undo")
    assert len(colours()) == len(bone)
    user.click("rejected")
    assert (colours()[:, 2] > colours()[:, 0]).sum() > 200
    kinds = len(np.unique(colours(), axis=0))
    user.widget("colouring").setCurrentText("By probability")
    assert len(np.unique(colours(), axis=0)) > kinds

    user.panel.editor.stopPainting()
    assert model("Supervoxels") is None
    assert painting.segmentation.GetSegmentation().ContainsRepresentation("Closed surface")


def test_outlines_appear_in_the_slice_views(painting, user):
    view = user.application.views["Red"]

    def yellow():
        view.draw()
        pixels = np.frombuffer(view._picture.constBits(), np.uint8).reshape(view.height(), -1)
        pixels = pixels[:, : 3 * view.width()].reshape(-1, 3).astype(int)
        return (
            (pixels[:, 1] - pixels[:, 2] > 40) & (np.abs(pixels[:, 0] - pixels[:, 1]) < 4)
        ).sum()

    assert yellow() == 0
    user.click("outlines")
    fine = yellow()
    painting.set("size", 3)
    assert fine > 1.2 * yellow() > 0
    user.click("outlines")
    assert yellow() == 0


def test_scribbles_change_voxels_up_to_an_edge_and_hold_against_later_ones(painting, user):
    start, spot = painting.voxels(), inAorta(painting)
    user.click("byVoxel")
    painting.set("radius", 20)
    painting.stroke(spot - [2, 0, 0], spot + np.array([2, 0, 0]))
    added = painting.voxels() & ~start
    assert added.sum() > 300 and (hounsfield(painting)[added] > 120).mean() > 0.95

    painting.set("radius", 0)
    aside = spot + np.array([0, 3, 0])
    painting.stroke(aside - [1, 0, 0], aside + np.array([1, 0, 0]), erase=True)
    assert not painting.voxels()[tuple(aside)] and painting.voxels()[tuple(spot)]
    assert painting.voxels()[start].all()
    user.click("undo")
    user.click("undo")
    assert np.array_equal(painting.voxels(), start)


def test_the_editors_masking_settings_hold(painting):
    start, spot = painting.voxels(), inAorta(painting)
    painting.set("size", 3)
    whole = supervoxelAt(painting, spot, 3)
    limit = float(np.median(hounsfield(painting)[whole]))
    settings = painting.editor.GetSegmentEditorNode()
    settings.SetSourceVolumeIntensityMask(True)
    settings.SetSourceVolumeIntensityMaskRange(limit, 3000)
    painting.stroke(spot)
    assert np.array_equal(painting.voxels() & ~start, whole & (hounsfield(painting) >= limit))
    settings.SetSourceVolumeIntensityMask(False)
    settings.SetMaskMode(painting.segmentation.EditAllowedInsideAllSegments)
    painted = painting.voxels()
    painting.stroke(spot)
    assert np.array_equal(painting.voxels(), painted)


def test_a_saved_scene_keeps_the_mask_the_strokes_and_the_same_supervoxels(
    painting, user, tmp_path, monkeypatch
):
    spot = inAorta(painting)
    painting.stroke(spot)
    user.click("byVoxel")
    painting.stroke(deepest(painting.voxels()), erase=True)
    user.click("byVoxel")
    mask, painter = painting.voxels(), painting.workspace.painter
    labels, strokes, piece = painter.canvas.labels, painter.strokes, supervoxelAt(painting, spot)
    path = str(tmp_path / "scene.mrb")
    assert slicer.mrmlScene.WriteToMRB(path)
    slicer.mrmlScene.Clear()
    user.settle()
    assert slicer.mrmlScene.ReadFromMRB(path, False)
    user.settle()
    assert model("Supervoxels") is None

    monkeypatch.setattr(user.worker, "submit", lambda *_job: pytest.fail("made them again"))
    painting.lookAt(painting.volume)
    painting.startPainting()
    again = painting.workspace.painter
    assert np.array_equal(painting.voxels(), mask) and np.array_equal(again.canvas.labels, labels)
    assert np.array_equal(again.strokes.painted, strokes.painted) and strokes.painted.sum() > 1
    assert np.array_equal(again.strokes.scribbles, strokes.scribbles) and len(strokes.scribbles)
    painting.stroke(spot, erase=True)
    assert np.array_equal(painting.voxels(), mask & ~piece)


def turned(degrees, shift):
    move = vtk.vtkTransform()
    move.Translate(*shift)
    move.RotateWXYZ(degrees, 1, 0.4, 2)
    node = slicer.mrmlScene.AddNewNodeByClass("vtkMRMLTransformNode")
    node.SetMatrixTransformToParent(move.GetMatrix())
    return node


@pytest.mark.parametrize(
    "case", ["oblique", "transformed", "hardened later", "finer grid", "own transform"]
)
def test_painting_lands_on_the_anatomy_whatever_the_geometry(annotator, user, volume, case):
    if case in ("oblique", "transformed", "hardened later"):
        volume.SetAndObserveTransformNodeID(turned(12, (30, -20, 50)).GetID())
    if case == "oblique":
        volume.HardenTransform()
    annotator.mask()
    spot, bone = inAorta(annotator), annotator.voxels()
    assert 150 < np.median(hounsfield(annotator)[bone]) < 400
    if case in ("finer grid", "own transform"):
        grid = slicer.modules.volumes.logic().CloneVolume(slicer.mrmlScene, volume, "grid")
        slicer.util.updateVolumeFromArray(grid, np.zeros(3 * np.array(bone.shape), np.int16))
        grid.SetSpacing(np.array(volume.GetSpacing()) * 0.45)
        node = slicer.mrmlScene.AddNewNodeByClass("vtkMRMLSegmentationNode")
        node.CreateDefaultDisplayNodes()
        node.SetReferenceImageGeometryParameterFromVolumeNode(grid)
        node.GetSegmentation().AddEmptySegment("Bone")
        if case == "own transform":
            node.SetAndObserveTransformNodeID(turned(3, (2, 1, -3)).GetID())
        user.panel.editor.show(node, volume)
    annotator.startPainting()
    if case == "hardened later":
        volume.HardenTransform()
        annotator.segmentation.HardenTransform()
    annotator.lookAt(volume)
    annotator.set("size", 2)
    before, expected = annotator.voxels(), supervoxelAt(annotator, spot, 2)
    annotator.stroke(spot)
    added = annotator.voxels() & ~before
    assert 2 * (added & expected).sum() / (added.sum() + expected.sum()) > 0.95
    assert annotator.workspace.painter.target.read(spot[None])[0]
    assert (
        annotator.workspace.painter.target.wholeMask() != annotator.voxels()
    ).sum() < 0.05 * added.sum()


def test_changed_voxels_need_new_supervoxels(painting, user, volume):
    before = painting.voxels()
    slicer.util.updateVolumeFromArray(volume, hounsfield(painting)[::-1].copy())
    painting.stroke(deepest(before), erase=True)
    user.waitUntil(user.widget("makeSupervoxels").isVisible)
    assert np.array_equal(painting.voxels(), before)
    user.click("makeSupervoxels")
    painting.waitForOptions()
    assert len(slicer.util.getNodesByClass("vtkMRMLTextNode")) == 1


@pytest.mark.parametrize("what", ["volume", "segmentation", "segment", "scene"])
def test_deleting_what_is_being_painted_is_harmless(painting, user, volume, what):
    spot = painting.world(inAorta(painting))
    if what == "scene":
        slicer.mrmlScene.Clear()
    elif what == "segment":
        painting.segmentation.RemoveSegment("Bone")
    else:
        slicer.mrmlScene.RemoveNode(volume if what == "volume" else painting.segmentation)
    user.drag(spot)
    user.waitUntil(lambda: painting.workspace is None, 5)
    assert model("Supervoxels") is None


def test_undo_reaches_past_other_effects_edits_and_redo_comes_back(annotator, user, volume):
    annotator.mask()
    states = [annotator.voxels()]
    for row in range(3):
        annotator.editor.SaveStateForUndo()
        states.append(states[-1].copy())
        states[-1][row, :2, :2] = True
        slicer.util.updateSegmentBinaryLabelmapFromArray(
            states[-1].astype("u1"), annotator.segmentation, "Bone", volume
        )
    annotator.startPainting()
    for click, state in (("undo", 2), ("undo", 1), ("undo", 0), ("redo", 1)):
        user.click(click)
        time.sleep(0.1)
        user.settle()
        assert np.array_equal(annotator.voxels(), states[state])


def test_bone_and_vertebrae_stay_in_step_through_edits_and_export(
    annotator, user, volume, chooseFile, tmp_path
):
    user.click("vertebrae")
    annotator.mask()
    annotator.startPainting()
    annotator.set("size", 0)
    segmentation, aorta = annotator.segmentation.GetSegmentation(), inAorta(annotator)
    _, first, _, level, *_ = segmentation.GetSegmentIDs()
    spot = deepest(annotator.voxels(level))
    annotator.stroke(spot, erase=True)
    assert not annotator.voxels(level)[tuple(spot)]
    annotator.editor.SetCurrentSegmentID(level)
    annotator.stroke(aorta)
    user.click("learn")
    assert annotator.editor.GetCurrentSegmentID() == "Bone"

    segmentation.AddEmptySegment("Lesion", "Lesion")
    chooseFile(tmp_path / "a.nii")
    user.click("export")
    written = read_volume(tmp_path / "a.nii").voxels
    assert (
        0 == written[tuple(spot)] < written[tuple(aorta)] < 100
        and "leaves out: Lesion" in user.message()
    )
    segmentation.GetSegment(first).SetName(level + "?")
    user.click("export")
    assert "Two segments" in user.message()


def test_a_double_click_in_3d_paints_and_a_loaded_scene_does_not(painting, user, tmp_path):
    view, before = user.application.threeDView, painting.voxels()
    point = view.pointAt(painting.world(deepest(before)))
    QTest.mouseDClick(view, Qt.LeftButton, Qt.ControlModifier, point)
    QTest.mouseRelease(view, Qt.LeftButton, Qt.ControlModifier, point)
    assert painting.voxels().sum() < before.sum()
    assert slicer.mrmlScene.WriteToMRB(str(tmp_path / "a.mrb"))
    user.panel.setActive(False)
    slicer.mrmlScene.Clear()
    assert slicer.mrmlScene.ReadFromMRB(str(tmp_path / "a.mrb"), False)
    user.settle()
    assert painting.workspace is None
