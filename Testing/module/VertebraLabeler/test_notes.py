"""A note that the user has added to a point's description stays with its vertebra."""

import numpy as np
import pytest
import slicer

from host.scene import reopenScene, transformNode, turn
from host.user import points


def pointList():
    (node,) = slicer.util.getNodesByClass("vtkMRMLMarkupsFiducialNode")
    return node


def addNote(level, note):
    node = pointList()
    index = node.GetControlPointIndexByLabel(level)
    description = node.GetNthControlPointDescription(index)
    node.SetNthControlPointDescription(index, f"{description}; {note}")


def notes():
    node = pointList()
    descriptions = {
        node.GetNthControlPointLabel(index): node.GetNthControlPointDescription(index)
        for index in range(node.GetNumberOfControlPoints())
    }
    return {level: text.partition("; ")[2] for level, text in descriptions.items() if "; " in text}


def deleteInPanel(user):
    user.select("T8")
    user.click("delete")


def dragFar(user):
    index = pointList().GetControlPointIndexByLabel("T8")
    pointList().SetNthControlPointPosition(index, *points()["T8"] + [0, 14, 0])


@pytest.mark.parametrize(
    "edit",
    [
        deleteInPanel,
        dragFar,
        lambda _: pointList().RemoveNthControlPoint(pointList().GetControlPointIndexByLabel("T8")),
        lambda _: pointList().RemoveAllControlPoints(),
    ],
)
def test_undo_brings_a_note_back(user, labelled, edit):
    addNote("T8", "fracture")
    edit(user)
    user.click("undo")
    assert notes() == {"T8": "fracture"}


def test_a_note_written_after_a_drag_survives_undoing_the_drag(user, labelled):
    dragFar(user)
    user.settle()
    addNote("T8", "fracture")
    user.click("undo")
    assert notes() == {"T8": "fracture"}


def test_a_note_that_was_erased_stays_erased(user, labelled):
    addNote("T8", "fracture")
    dragFar(user)
    user.settle()
    pointList().SetNthControlPointDescription(pointList().GetControlPointIndexByLabel("T8"), "")
    user.click("undo")
    assert notes() == {}


def test_a_point_pushed_past_s2_returns_with_its_note_even_from_a_saved_scene(
    user, labelled, tmp_path
):
    addNote("L2", "lesion")
    for _ in range(6):
        user.click("shiftDown")
    assert notes() == {}
    reopenScene(user, tmp_path)
    user.click("shiftUp")
    assert notes() == {"S2": "lesion"}


def test_notes_follow_a_hardened_transform_and_new_labels(user, volume, labelled):
    addNote("T8", "fracture")
    addNote("T3", "implant")
    user.select("T3")
    user.click("delete")
    volume.SetAndObserveTransformNodeID(transformNode(turn([0, 5, 10])).GetID())
    volume.HardenTransform()
    user.click("undo")
    before = points()["T8"]
    user.label()
    assert not np.array_equal(points()["T8"], before)
    assert notes() == {"T3": "implant", "T8": "fracture"}
