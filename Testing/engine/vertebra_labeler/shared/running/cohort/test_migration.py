"""A cohort in format 1. The top vertebra of its first scan was then corrected to T5."""

import hashlib
import json
import shutil
from dataclasses import replace

import pytest

from dicom_writer import write_series
from made_work import result_files, rows_of, statuses
from samples import ROOT
from vertebra_labeler.cli import main
from vertebra_labeler.cli.label_work import LabelWork
from vertebra_labeler.labeller import SHIPPED_MODEL
from vertebra_labeler.reading.image_files import write_image_file
from vertebra_labeler.shared.base.centre_files import read_centres
from vertebra_labeler.shared.base.model_files import copy_missing_parts

BOTH_DONE = [("first.nii", "done"), ("second", "done")]


@pytest.fixture(scope="module")
def its_model(tmp_path_factory):
    """The model that made the stored folder, which had no network for bodies."""
    folder = tmp_path_factory.mktemp("model")
    copy_missing_parts(SHIPPED_MODEL, folder, "localiser", "btrfly")
    return folder


@pytest.fixture
def cohort(inputs, output, block, its_model):
    """The stored folder, and its scans in another place than the one that it names."""
    write_image_file(inputs / "first.nii", block)
    write_series(inputs / "second", block, range(30), SeriesNumber=4)
    shutil.copytree(ROOT / "Testing" / "stored" / "cohort", output)

    def label(*options, model=its_model):
        options = "--device", "cpu", "--model", str(model), *options
        main(["label", str(inputs), "-o", str(output), *options])
        return rows_of(output)

    return label


@pytest.fixture
def in_place(cohort, inputs, output):
    """Names the first scan's folder as format 1 would have, had the scan been where it is now."""
    shutil.rmtree(inputs / "second")
    shutil.rmtree(next(output.glob("scans_second-*")))
    (old,) = output.glob("scans_first-*")
    digest = hashlib.sha256(f"{inputs / 'first.nii'} None".encode()).hexdigest()
    folder = old.rename(output / f"in_first-{digest[:10]}")
    record = json.loads((folder / "record.json").read_text())
    record |= {"scan": str(inputs / "first.nii"), "folder": folder.name}
    (folder / "record.json").write_text(json.dumps(record))


def results(output):
    return {name: file for name, file in result_files(output).items() if "record" not in name}


def test_moved_scans_are_recognised_and_keep_their_corrections(cohort, output):
    before, rows = results(output), cohort()
    assert statuses(rows) == BOTH_DONE and results(output) == before
    assert "T5" in read_centres(output / rows[0]["folder"] / "centres.mrk.json")
    assert rows[1]["series"] == "4"


def test_the_old_whole_paths_leave_the_folder(cohort, output):
    cohort()
    assert not any(b"/study/" in path.read_bytes() for path in output.rglob("*.*"))


def test_a_result_is_checked_only_once(cohort, monkeypatch):
    rows = cohort()
    monkeypatch.delattr(LabelWork, "process")
    assert cohort() == rows


def test_a_scan_untouched_since_its_result_is_not_processed(cohort, in_place, monkeypatch):
    monkeypatch.delattr(LabelWork, "process")
    assert statuses(cohort()) == BOTH_DONE[:1]


def test_a_scan_replaced_by_one_of_its_size_is_reported(cohort, in_place, inputs, block, sample):
    lower = sample.around([[-60, 10, -300], [70, 125, -160]], 0).voxels[: len(block.voxels)]
    write_image_file(inputs / "first.nii", replace(block, voxels=lower))
    assert (inputs / "first.nii").stat().st_size == 837328
    assert "another scan" in cohort()[0]["message"]


def test_moved_results_with_other_options_are_left_alone(cohort, output):
    before = result_files(output)
    assert [row["status"] for row in cohort("--threshold", "0.1")] == ["failed", "failed"]
    assert result_files(output) == before


def test_results_of_the_earlier_model_are_left_alone_by_the_shipped_one(cohort, output):
    before = result_files(output)
    assert all("another model" in row["message"] for row in cohort(model=SHIPPED_MODEL))
    assert result_files(output) == before
