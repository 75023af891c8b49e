import csv
import shutil
import subprocess

import highdicom
import numpy as np
import pydicom
import pytest
from PIL import Image

from dicom_writer import write_multiframe, write_series
from vertebra_labeler.cli import main
from vertebra_labeler.measuring.acquisition import kvp_of, slice_numbers
from vertebra_labeler.outputs import write_labelling
from vertebra_labeler.reading import open_scan
from vertebra_labeler.reading.image_files import write_image_file
from vertebra_labeler.shared.base.centre_files import read_landmarks
from vertebra_labeler.shared.base.centre_review import is_reviewed

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
UIDS = {"StudyInstanceUID": "1.2.1", "SeriesInstanceUID": "1.2.2", "FrameOfReferenceUID": "1.2.3"}


def run(command, *arguments):
    return main([command, *map(str, arguments), "--device", "cpu"])


def rows_of(path):
    return list(csv.DictReader(path.read_text().splitlines()))


@pytest.fixture(scope="module")
def series(block, tmp_path_factory):
    folder = tmp_path_factory.mktemp("measure") / "scans" / "ct"
    return write_series(folder, block, first_number=101, KVP=120, **UIDS)


@pytest.fixture(scope="module")
def results(series):
    """The scan's folder in a cohort that has every format."""
    output = series.parents[1] / "cohort"
    formats = "png", "pdf", "sc.dcm", "dcm"
    assert run("measure", series.parent, "-o", f"{output}/", "--formats", *formats) == 0
    return next(output.glob("ct-*"))


@pytest.fixture(scope="module")
def whole_row(results):
    return next(row for row in rows_of(results / "measurements.csv") if not row["note"])


def test_a_row_has_its_numbers_and_the_instance_number_of_its_slice(series, whole_row):
    assert 15 < float(whole_row["height_anterior_mm"]) < 30
    assert 50 < float(whole_row["trabecular_hu"]) < 300
    image = pydicom.dcmread(series / f"IM{whole_row['slice']}")
    assert image.ImagePositionPatient[2] == pytest.approx(float(whole_row["superior_mm"]), abs=1.26)


def test_a_cohort_has_one_table_with_each_scans_spacing_and_voltage(results):
    rows = rows_of(results.parent / "measurements.csv")
    assert [row["level"] for row in rows] == [
        row["level"] for row in rows_of(results / "measurements.csv")
    ]
    assert {(row["scan"], row["slice_spacing_mm"], row["kvp"]) for row in rows} == {
        ("ct", "2.5", "120.0")
    }
    assert not any(cell.startswith("'") for row in rows for cell in row.values())


def test_the_capture_is_the_page_in_the_scans_study(results):
    capture = pydicom.dcmread(results / "measurements.sc.dcm")
    assert (capture.StudyInstanceUID, capture.PatientName) == ("1.2.1", "Test^Phantom")
    np.testing.assert_array_equal(capture.pixel_array, Image.open(results / "measurements.png"))


def test_the_pdf_is_one_a4_page_that_names_nobody(results):
    content = (results / "measurements.pdf").read_bytes()
    assert b"/Count 1" in content and b"/MediaBox [ 0 0 842" in content
    assert b"Phantom" not in content


def test_the_structured_report_carries_the_tables_numbers(results, whole_row):
    report = highdicom.sr.srread(results / "measurements.dcm").content
    groups = {
        group.tracking_identifier.rstrip("?"): group
        for group in report.get_planar_roi_measurement_groups()
    }
    numbers = {m.name.meaning: m.value for m in groups[whole_row["level"]].get_measurements()}
    assert numbers["Anterior body height"] == float(whole_row["height_anterior_mm"])
    assert numbers["Mean Attenuation Coefficient"] == float(whole_row["trabecular_hu"])
    (cobb,) = report.get_image_measurement_groups()
    assert cobb.get_measurements()[0].value == float(whole_row["cobb_degrees"])
    assert list(read_landmarks(results / "measurements.dcm", None)) == list(groups)


@pytest.mark.parametrize("name", ["measurements.dcm", "measurements.sc.dcm"])
def test_dciodvfy_finds_no_error(results, name):
    program = shutil.which("dciodvfy") or pytest.skip("needs dciodvfy")
    done = subprocess.run([program, results / name], capture_output=True)
    assert b"Error" not in done.stderr, done.stderr.decode()


def test_given_centres_keep_their_names_and_their_review(
    series, results, whole_row, tmp_path, capfd
):
    rows = rows_of(results / "measurements.csv")
    lines = [
        f"L{number};{row['left_mm']};{row['posterior_mm']};{row['superior_mm']};yes"
        for number, row in enumerate(rows[:6], 1)
    ]
    points = tmp_path / "points.CSV"
    points.write_text("\n".join(["Level;Left mm;Posterior mm;Superior mm;Reviewed", *lines]))
    assert run("measure", series, "-o", tmp_path / "out.csv", "--centres", points) == 0
    assert "The levels were reviewed" in capfd.readouterr().out
    row = rows_of(tmp_path / "out.csv")[rows.index(whole_row)]
    assert (row["level"][0], row["reviewed"]) == ("L", "yes")
    assert float(row["height_middle_mm"]) == pytest.approx(
        float(whole_row["height_middle_mm"]), 0.02
    )


@pytest.mark.parametrize("ending", [".mrk.json", ".json", ".csv", ".dcm"])
@pytest.mark.parametrize("reviewed", [False, True])
def test_a_review_is_read_from_every_format(series, sample_labelling, tmp_path, ending, reviewed):
    write_labelling(tmp_path / f"c{ending}", sample_labelling, open_scan(series), reviewed=reviewed)
    assert is_reviewed(tmp_path / f"c{ending}") == reviewed


def test_a_multiframe_file_gives_its_frames_and_voltage(small, tmp_path):
    details = pydicom.Dataset()
    details.KVP = 100
    path = write_multiframe(tmp_path / "ct", small, range(8), CTXRayDetailsSequence=[details])
    scan = open_scan(path)
    assert (slice_numbers(scan, [small.to_lps((2, 5, 5))]), kvp_of(scan)) == ([3], 100)


def test_no_spine_is_an_empty_table_and_a_page_that_says_so(sample, tmp_path, capfd):
    write_image_file(tmp_path / "front.nrrd", sample.cropped((40, 0, 0), (80, 100, 999)))
    assert run("measure", tmp_path / "front.nrrd", "-o", tmp_path / "out.csv", "--preview") == 0
    assert capfd.readouterr().out == "No spine found.\n"
    assert rows_of(tmp_path / "out.csv") == [] and (tmp_path / "out.png").exists()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["-o", "page.png", "--preview"], "give --preview another name"),
        (["-o", "page.sc.dcm"], "needs a DICOM series"),
        (["-o", "points.csv", "--centres", "points.csv", "--overwrite"], "one of the input files"),
        (["-o", "out.csv", "--centres", "."], "a folder of centres is for a cohort"),
    ],
)
def test_a_wrong_request_names_its_cause(small, tmp_path, monkeypatch, capfd, arguments, message):
    monkeypatch.chdir(tmp_path)
    write_image_file(tmp_path / "scan.nii", small)
    (tmp_path / "points.csv").write_text("level,left_mm,posterior_mm,superior_mm\n")
    assert run("measure", "scan.nii", *arguments) == 1
    assert message in capfd.readouterr().err
