import json

import numpy as np
import pytest
import slicer
from PySide6.QtGui import QKeySequence

from host.user import points
from vertebra_labeler.shared.base.centre_files import read_centres

LPS = np.array([-1, -1, 1])


def pointList():
    (node,) = slicer.util.getNodesByClass("vtkMRMLMarkupsFiducialNode")
    return node


def assertSame(found, expected):
    assert list(found) == list(expected)
    np.testing.assert_allclose(list(found.values()), list(expected.values()), atol=0.01)


def test_from_click_to_miscount_rename_undo_save_reopen_and_export(
    user, labelled, sample_labelling, tmp_path, chooseFile
):
    assertSame(
        labelled, {level: centre * LPS for level, centre in sample_labelling.centres.items()}
    )
    assert pointList().GetName() == "Chest vertebrae"
    assert list(user.table()) == list(labelled)

    user.click("shiftDown")
    miscounted = points()
    assert (miscounted["L1"] == labelled["T12"]).all()
    (pinned,) = (level for level, (_, pins) in user.table().items() if pins == "name")
    user.rename(
        pinned,
        next(level for level, point in labelled.items() if (point == miscounted[pinned]).all()),
    )
    assertSame(points(), labelled)
    user.click("undo")
    assertSame(points(), miscounted)
    user.press(QKeySequence("Ctrl+Y"))
    user.click("reviewed")
    table = user.table()

    assert slicer.mrmlScene.WriteToMRB(str(tmp_path / "scene.mrb"))
    slicer.mrmlScene.Clear()
    user.worker.stop()
    user.settle()
    assert not user.widget("results").isVisible()
    assert slicer.mrmlScene.ReadFromMRB(str(tmp_path / "scene.mrb"))
    user.settle()
    assertSame(points(), labelled)
    assert user.table() == table
    assert user.widget("reviewed").isChecked()

    chooseFile(tmp_path / "points")
    user.choose("export", "Points...")
    assertSame(read_centres(tmp_path / "points.mrk.json"), sample_labelling.centres)
    assert json.loads((tmp_path / "points.mrk.json").read_bytes())["spineAndBone"]["reviewed"]
    user.click("shiftUp")
    np.testing.assert_allclose(points()["T11"], labelled["T12"], atol=0.01)
    assert not user.widget("reviewed").isChecked()
    assert user.worker.pid is None

    exported = slicer.mrmlScene.GetNodeByID(
        slicer.modules.markups.logic().LoadMarkups(str(tmp_path / "points.mrk.json"))
    )
    assertSame(points(exported), labelled)
    assert exported.GetNthControlPointDescription(5).endswith("reviewed")


def test_a_drag_is_one_undoable_edit_that_labelling_again_keeps(user, labelled):
    target = labelled["T8"] + [0, 8, -3]
    user.drag(labelled["T8"], target)
    dragged = points()
    assert np.linalg.norm(dragged["T8"] - target) < 1.5
    assert user.table()["T8"][1] == "place"
    user.label()
    assertSame(points(), dragged)
    assert "kept" in user.message()
    user.press(QKeySequence("Ctrl+Z"))
    assertSame(points(), labelled)
    assert not user.widget("undo").isEnabled()


def test_a_deleted_vertebra_that_is_added_back_gets_its_name(user, labelled):
    user.select("T5")
    user.click("delete")
    assert len(points()) == len(labelled) - 1
    user.click("add")
    user.drag(labelled["T5"])
    assert list(points()) == list(labelled)
    assert np.linalg.norm(points()["T5"] - labelled["T5"]) < 1.5
    assert user.table()["T5"][1] == "place"


@pytest.mark.parametrize(
    ("choice", "present", "absent"),
    [("13 thoracic (T13)", "T13", "L6"), ("11 thoracic", "L1", "T12")],
)
def test_a_declared_count_renumbers(user, labelled, choice, present, absent):
    user.choose("thoracic", choice)
    assert present in points() and absent not in points()
    assert user.widget("thoracic").text() == choice
    user.click("undo")
    assertSame(points(), labelled)
    assert user.widget("thoracic").text() == "Thoracic: as seen"


def test_l6_can_be_declared(user, labelled):
    user.rename("L2", "S1")
    user.choose("lumbar", "6 lumbar (L6)")
    assert (points()["L6"] == labelled["L1"]).all()


def test_edits_made_on_the_markups_node_count(user, labelled):
    node = pointList()
    node.SetNthControlPointLabel(node.GetControlPointIndexByLabel("T7"), "t8")
    user.settle()
    assert (points()["T3"] == labelled["T2"]).all()
    node.RemoveNthControlPoint(0)
    user.settle()
    assert list(user.table()) == list(points())
    assert len(points()) == len(labelled) - 1
    user.click("undo")
    user.click("undo")
    assertSame(points(), labelled)


def test_a_name_that_is_no_level_is_put_back_with_a_message(user, labelled):
    pointList().SetNthControlPointLabel(3, "<b>lesion")
    user.settle()
    assertSame(points(), labelled)
    assert "<B>LESION' is not a level" in user.message()


def test_a_contradiction_is_refused_until_the_pin_is_lifted(user, labelled):
    user.rename("T4", "T5")
    shifted = points()
    user.rename("T7", "T6")
    assertSame(points(), shifted)
    assert "T5" in user.message()
    user.select("T5")
    user.click("unpin")
    user.rename("T7", "T6")
    assertSame(points(), labelled)


def test_a_scan_without_anchors_shows_doubt_and_offers_another_numbering(user, sample, tmp_path):
    from vertebra_labeler.reading.image_files import write_image_file

    write_image_file(tmp_path / "middle.nrrd", sample.cropped((62, 0, 0), (92, 999, 999)))
    user.load(tmp_path / "middle.nrrd")
    user.label()
    assert "estimate" in user.widget("summary").text()
    assert all("? check" in confidence for confidence, _ in user.table().values())
    before = points()
    other = list(user.numberings())[1]
    old, _, new = other.split()[-3:]
    user.confirm(other)
    assert (points()[new] == before[old]).all()
    assert [pins for _, pins in user.table().values() if pins] == ["name"]


def test_one_refused_edit_does_not_lose_the_others(user, labelled):
    node = pointList()
    node.SetNthControlPointPosition(8, *labelled[node.GetNthControlPointLabel(8)] + [0, 3, 0])
    node.SetNthControlPointDescription(8, "fracture")
    node.SetNthControlPointLabel(3, "T2 fracture")
    node.AddControlPoint(labelled["T6"] + [100, 0, 0])
    user.settle()
    assert list(points()) == list(labelled)
    assert user.table()[node.GetNthControlPointLabel(8)][1] == "place"
    assert "not on the spine" in user.message()
    user.click("reviewed")
    assert node.GetNthControlPointDescription(8).endswith("reviewed; fracture")


def test_a_cleared_point_counts_as_deleted_even_in_a_locked_list(user, labelled):
    pointList().SetFixedNumberOfControlPoints(True)
    pointList().UnsetNthControlPointPosition(4)
    user.settle()
    assert pointList().GetNumberOfControlPoints() == len(labelled) - 1
    user.click("undo")
    assert pointList().GetNumberOfControlPoints() == len(labelled)


def test_a_name_against_the_anchors_is_obeyed_and_doubted(user, labelled):
    user.rename("T6", "C3")
    assert "disagrees" in user.widget("summary").text()
    assert [level for level, (confidence, _) in user.table().items() if "?" not in confidence] == [
        "C3"
    ]
    user.choose("rename", "T6")  # The selection has stayed on the same vertebra.
    assertSame(points(), labelled)


def test_the_toolbar_keeps_placing_into_the_users_own_list(user, volume):
    lesions = slicer.mrmlScene.AddNewNodeByClass("vtkMRMLMarkupsFiducialNode")
    user.label()
    assert slicer.modules.markups.logic().GetActiveListID() == lesions.GetID()
