"""The straightened spine: its strips in the table, and its volume in a slice view."""

import math
import zipfile

import numpy as np
import pytest
import slicer
from PySide6.QtCore import Qt
from scipy import ndimage

from host.scene import reopenScene
from host.user import points
from samples import SAMPLE
from vertebra_labeler.shared.base.volume import swap_lps_ras

FOUR_UP = slicer.vtkMRMLLayoutNode.SlicerLayoutFourUpView
SAGITTAL, CORONAL = 0, 1


def backgroundOf(view):
    return view.sliceLogic().GetBackgroundLayer().GetVolumeNode()


@pytest.fixture
def view(user, labelled):
    user.click("straighten")
    return user.application.views["Yellow"]


@pytest.fixture
def placeOf(user, view):
    """Where one half of the view shows a RAS point of the scan."""
    picture = user.panel._viewer._annotations.straight.picture
    return lambda point, half=SAGITTAL: picture.placesOf(swap_lps_ras(point))[half, 0]


def assertUsualViews(user):
    view = user.application.views["Yellow"]
    assert slicer.app.layoutManager().layout == FOUR_UP
    assert backgroundOf(view) is backgroundOf(user.application.views["Red"]) is not None
    assert view.node.GetViewGroup() == 0
    assert "T8" in view.texts() and "A" not in view.texts()
    assert not slicer.mrmlScene.GetFirstNodeByName("Straightened spine")


def test_each_row_is_as_high_as_its_strip_and_the_strips_keep_one_scale(user, labelled):
    cells = user.cells("Straightened")
    heights = {level: cell.data(Qt.DecorationRole).height() for level, cell in cells.items()}
    table = user.widget("levels")
    assert list(heights.values()) == [table.rowHeight(row) for row in range(len(cells))]
    lumbar = math.dist(labelled["T12"], labelled["L2"])
    thoracic = math.dist(labelled["T5"], labelled["T7"])
    assert heights["L1"] / heights["T6"] == pytest.approx(lumbar / thoracic, rel=0.1)


def test_the_view_shows_the_scans_own_values_under_each_point(
    user, volume, labelled, view, placeOf
):
    from SpineAndBoneLib.Geometry import worldToIndex

    def valueAt(node, place):
        index = worldToIndex(node, place)[:, None]
        return ndimage.map_coordinates(slicer.util.arrayFromVolume(node), index, float, 1)[0]

    differences = [
        valueAt(backgroundOf(view), placeOf(point, half)) - valueAt(volume, point)
        for point in labelled.values()
        for half in (SAGITTAL, CORONAL)
    ]
    assert np.median(np.abs(differences)) < 15
    assert set(view.texts()) == {*labelled, "A", "P", "R", "L"}
    heights = [view.pointAt(placeOf(point)).y() / view.height() for point in labelled.values()]
    assert min(heights) > 0 and max(heights) < 1 and np.ptp(heights) > 0.5


@pytest.mark.parametrize("half", [SAGITTAL, CORONAL])
def test_a_click_goes_to_a_body_or_a_disc_and_edits_nothing(user, labelled, view, placeOf, half):
    axial = user.application.views["Red"]
    user.drag(placeOf(labelled["T4"], half), view=view)
    assert axial.caption() == "T4"
    user.drag(placeOf((labelled["T12"] + labelled["L1"]) / 2, half), view=view)
    assert axial.caption() == "T12-L1"
    assert user.cells("Level")["T12"].isSelected()
    assert not user.widget("undo").isEnabled()


def test_a_point_is_dragged_and_added_there_as_in_the_scan(user, labelled, view, placeOf):
    target = labelled["T8"] + [0, 7, -2]
    user.drag(placeOf(labelled["T8"]), placeOf(target), view=view)
    assert np.linalg.norm(points()["T8"] - target) < 1.5
    user.click("undo")
    assert not user.widget("undo").isEnabled()
    user.select("T5")
    user.click("delete")
    user.click("add")
    user.drag(placeOf(labelled["T5"], CORONAL), view=view)
    assert list(points()) == list(labelled)
    assert np.linalg.norm(points()["T5"] - labelled["T5"]) < 2.5


@pytest.mark.parametrize(
    "leave",
    [lambda user: user.click("straighten"), lambda user: user.panel.setActive(False)],
)
def test_the_usual_views_come_back(user, view, leave):
    assert user.widget("volume").count() == 1
    leave(user)
    user.settle()
    assertUsualViews(user)


def test_another_volume_in_the_view_ends_it(user, view):
    slicer.util.setSliceViewerLayers(background=user.load(SAMPLE, "Second"))
    user.settle()
    assert not user.widget("straighten").isChecked()
    assert backgroundOf(view).GetName() == "Second"
    assert slicer.app.layoutManager().layout == FOUR_UP


def test_a_scene_saved_meanwhile_lacks_it_and_opens_with_the_usual_views(user, view, tmp_path):
    reopenScene(user, tmp_path)
    assertUsualViews(user)
    with zipfile.ZipFile(tmp_path / "scene.mrb") as bundle:
        for name in bundle.namelist():
            assert b"Straightened" not in name.encode() + bundle.read(name)
