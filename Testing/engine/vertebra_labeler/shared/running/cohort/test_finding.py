import os
import shutil
from dataclasses import replace

import pytest
import SimpleITK as sitk

from dicom_writer import write_series
from made_work import checksum, run, statuses
from vertebra_labeler.reading.image_files import write_image_file
from vertebra_labeler.reading.itk_images import to_image
from vertebra_labeler.shared.running.cohort.finding import scans_in

SERIES = {"SeriesInstanceUID": "1.2.3", "SeriesNumber": 2}


def sums(rows):
    return {row["scan"]: row.get("sum") for row in rows}


def move(files, folder):
    folder.mkdir(exist_ok=True)
    for file in files:
        file.rename(folder / file.name)


@pytest.mark.parametrize(
    "part", [slice(-1, None), slice(0, 4), slice(8, None), slice(0, None, 2)], ids=str
)
def test_a_series_in_two_folders_is_read_whole(inputs, output, one, part):
    write_series(inputs / "a", one)
    move([inputs / "a" / f"IM{number}" for number in range(20)][part], inputs / "b")
    (row,) = run(output, inputs)
    assert (row["scan"], row["sum"]) == ("a", checksum(one))
    assert "With the slices in b" in row["message"]


def test_a_series_goes_on_in_a_hidden_folder(inputs, output, one):
    write_series(inputs / "a", one, range(14), **SERIES)
    write_series(inputs / "a" / ".more", one, range(14, 20), **SERIES)
    assert sums(run(output, inputs)) == {"a": checksum(one)}


def test_a_series_is_whole_across_input_folders(inputs, output, one):
    write_series(inputs / "a", one, range(3), **SERIES)
    write_series(inputs / "b", one, range(3, 20), **SERIES)
    assert sums(run(output, inputs / "a", inputs / "b")) == {"b": checksum(one)}


def test_a_split_series_is_found_behind_another(inputs, output, one, other):
    write_series(inputs / "a", other, prefix="A", SeriesNumber=3)
    write_series(inputs / "a", one, range(10), **SERIES)
    write_series(inputs / "b", one, range(10, 20), **SERIES)
    assert sums(run(output, inputs, series="2")) == {"a": checksum(one)}


def test_slices_in_another_scans_folder_go_back_to_their_own(inputs, output, one, other):
    write_series(inputs / "a", one, range(12), **SERIES)
    write_series(inputs / "b", one, range(12, 20), **SERIES)
    write_series(inputs / "b", other, prefix="A", SeriesNumber=3)
    assert sums(run(output, inputs)) == {"a": checksum(one), "b": checksum(other)}


def test_slices_behind_links_are_read(inputs, output, one, tmp_path):
    write_series(inputs / "a", one, range(10), **SERIES)
    (inputs / "a" / "more").symlink_to(write_series(tmp_path / "far", one, range(10, 19), **SERIES))
    write_series(tmp_path / "last", one, [19], **SERIES)
    (inputs / "a" / "last").symlink_to(tmp_path / "last" / "IM0")
    assert sums(run(output, inputs)) == {"a": checksum(one)}


@pytest.mark.parametrize("tags", [{"PatientID": "2"}, {"PatientName": "Some^Other"}, {}], ids=str)
def test_two_patients_with_the_same_uids_are_two_scans(inputs, output, one, other, tags):
    write_series(inputs / "a", one, **SERIES)
    write_series(inputs / "b", other, **SERIES, **tags)
    assert sums(run(output, inputs)) == {"a": checksum(one), "b": checksum(other)}


def test_two_patients_that_continue_each_other_are_not_stacked(inputs, output, one):
    write_series(inputs / "a", one, range(10), PatientID="1", **SERIES)
    write_series(inputs / "b", one, range(10, 20), PatientID="2", **SERIES)
    assert statuses(run(output, inputs)) == [("a", "done"), ("b", "done")]


def test_two_patients_with_the_same_headers_are_not_stacked(inputs, output, one):
    slimmer = replace(one, voxels=one.voxels.copy())
    slimmer.voxels[:, :, :35] = -1000
    write_series(inputs / "a", one, range(10), **SERIES)
    write_series(inputs / "b", slimmer, range(10, 20), **SERIES)
    assert [row["scan"] for row in run(output, inputs)] == ["a", "b"]


@pytest.mark.parametrize("source", ["ct", "list.csv"])
def test_a_broken_link_among_slices_is_in_the_scans_row(inputs, output, one, source):
    (write_series(inputs / "ct", one) / "IM20").symlink_to(inputs / "nowhere")
    (inputs / "list.csv").write_text("scan\nct\n")
    assert "may be lost slices: 1" in run(output, inputs / source)[0]["message"]


def test_whatever_may_be_a_scan_has_a_row(inputs, output, one):
    write_image_file(inputs / "read.mhd", one)
    sitk.WriteImage(to_image(one), str(inputs / "pair.hdr"))
    shutil.make_archive(str(inputs / "packed"), "zip", write_series(inputs / "ct", one))
    write_series(inputs / "few", one, range(3))
    write_series(inputs / "few" / "mri", one, Modality="MR")
    (inputs / "notes.txt").write_text("Not a scan")
    (inputs / "gone").symlink_to(inputs / "nowhere")
    (inputs / "loop").symlink_to(inputs)
    (inputs / "knot").symlink_to(inputs / "knot")
    (inputs / "up").symlink_to(inputs.parent)
    skipped = ["few", "few/mri", "gone", "knot", "loop", "packed.zip", "pair.hdr", "pair.img"]
    assert statuses(run(output, inputs)) == [
        ("ct", "done"),
        ("read.mhd", "done"),
        *((name, "skipped") for name in [*skipped, "up"]),
    ]


def test_two_links_to_one_file_have_a_row_each(inputs, output, one):
    write_image_file(inputs / "a.nii", one)
    (inputs / "b.nii").symlink_to(inputs / "a.nii")
    assert statuses(run(output, inputs)) == [("a.nii", "done"), ("b.nii", "done")]


def test_an_input_folder_without_a_scan_fails(inputs, output):
    (inputs / "notes.txt").write_text("Not a scan")
    assert statuses(run(output, inputs)) == [("in", "failed")]


def test_each_row_of_a_list_gives_its_series(inputs, output, one, other):
    write_series(inputs / "ct", one, SeriesNumber=2)
    write_series(inputs / "ct", other, prefix="B", SeriesNumber=3)
    (inputs / "list.csv").write_text("scan,series\nct,2.0\nct,3\nct,7\n")
    assert [(row["series"], row["sum"]) for row in run(output, inputs / "list.csv")] == [
        ("2", checksum(one)),
        ("3", checksum(other)),
        ("7", ""),
    ]


def test_files_of_one_name_get_as_much_of_their_paths_as_tells_them_apart(inputs, output, one):
    for patient in ("p1", "p2"):
        (inputs / patient / "ct").mkdir(parents=True)
        write_image_file(inputs / patient / "ct" / "ct.nii", one)
    rows = run(output, *sorted(inputs.glob("*/ct/ct.nii")))
    assert list(sums(rows)) == ["p1/ct/ct.nii", "p2/ct/ct.nii"]


def test_the_output_has_no_whole_path_and_no_header_text(inputs, output, one, other):
    private = {"SeriesDescription": "Doe follow-up", "PatientID": "Doe-1", "PatientName": "Doe"}
    write_series(inputs / "good", one, **private)
    write_series(inputs / "two", one, SeriesNumber=2, **private)
    write_series(inputs / "two", other, prefix="B", SeriesNumber=3, **private)
    os.truncate(write_series(inputs / "cut", one) / "IM7", 600)
    (inputs / "broken.nii").write_text("no")
    (inputs / "list.csv").write_text(f"scan,series\n{inputs.parent / 'missing.nii'}\ntwo,9\n")
    rows = run(output, inputs, inputs / "list.csv")
    assert [row["status"] for row in rows].count("failed") == 5
    assert any("series 3 with 20 slices" in row["message"] for row in rows)
    for path in output.rglob("*"):
        assert "Doe" not in path.name
        assert path.is_dir() or b"Doe" not in path.read_bytes()


def test_a_cohorts_masks_are_not_scans(inputs, one):
    write_image_file(inputs / "ct.nii", one)
    (row,) = run(inputs, inputs)
    write_image_file(inputs / row["folder"] / "bones.nii.gz", one)
    assert [item.path.name for item in scans_in(inputs, inputs / "masks")[0]] == ["ct.nii"]
