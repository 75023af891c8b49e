import os
import shutil
from dataclasses import dataclass

import pytest
import SimpleITK as sitk

from dicom_writer import write_series
from made_work import ChecksumWork, checksum, result_files, run, statuses
from vertebra_labeler.reading.image_files import write_image_file
from vertebra_labeler.reading.itk_images import to_image
from vertebra_labeler.shared.running.cohort import dicom_folders, items
from vertebra_labeler.shared.running.cohort.fingerprints import data_files_of

KINDS = ["ct.nii", "ct.mhd", "ct.nhdr", "ct"]


def write(path, volume):
    if path.suffix:
        sitk.WriteImage(to_image(volume), str(path))
    else:
        write_series(path, volume, SeriesInstanceUID="1.2.3", SOPInstanceUID="1.2.4")


def forbid_reading(monkeypatch):
    def fail(*_):
        pytest.fail("a scan was read")

    monkeypatch.setattr(items, "digest_of", fail)
    monkeypatch.setattr(items, "open_scan", fail)
    monkeypatch.setattr(dicom_folders, "read_slices", fail)


@pytest.mark.parametrize("name", KINDS)
def test_a_scan_replaced_by_one_of_its_size_and_date_is_reported(inputs, output, one, other, name):
    write(inputs / name, one)
    assert statuses(run(output, inputs)) == [(name, "done")]
    before, dates = result_files(output), {path: path.stat() for path in inputs.rglob("*")}
    write(inputs / name, other)
    for path, old in dates.items():
        assert path.stat().st_size == old.st_size
        os.utime(path, ns=(old.st_atime_ns, old.st_mtime_ns))
    (row,) = run(output, inputs)
    assert row["status"] == "failed" and "another scan" in row["message"]
    assert result_files(output) == before


@pytest.mark.parametrize("name", KINDS)
def test_a_moved_input_folder_is_not_done_again(inputs, output, one, tmp_path, name):
    write(inputs / name, one)
    rows, before = run(output, inputs), result_files(output)
    assert run(output, shutil.copytree(inputs, tmp_path / "elsewhere")) == rows
    assert result_files(output) == before


def test_resuming_reads_no_scan_even_after_a_move(inputs, output, one, monkeypatch):
    write(inputs / "ct.nii", one)
    write_series(inputs / "a", one, range(10), SeriesInstanceUID="1.2.3")
    write_series(inputs / "b", one, range(10, 20), SeriesInstanceUID="1.2.3")
    rows = run(output, inputs)
    with monkeypatch.context() as patch:
        forbid_reading(patch)
        assert run(output, inputs) == rows
    run(output, moved := inputs.rename(inputs.with_name("moved")))
    forbid_reading(monkeypatch)
    assert run(output, moved) == rows


def test_a_renamed_scan_keeps_its_result_and_frees_its_name(inputs, output, one, other):
    write(inputs / "a.nii", one)
    (first,) = run(output, inputs)
    (inputs / "a.nii").rename(inputs / "b.nii")
    assert run(output, inputs) == [first | {"scan": "b.nii"}]
    write(inputs / "a.nii", other)
    results = [(output / row["folder"] / "sum.txt").read_text() for row in run(output, inputs)]
    assert results == [checksum(other), checksum(one)]


def test_a_copy_beside_a_finished_scan_gets_its_own_result(inputs, output, one):
    write(inputs / "a.nii", one)
    write(inputs / "b.nii", one)
    run(output, inputs / "a.nii")
    assert statuses(run(output, inputs / "b.nii")) == [("b.nii", "done"), ("a.nii", "done")]


def test_a_scan_moved_up_a_folder_gets_its_new_path(inputs, output, one):
    (inputs / "a").mkdir()
    write(inputs / "a" / "ct.nii", one)
    run(output, inputs)
    (inputs / "a" / "ct.nii").rename(inputs / "ct.nii")
    assert statuses(run(output, inputs)) == [("ct.nii", "done")]


@pytest.mark.parametrize("run_between", [False, True])
def test_a_scan_replaced_after_a_move_is_reported(inputs, output, one, other, run_between):
    write(inputs / "a.nii", one)
    write(inputs / "b.nrrd", one)
    run(output, inputs)
    moved = inputs.rename(inputs.with_name("moved"))
    if run_between:
        run(output, moved)
    write(moved / "a.nii", other)
    assert statuses(run(output, moved)) == [("a.nii", "failed"), ("b.nrrd", "done")]


def test_another_folder_with_the_same_names_never_takes_a_result(inputs, output, one, other):
    (second := inputs.with_name("second")).mkdir()
    write(inputs / "ct.nii", one)
    write(second / "ct.nii", other)
    run(output, inputs)
    assert {row["scan"]: row["sum"] for row in run(output, second, overwrite=True)} == {
        "ct.nii": checksum(one),
        "second/ct.nii": checksum(other),
    }


def test_a_series_is_still_done_when_other_files_join_it(inputs, output, one, other):
    write_series(inputs / "ct", one, SeriesNumber=2)
    rows = run(output, inputs, series="2")
    write_series(inputs / "ct", other, prefix="B", SeriesNumber=3)
    assert run(output, inputs, series="2") == rows


def test_a_series_that_has_gained_slices_is_reported(inputs, output, one):
    write_series(inputs / "a", one, range(18), SeriesInstanceUID="1.2.3")
    run(output, inputs)
    write_series(inputs / "b", one, range(18, 20), SeriesInstanceUID="1.2.3")
    assert statuses(run(output, inputs)) == [("a", "failed")]


def test_a_deleted_result_is_made_again(inputs, output, one):
    write(inputs / "ct.nii", one)
    (row,) = run(output, inputs)
    (output / row["folder"] / "sum.txt").unlink()
    run(output, inputs)
    assert (output / row["folder"] / "sum.txt").read_text() == checksum(one)


@pytest.mark.parametrize(("text", "cause"), [("{", "no readable"), ('{"format": 9}', "newer")])
def test_a_result_without_a_usable_record_is_left_alone(inputs, output, one, text, cause):
    write(inputs / "ct.nii", one)
    (row,) = run(output, inputs)
    (output / row["folder"] / "record.json").write_text(text)
    before = result_files(output)
    assert cause in run(output, inputs)[0]["message"]
    assert result_files(output) == before


@pytest.mark.parametrize(("value", "status"), [(False, "done"), (True, "failed")])
def test_an_option_newer_than_a_result_had_its_default(inputs, output, one, value, status):
    @dataclass(frozen=True)
    class NewerWork(ChecksumWork):
        option: bool = False

    write(inputs / "ct.nii", one)
    run(output, inputs)
    assert statuses(run(output, inputs, work=NewerWork(option=value))) == [("ct.nii", status)]


def test_a_compressed_scan_is_judged_by_its_bytes_and_not_its_date(inputs, output, one):
    write_image_file(inputs / "ct.nii.gz", one)
    rows = run(output, inputs)
    os.utime(inputs / "ct.nii.gz", (0, 0))
    assert run(output, inputs) == rows


@pytest.mark.parametrize(
    ("name", "field"),
    [
        ("a.mhd", "ElementDataFile = LIST\ns 1.raw\ns 2.raw\n"),
        ("a.mhd", "ElementDataFile = s %d.raw 1 2 1\n"),
        ("a.nhdr", "data file: LIST 2\r\ns 1.raw\r\ns 2.raw\r\n"),
    ],
)
def test_a_header_may_name_several_data_files(tmp_path, name, field):
    files = [tmp_path / "s 1.raw", tmp_path / "s 2.raw"]
    for file in (*files, tmp_path / "other.raw"):
        file.touch()
    (tmp_path / name).write_text(f"Something: else\n{field}")
    assert data_files_of(tmp_path / name) == files
