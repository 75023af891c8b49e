import itertools

import numpy as np
import pytest
import slicer
import vtk
from PySide6.QtCore import QPoint
from PySide6.QtGui import QKeySequence

from host.scene import transformNode, turn
from host.user import points
from vertebra_labeler.shared.base.levels import BLUE, ORANGE
from vertebra_labeler.shared.base.volume import transform, unit


def test_the_views_are_filled_with_the_spine_in_a_bone_window(
    user, volume, labelWith, sample_labelling
):
    labelWith(sample_labelling.evidence)
    places = np.array(list(points().values()))
    views = user.application.views
    for view in (views["Green"], views["Yellow"], user.application.threeDView):
        heights = [view.pointAt(place).y() / view.height() for place in places]
        assert 0 < min(heights) < 0.2 and 0.8 < max(heights) < 1
    assert views["Red"].caption() in ("T7", "T8", "T9")
    display = volume.GetDisplayNode()
    assert (display.GetWindow(), display.GetLevel()) == (1300, 300)
    display.SetWindowLevel(400, 40)
    labelWith(sample_labelling.evidence)
    assert display.GetWindow() == 400


def test_names_in_a_crowded_view_keep_their_order_and_do_not_overlap(user, labelled):
    view = user.application.views["Green"]
    view.node.SetFieldOfView(1000, 950, 1)
    texts = view.texts()
    assert list(texts) == list(labelled)
    gaps = -np.diff([actor.GetPosition()[1] for actor in texts.values()])
    assert gaps.min() >= texts["T1"].GetTextProperty().GetFontSize() >= 10
    for level, colour in {"C7": BLUE, "T1": ORANGE}.items():
        assert texts[level].GetTextProperty().GetColor() == pytest.approx(np.divide(colour, 255))


def test_a_segmentation_covers_no_point(user, volume, labelled):
    node = slicer.mrmlScene.AddNewNodeByClass("vtkMRMLSegmentationNode")
    node.CreateDefaultDisplayNodes()
    node.GetDisplayNode().SetOpacity2DFill(1)
    segment = node.GetSegmentation().AddEmptySegment("All", "All", (0, 1, 0))
    everything = np.ones_like(slicer.util.arrayFromVolume(volume), np.uint8)
    slicer.util.updateSegmentBinaryLabelmapFromArray(everything, node, segment, volume)
    user.select("T8")
    view = user.application.views["Yellow"]
    view.draw()
    picture, point = view.grab().toImage(), view.pointAt(labelled["T8"])
    assert picture.pixelColor(point).getRgb()[:3] == ORANGE
    assert picture.pixelColor(point + QPoint(12, 0)).getRgb()[:3] == (0, 255, 0)


def test_hiding_the_list_or_its_labels_hides_the_names(user, labelled):
    (node,) = slicer.util.getNodesByClass("vtkMRMLMarkupsFiducialNode")
    view, display = user.application.views["Yellow"], node.GetDisplayNode()
    for show in (display.SetVisibility, display.SetPointLabelsVisibility):
        for visible in (False, True):
            show(visible)
            user.settle()
            assert list(view.texts()) == (list(labelled) if visible else [])


def test_the_axial_view_tilts_to_the_disc_and_back(user, labelled):
    axial = user.application.views["Red"]
    user.click("tilt")
    for level, below in (("T2", "T3"), ("L1", "L2")):
        user.select(level)
        matrix = slicer.util.arrayFromVTKMatrix(axial.node.GetSliceToRAS())
        np.testing.assert_allclose(matrix[:3, 2], unit(labelled[level] - labelled[below]), atol=0.1)
        np.testing.assert_allclose(matrix[:3, 3], labelled[level], atol=0.01)
        assert matrix[0, 0] < -0.9  # The patient's left is still on the right of the screen.
        assert axial.caption() == level
        assert list(user.application.views["Yellow"].texts()) == list(labelled)
    user.click("tilt")
    orientations = [view.node.GetOrientation() for view in user.application.views.values()]
    assert orientations == ["Axial", "Coronal", "Sagittal"]
    assert axial.caption() == "L1"


def test_rows_and_keys_move_the_axial_view_which_names_the_level(user, labelled):
    axial = user.application.views["Red"]
    user.select("T12")
    assert axial.node.GetSliceOffset() == pytest.approx(labelled["T12"][2])
    assert axial.caption() == "T12"
    user.press(QKeySequence("Ctrl+Down"))
    assert axial.caption() == "L1"
    axial.node.SetSliceOffset((labelled["L1"] + labelled["L2"])[2] / 2)
    assert axial.caption() == "L1-L2"
    axial.node.SetSliceOffset(labelled["L2"][2] - 70)
    assert axial.caption() == ""


def test_neighbouring_regions_differ_in_colour(user, labelled):
    (node,) = slicer.util.getNodesByClass("vtkMRMLMarkupsFiducialNode")
    display = node.GetDisplayNode()
    for level, colour in {"C7": BLUE, "T1": ORANGE, "T12": ORANGE, "L1": BLUE}.items():
        selected = node.GetNthControlPointSelected(node.GetControlPointIndexByLabel(level))
        assert (display.GetSelectedColor() if selected else display.GetColor()) == pytest.approx(
            np.divide(colour, 255)
        )


@pytest.mark.parametrize("hardened", [False, True])
def test_a_turned_volume_is_labelled_in_the_right_place(user, volume, sample_labelling, hardened):
    matrix = turn([10, -12, 20])
    volume.SetAndObserveTransformNodeID(transformNode(matrix).GetID())
    if hardened:
        volume.HardenTransform()
    user.label()
    for level in ("T1", "T7", "L1"):
        expected = transform(matrix, sample_labelling.centres[level] * [-1, -1, 1])
        assert np.linalg.norm(points()[level] - expected) < 2


def test_points_follow_the_volume_into_a_transform_and_through_hardening(user, volume, labelled):
    matrix = turn([0, 5, 30])
    user.rename("T7", "T8")
    volume.SetAndObserveTransformNodeID(transformNode(matrix).GetID())
    for step in (user.settle, volume.HardenTransform):
        step()
        user.settle()
        np.testing.assert_allclose(points()["T8"], transform(matrix, labelled["T7"]), atol=0.01)
    assert [pins for _, pins in user.table().values() if pins] == ["name"]
    user.click("undo")
    np.testing.assert_allclose(points()["T7"], transform(matrix, labelled["T7"]), atol=0.01)


def test_an_upside_down_volume_is_named(user, volume):
    volume.SetAndObserveTransformNodeID(transformNode(turn([0, 180, 0])).GetID())
    user.label()
    assert "upside down" in user.widget("summary").text()
    assert all("? check" in confidence for confidence, _ in user.table().values())


def test_points_stay_in_place_when_a_warp_is_hardened(user, volume, labelled):
    corners = np.array(list(itertools.product((-300, 300), (-300, 300), (-400, 50))), float)
    warp = vtk.vtkThinPlateSplineTransform()
    warp.SetBasisToR()
    for setLandmarks, shift in ((warp.SetSourceLandmarks, 0), (warp.SetTargetLandmarks, 25)):
        landmarks = vtk.vtkPoints()
        for point in [*corners, labelled["T6"] + [0, 0, shift]]:
            landmarks.InsertNextPoint(point)
        setLandmarks(landmarks)
    node = slicer.mrmlScene.AddNewNodeByClass("vtkMRMLTransformNode")
    node.SetAndObserveTransformFromParent(warp)
    volume.SetAndObserveTransformNodeID(node.GetID())
    user.settle()
    warped = points()["T6"]
    assert np.linalg.norm(warped - labelled["T6"]) > 15
    volume.HardenTransform()
    user.click("reviewed")
    np.testing.assert_allclose(points()["T6"], warped, atol=0.1)


def test_the_projection_hides_with_the_list_and_stays_out_of_axial_views(user, labelled):
    (node,) = slicer.util.getNodesByClass("vtkMRMLMarkupsFiducialNode")
    projection, views = node.GetNthDisplayNode(1), user.application.views
    views["Green"].node.SetOrientation("Axial")
    assert projection.GetViewNodeIDs() == (views["Yellow"].node.GetID(),)
    views["Green"].node.SetOrientation("Coronal")
    node.GetDisplayNode().SetVisibility(False)
    user.settle()
    assert not projection.GetVisibility()


def test_a_volume_that_loses_its_voxels_leaves_a_usable_panel(user, volume, labelled):
    volume.SetAndObserveImageData(None)
    user.click("label")
    assert "empty" in user.message()
