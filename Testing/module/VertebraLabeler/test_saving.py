import numpy as np
import pytest

from host.scene import transformNode, turn
from host.user import points
from vertebra_labeler.reading import read_scan
from vertebra_labeler.shared.base.centre_files import read_centres


def test_an_ending_that_cannot_be_written_is_refused(user, labelled, chooseFile, tmp_path):
    for name in ("x.pdf", "x.STL", "x.fcsv", "x.3mf", "x.json.gz"):
        chooseFile(tmp_path / name)
        user.choose("export", "Points...")
        assert "must end in" in user.message()
    assert not list(tmp_path.iterdir())


def test_the_end_of_a_date_is_no_ending(user, labelled, chooseFile, tmp_path):
    chooseFile(tmp_path / "1.2.2026")
    user.choose("export", "Points...")
    assert (tmp_path / "1.2.2026.mrk.json").exists()


@pytest.mark.parametrize("name", ["x.csv", "x.json"])
def test_an_export_says_whether_it_was_reviewed(user, labelled, chooseFile, tmp_path, name):
    chooseFile(tmp_path / name)
    user.choose("export", "Points...")
    unreviewed = (tmp_path / name).read_text()
    user.click("reviewed")
    user.choose("export", "Points...")
    assert (tmp_path / name).read_text() != unreviewed


def test_a_cancelled_training_case_leaves_nothing(user, labelled, chooseFile, tmp_path):
    chooseFile(tmp_path)
    user.click("reviewed")
    user.widget("export").menu().actions()[-1].trigger()
    folder = user.worker._folder.path
    # Without the event loop, the panel cannot take the job's result before the click on Cancel.
    user.waitUntil(lambda: list(folder.rglob("ct.nii.gz")), processEvents=False)
    user.widget("cancel").click()
    assert user.message() == "Cancelled."
    assert not list(tmp_path.iterdir()) and not folder.exists()


def test_a_moved_volume_is_saved_into_the_same_case(user, volume, labelled, chooseFile, tmp_path):
    chooseFile(tmp_path)
    user.click("reviewed")
    places = []
    for matrix in (np.eye(4), turn([0, 0, 100])):
        volume.SetAndObserveTransformNodeID(transformNode(matrix).GetID())
        user.choose("export", "Training case...")
        user.waitForJob()
        (case,) = (tmp_path / "scans").iterdir()
        scan = read_scan(case / "ct.nii.gz")
        centre = read_centres(case / "centres.mrk.json")["T7"]
        places.append(scan.voxels[tuple(np.rint(scan.to_index(centre)).astype(int))])
    np.testing.assert_allclose(centre, points()["T7"] * [-1, -1, 1], atol=0.01)
    assert places[0] == places[1]
