"""A scene that desktop Slicer saved with the first release opens whole, and work goes on in it."""

import numpy as np
import pytest
import slicer
from scipy import ndimage

from host.annotator import Annotator
from host.user import points
from samples import ROOT

SCENE = ROOT.parent / "shared" / "stored" / "scene-81d63f2.mrb"
T12 = (-23.7, -40.0, -281.2)
VOXELS = {
    "Bone": 43574,
    "T9?": 1021,
    "T10": 7103,
    "T11": 7993,
    "T12": 9314,
    "L1": 10565,
    "L2": 4374,
}

pytestmark = pytest.mark.skipif(not SCENE.exists(), reason="needs ../shared/stored")


@pytest.fixture
def opened(user, monkeypatch):
    monkeypatch.setattr(user.worker, "submit", lambda *_job: pytest.fail("ran a job"))
    assert slicer.mrmlScene.ReadFromMRB(str(SCENE), False)
    user.settle()


@pytest.mark.usefixtures("opened")
class TestLabels:
    def test_it_has_five_reviewed_points(self, user):
        assert list(points()) == list(user.table()) == ["T10", "T11", "T12", "L1", "L2"]
        np.testing.assert_allclose(points()["T12"], T12, atol=0.06)
        assert user.widget("reviewed").isChecked() and not user.widget("undo").isEnabled()

    def test_it_is_measured_only_on_request(self, user, monkeypatch):
        assert not any(user.column("HU").values())
        monkeypatch.delattr(user.worker, "submit")
        user.click("measure")
        user.waitForNumbers()
        assert user.column("HU")["T12"] and user.widget("reviewed").isChecked()

    def test_correcting_goes_on(self, user):
        user.click("shiftDown")
        np.testing.assert_allclose(points()["L1"], T12, atol=0.06)
        assert not user.widget("reviewed").isChecked()
        user.click("undo")
        np.testing.assert_allclose(points()["T12"], T12, atol=0.06)
        assert user.widget("reviewed").isChecked()


@pytest.mark.usefixtures("opened")
class TestMask:
    @pytest.fixture
    def widgetClass(self):
        from BoneMasking import BoneMaskingWidget

        return BoneMaskingWidget

    @pytest.fixture
    def painting(self, user, opened):
        annotator = Annotator(user)
        annotator.lookAt(annotator.volume)
        annotator.startPainting()
        return annotator

    def test_it_has_every_segments_voxels(self, user):
        annotator = Annotator(user)
        segmentation = annotator.segmentation.GetSegmentation()
        assert {
            segmentation.GetSegment(key).GetName(): annotator.voxels(key).sum()
            for key in segmentation.GetSegmentIDs()
        } == VOXELS

    def test_its_vertebrae_follow_a_rename(self, user):
        from VertebraLabeler import VertebraLabelerLogic

        annotator = Annotator(user)
        VertebraLabelerLogic().rename(annotator.volume, "T12", "L1")
        segmentation = annotator.segmentation.GetSegmentation()
        assert {
            segmentation.GetSegment(key).GetName().rstrip("?"): annotator.voxels(key).sum()
            for key in segmentation.GetSegmentIDs()
        } == dict(
            zip(("Bone", "T10", "T11", "T12", "L1", "L2", "L3"), VOXELS.values(), strict=True)
        )

    def test_both_strokes_are_the_users_own_and_outlast_learning(self, user, painting):
        painter = painting.workspace.painter
        painted, labels = painter.strokes.painted, painter.labels()
        automatic = painter.canvas.automatic
        assert (painted & labels & ~automatic).any() and (painted & ~labels & automatic).any()
        user.click("learn")
        painting.workspace.tour.applyAll()
        assert np.array_equal(painter.labels()[painted], labels[painted])

    def test_painting_goes_on(self, user, painting):
        before, painted = painting.voxels(), painting.workspace.painter.strokes.painted
        depth = ndimage.distance_transform_edt(np.pad(painting.voxels("L1"), 1))[1:-1, 1:-1, 1:-1]
        spot = np.unravel_index(depth.argmax(), depth.shape)
        painting.stroke(np.array(spot), erase=True)
        assert not painting.voxels()[spot] and not painting.voxels("L1")[spot]
        assert painting.workspace.painter.strokes.painted[painted].all()
        user.click("undo")
        assert np.array_equal(painting.voxels(), before)
