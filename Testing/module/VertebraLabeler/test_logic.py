"""The module as scripts and scenes see it."""

import numpy as np
import pytest
import slicer

from host.scene import parentItemOf, putUnderStudy, reopenScene, runInConsole
from host.user import points
from samples import SAMPLE
from vertebra_labeler.errors import UserError
from vertebra_labeler.shared.base.centre_files import read_centres


@pytest.fixture
def logic():
    from VertebraLabeler import VertebraLabelerLogic

    return VertebraLabelerLogic()


def test_the_manuals_lines_label_rename_and_export_without_a_panel(
    console, sample_labelling, tmp_path
):
    console.load(SAMPLE, "SpineAndBoneChestCT")
    variables = runInConsole("labelling.md")
    t12 = sample_labelling.centres["T12"]
    np.testing.assert_allclose(points(variables["points"])["L1"], t12 * [-1, -1, 1], atol=0.01)
    np.testing.assert_allclose(read_centres(tmp_path / "vertebrae.mrk.json")["L1"], t12, atol=0.01)


@pytest.mark.parametrize(("fill", "cause"), [(-1000, "No spine"), (200, "MRI")])
def test_a_script_gets_the_panels_message_as_an_error(console, logic, fill, cause):
    volume = console.load(SAMPLE)
    slicer.util.arrayFromVolume(volume)[:] = fill
    with pytest.raises(UserError, match=cause):
        logic.label(volume)


def test_an_open_panel_follows_a_scripts_labels_and_edits(user, volume, logic):
    logic.label(volume)
    user.settle()
    labelled = points()
    assert list(user.table()) == list(labelled)
    logic.rename(volume, "T12", "L1")
    user.settle()
    assert list(user.table()) == list(points())
    assert [level for level, (_, pins) in user.table().items() if pins] == ["L1"]
    user.click("shiftUp")
    assert list(points()) == list(labelled)


def test_the_points_lie_under_their_volumes_study(user, volume):
    study = putUnderStudy(volume)
    user.label()
    assert parentItemOf(slicer.util.getNode("Chest vertebrae")) == study


def test_a_scene_keeps_the_selected_volume(user, volume, tmp_path):
    user.widget("volume").setCurrentNode(user.load(SAMPLE, "Second"))
    reopenScene(user, tmp_path)
    assert user.widget("volume").currentNode().GetName() == "Second"


def test_a_script_selects_a_volume_through_the_parameter_node(user, volume, logic):
    second = user.load(SAMPLE, "Second")
    logic.getParameterNode().SetNodeReferenceID("volume", second.GetID())
    assert user.widget("volume").currentNode() is second
