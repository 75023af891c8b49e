"""Unusual spines: the finding in words, and confirming a numbering."""

import pytest

from host.scene import reopenScene
from host.user import points
from made_evidence import made_evidence


@pytest.fixture
def labelAs(volume, labelWith):
    return lambda *levels, **spine: labelWith(made_evidence(*levels, **spine))


def toCheck(user):
    return [level for level, (confidence, _) in user.table().items() if "check" in confidence]


def test_six_lumbar_vertebrae_are_stated_and_one_click_confirms_them(user, labelAs, tmp_path):
    labelAs("C1", "S2", lumbar=6)
    assert "25 presacral vertebrae: six lumbar." in user.widget("summary").text()
    assert "L6" in toCheck(user) and not {"C1", "T1", "T12"} & {*toCheck(user)}
    before = list(points())
    user.confirm("Confirm 6 lumbar, as shown")
    reopenScene(user, tmp_path)
    assert list(points()) == before and not toCheck(user) and not user.numberings()
    assert "six lumbar" in user.widget("summary").text()
    assert "check" not in user.widget("summary").text()


def test_another_numbering_does_what_its_button_says_and_can_be_undone(user, labelAs):
    labelAs("C1", "S2", lumbar=6)
    before, offered = points(), list(user.numberings())
    user.confirm("Confirm 5 lumbar: L6 is a lumbarised S1")
    assert (points()["S1"] == before["L6"]).all() and "T13" not in points()
    assert not toCheck(user)
    user.click("undo")
    assert list(points()) == list(before) and list(user.numberings()) == offered


def test_four_lumbar_vertebrae_are_stated_or_declared(user, labelAs):
    labelAs("T1", "S2", lumbar=4)
    assert "four lumbar" in user.widget("summary").text() and "L5" not in points()
    user.choose("lumbar", "5 lumbar")
    assert "L5" in points()
    user.choose("lumbar", "4 lumbar")
    assert "L5" not in points()


def test_a_count_from_one_anchor_says_what_it_assumes(user, labelAs):
    labelAs("L2", "S2")
    text = "Counted from the sacrum, assuming five lumbar vertebrae."
    assert user.widget("summary").text() == text and not user.numberings()


def test_a_level_with_no_body_in_view_is_not_taken_for_a_variant(user, volume, labelAs):
    from VertebraLabelerLib.PointList import PointList

    labelAs("T8", "L3", blank=["T12"])
    assert "T12" not in points() and "T12" in user.widget("summary").text()
    assert "T12" in PointList.of(volume).spine()


def test_a_cut_vertebra_is_marked_partial(user, labelled, sample_labelling):
    partial = [level for level, notes in user.column("Notes").items() if "partial" in notes]
    assert partial == [each.level for each in sample_labelling.vertebrae if each.partial] != []
