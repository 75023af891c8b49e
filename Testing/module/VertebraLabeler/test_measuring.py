"""Heights and density in the panel. They always belong to the points and voxels as they are."""

import csv
import functools
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
import slicer
from PIL import Image
from pydicom import dcmread
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QApplication

from dicom_writer import write_series
from host.scene import reopenScene
from host.user import points
from vertebra_labeler.errors import UserError
from vertebra_labeler.measuring.bodies import bodies_to_json
from vertebra_labeler.measuring.measurements import assess
from vertebra_labeler.measuring.sites import sites_of
from vertebra_labeler.shared.base.volume import swap_lps_ras


@functools.cache
def measurer():
    from vertebra_labeler.measurer import Measurer

    return Measurer(device="cpu")


@pytest.fixture(scope="module")
def expected(sample, sample_labelling):
    bodies = measurer().bodies(sample, sites_of(sample_labelling))
    return assess(sample_labelling, {body.site: body for body in bodies}, sample)


class Jobs:
    """Holds the measuring jobs back until `finish`, which runs them in this process."""

    def __init__(self, user, known, monkeypatch):
        self._user, self._known, self.waiting, self.sizes = user, known, [], []
        monkeypatch.setattr(user.worker, "submit", self._submit)
        monkeypatch.setattr(type(user.worker), "idle", property(lambda _: not self.waiting))

    def _submit(self, _function, scan, arguments, callbacks, inBackground):
        self.waiting.append((scan.with_voxels(scan.voxels.copy()), arguments["sites"], callbacks))
        self.sizes.append(len(arguments["sites"]))

    def take(self):
        self._user.waitUntil(lambda: self.waiting, seconds=20)
        return self.waiting.pop()

    def finish(self):
        scan, sites, callbacks = self.take()
        known, self._known = self._known, None
        callbacks.result(bodies_to_json(known or measurer().bodies(scan, sites)))
        self._user.waitForNumbers()


@pytest.fixture
def measuring():
    """Replaces the fixture that turns measuring off."""


@pytest.fixture
def jobs(user, expected, monkeypatch):
    return Jobs(user, [row.body for row in expected.vertebrae], monkeypatch)


@pytest.fixture
def measured(user, jobs, labelled):
    jobs.finish()
    return numbers(user)


def rowsOf(path):
    with path.open(encoding="utf-8-sig") as file:
        return {row["level"]: row for row in csv.DictReader(file)}


def numbers(user):
    heights, densities = user.column("Height"), user.column("HU")
    return {level: (heights[level], densities[level]) for level in heights}


def test_one_click_gives_the_engines_numbers_and_the_worker_keeps_no_scan(user, volume, expected):
    user.label()
    user.waitForNumbers()
    row = expected["T7"]
    heights, density = numbers(user)["T7"]
    mm = [row.height_anterior_mm, row.height_middle_mm, row.height_posterior_mm]
    assert list(map(float, heights.split("/"))) == pytest.approx(mm, abs=0.6)
    assert float(density) == pytest.approx(row.trabecular_hu, abs=1)
    assert f"kyphosis {round(expected.kyphosis.degrees)}°" in user.widget("findings").text()
    assert not list(user.worker._folder.path.rglob("*.npy"))


def test_a_rename_carries_the_numbers_along_with_no_job(user, jobs, measured):
    user.rename("T7", "T8")
    assert numbers(user)["T8"] == measured["T7"] != measured["T8"]
    assert user.widget("details").text().startswith("T8: ")
    assert "Measuring" not in user.widget("findings").text()


def test_a_drag_empties_three_rows_until_they_are_measured_and_undo_is_free(
    user, jobs, labelled, measured
):
    user.drag(labelled["T8"], labelled["T8"] + [0, 4, 0])
    assert [level for level in measured if numbers(user)[level] != measured[level]] == [
        "T7",
        "T8",
        "T9",
    ]
    assert numbers(user)["T8"] == ("", "")
    user.click("copy")
    assert "still being measured" in user.message()
    jobs.finish()
    assert all(numbers(user)["T8"]) and jobs.sizes[1:] == [3]
    user.click("undo")
    assert numbers(user) == measured


def test_changed_voxels_are_measured_again(user, volume, jobs, measured):
    slicer.util.arrayFromVolume(volume)[:] += 48
    slicer.util.arrayFromVolumeModified(volume)
    user.settle()
    assert set(numbers(user).values()) == {("", "")}
    jobs.finish()
    assert float(numbers(user)["T7"][1]) == pytest.approx(float(measured["T7"][1]) + 48, abs=5)


def test_a_job_on_earlier_voxels_is_not_believed(user, volume, jobs, labelled, expected):
    user.waitUntil(lambda: jobs.waiting)
    slicer.util.arrayFromVolume(volume)[:] += 48
    slicer.util.arrayFromVolumeModified(volume)
    user.settle()
    jobs.take()[-1].result(bodies_to_json(row.body for row in expected.vertebrae))
    user.waitUntil(lambda: jobs.waiting)
    user.click("reviewed")
    assert set(numbers(user).values()) == {("", "")}


def test_a_scene_keeps_the_numbers(user, jobs, measured, tmp_path):
    reopenScene(user, tmp_path)
    assert numbers(user) == measured and "Measuring" not in user.widget("findings").text()


def test_a_failure_is_shown_and_measure_tries_again(user, jobs, labelled):
    jobs.take()[-1].error("the disk is full")
    user.waitForNumbers()
    assert user.widget("findings").text() == "The disk is full"
    user.click("measure")
    jobs.finish()
    assert all(numbers(user)["T7"]) and not user.widget("measure").isVisible()


def test_a_low_vertebra_stands_out(user, jobs, labelled, expected):
    bodies = {row.level: row.body for row in expected.vertebrae}
    lowered = [(upper, tuple(np.add(upper, lower) / 2)) for upper, lower in bodies["T9"].lines]
    bodies["T9"] = replace(bodies["T9"], lines=tuple(lowered))
    jobs.take()[-1].result(bodies_to_json(bodies.values()))
    user.waitForNumbers()
    cells = user.cells("Loss")
    assert [level for level, cell in cells.items() if cell.data(Qt.BackgroundRole)] == ["T9"]
    assert cells["T9"].font().bold() and "height of T9" in user.widget("findings").text()
    user.select("T9")
    assert "Genant band 3" in user.widget("details").text()


def test_the_chosen_level_shows_its_height_lines_and_its_region(user, measured, expected):
    from VertebraLabelerLib.Views.Measured import HEIGHT_COLOUR, REGION_COLOUR

    view, body = user.application.views["Yellow"], expected["T9"].body
    user.click("tilt")
    user.select("T9")
    view.node.JumpSliceByCentering(*swap_lps_ras(body.region.centre))
    view.node.SetFieldOfView(80, 80 * view.height() / view.width(), 1)

    def isDrawn(position, colour):
        point = view.pointAt(swap_lps_ras(position))
        around = Image.fromqpixmap(view.grab()).crop(
            (point.x() - 2, point.y() - 2, point.x() + 3, point.y() + 3)
        )
        return (np.abs(np.array(around)[..., :3] - 255 * colour).max(-1) < 2).any()

    view.draw()
    assert all(isDrawn(end, HEIGHT_COLOUR) for line in body.lines for end in line)
    assert all(isDrawn(place, REGION_COLOUR) for place in body.region.ring(1, 2, 5))
    user.select("T8")
    view.draw()
    assert not isDrawn(body.lines[0][1], HEIGHT_COLOUR)


def test_copy_and_the_exports_have_the_corrected_names(user, measured, chooseFile, tmp_path):
    user.rename("T12", "L1")
    user.click("reviewed")
    user.click("copy")
    assert f"at L1: {measured['T12'][1]} HU" in QApplication.clipboard().text()
    assert "were reviewed" in QApplication.clipboard().text()
    chooseFile(tmp_path / "numbers")
    user.choose("export", "Measurements...")
    rows = rowsOf(tmp_path / "numbers.csv")
    assert list(rows) == list(points()) and rows["L1"]["reviewed"] == "yes"
    assert rows["L1"]["model"] == measurer().digest and "your L1" in rows["L1"]["basis"]
    assert f"{float(rows['L1']['trabecular_hu']):.0f}" == measured["T12"][1]
    chooseFile(tmp_path / "page")
    user.choose("export", "Report page...")
    assert (tmp_path / "page.pdf").read_bytes().startswith(b"%PDF")
    chooseFile(tmp_path / "page.PNG")
    user.choose("export", "Report page...")
    assert Image.open(tmp_path / "page.PNG").format == "PNG"
    chooseFile(tmp_path / "page.dcm")
    user.choose("export", "Report page as DICOM...")
    assert "must end in .sc.dcm" in user.message()


def test_a_series_in_the_database_gets_the_page_and_gives_the_table_its_voltage(
    user, volume, measured, sample, chooseFile, tmp_path, monkeypatch
):
    folder = write_series(tmp_path / "ct", sample, KVP=120)
    files = {path.name: str(path) for path in folder.iterdir()}
    monkeypatch.setattr(slicer, "dicomDatabase", SimpleNamespace(fileForInstance=files.get))
    volume.SetAttribute("DICOM.instanceUIDs", " ".join(files))
    chooseFile(tmp_path / "page")
    user.choose("export", "Report page as DICOM...")
    page, source = dcmread(tmp_path / "page.sc.dcm"), dcmread(files["IM0"])
    assert page.StudyInstanceUID == source.StudyInstanceUID and page.pixel_array.any()
    chooseFile(tmp_path / "numbers.csv")
    user.choose("export", "Measurements...")
    assert {float(row["kvp"]) for row in rowsOf(tmp_path / "numbers.csv").values()} == {120}
    chooseFile(tmp_path / "numbers.dcm")
    user.choose("export", "Measurements...")
    report = dcmread(tmp_path / "numbers.dcm")
    assert report.StudyInstanceUID == source.StudyInstanceUID
    assert "Anterior body height" in {
        e.value for e in report.iterall() if e.keyword == "CodeMeaning"
    }


def test_a_script_exports_the_numbers_under_its_own_names(volume, measured, tmp_path):
    from VertebraLabeler import VertebraLabelerLogic

    VertebraLabelerLogic().rename(volume, "T12", "L1")
    message = VertebraLabelerLogic().exportMeasurements(volume, str(tmp_path / "numbers.csv"))
    density = float(rowsOf(tmp_path / "numbers.csv")["L1"]["trabecular_hu"])
    assert message.startswith("Saved") and f"{density:.0f}" == measured["T12"][1]
    with pytest.raises(UserError, match="needs the folder of its series"):
        VertebraLabelerLogic().exportMeasurements(volume, tmp_path / "page.sc.dcm")


def test_a_doubtful_level_keeps_its_question_mark_beside_its_numbers(user, measured):
    user.rename("T7", "T8")  # Against the ribs, so that the other levels are doubtful.
    user.select("T9")
    assert user.widget("details").text().startswith("T9?: ")
    assert "(T4?-T12?)" in user.widget("findings").text()
    assert "Upper endplate: " in user.cells("Height")["T9"].toolTip()


@pytest.mark.parametrize("seed", range(10))
def test_a_regions_section_lies_on_its_surface_and_in_the_slice(seed):
    from VertebraLabelerLib.Views.Measured import sectionOf

    random = np.random.default_rng(seed)
    centre, axes = random.normal(size=3) * 2, random.normal(size=(3, 3)) + 3 * np.eye(3)
    section = sectionOf(centre, axes)
    assert bool(len(section)) == (abs(centre[2]) < np.linalg.norm(axes[:, 2]))
    onSphere = (np.pad(section, ((0, 0), (0, 1))) - centre) @ np.linalg.inv(axes)
    np.testing.assert_allclose(np.linalg.norm(onSphere, axis=1), 1)
