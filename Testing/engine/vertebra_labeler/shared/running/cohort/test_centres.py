"""A cohort that takes each scan's centres, and gathers its scans' tables."""

import csv
import shutil
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar

import pytest

from made_work import ChecksumWork, checksum, result_files, rows_of, run, statuses
from vertebra_labeler.errors import UserError
from vertebra_labeler.reading.image_files import write_image_file
from vertebra_labeler.shared.base.tables import write_table
from vertebra_labeler.shared.running.cohort.centres import CohortCentres
from vertebra_labeler.shared.running.cohort.run import run_cohort


class CentresWork(ChecksumWork):
    endings: ClassVar = (".mrk.json", ".csv")
    stem: ClassVar = "centres"


@dataclass(frozen=True)
class TableWork(ChecksumWork):
    """Writes a table with the text of the centres that it was given."""

    centres: Path | None = None
    endings: ClassVar = (".csv",)

    def process(self, scan, outputs, with_preview, overwrite=False):
        text = self.centres.read_text() if self.centres else "automatic"
        write_table(outputs[0], ("bone", "mean_hu"), [(text, -12.5)])
        return super().process(scan, [], with_preview)


@pytest.fixture
def labelled(inputs, one, other, tmp_path):
    write_image_file(inputs / "a.nii", one)
    write_image_file(inputs / "b.nii", other)
    run(tmp_path / "labels", inputs, work=CentresWork(), endings=CentresWork.endings)
    return tmp_path / "labels"


def mask(output, source, folder=None):
    """Runs the cohort, and returns the centres that its gathered table has for each scan."""
    centres = CohortCentres.in_folder(folder)
    with suppress(UserError):
        run_cohort(TableWork(), [source], None, output, [".csv"], False, None, centres, "bone")
    with (output / "sum.csv").open() as file:
        rows = list(csv.DictReader(file))
    assert all(row["mean_hu"] == "-12.5" for row in rows)
    return {row["scan"]: row["bone"] for row in rows}


def test_each_scan_gets_its_own_centres_though_it_has_moved(labelled, inputs, output, one, other):
    (inputs / "a.nii").rename(inputs / "c.nii")
    (inputs / "b.nii").rename(inputs / "a.nii")
    assert mask(output, inputs, labelled) == {"a.nii": checksum(other), "c.nii": checksum(one)}
    assert "Jane Doe" not in "".join(path.read_text() for path in output.rglob("*.json"))


@pytest.mark.parametrize("name", ["centres.mrk.json", "centres.csv"])
def test_only_the_scan_whose_centres_changed_is_redone(labelled, inputs, output, name):
    mask(output, inputs, labelled)
    before = result_files(output)
    next(labelled.glob(f"a-*/{name}")).write_text("corrected")
    assert mask(output, inputs, labelled)["a.nii"] == "corrected"
    assert {key[0] for key, file in result_files(output).items() if file != before[key]} == {"a"}
    assert not list(output.glob("*edited*"))


def test_new_centres_never_replace_a_corrected_result(labelled, inputs, output):
    mask(output, inputs, labelled)
    edited = next(output.glob("a-*/sum.csv"))
    edited.write_text("bone,mean_hu\nmine,-12.5\n")
    assert mask(output, inputs, labelled)["a.nii"] == "mine"
    next(labelled.glob("a-*/centres.mrk.json")).write_text("corrected")
    mask(output, inputs, labelled)
    assert (
        "made from other centres" in rows_of(output)[0]["message"] and "mine" in edited.read_text()
    )


def test_automatic_labels_never_replace_given_centres(labelled, inputs, output):
    mask(output, inputs, labelled)
    before = result_files(output)
    mask(output, inputs)
    assert "not given now" in rows_of(output)[0]["message"] and result_files(output) == before


def test_a_scan_without_centres_fails(labelled, inputs, output):
    shutil.rmtree(next(labelled.glob("a-*")))
    assert list(mask(output, inputs, labelled)) == ["b.nii"]
    assert statuses(rows_of(output)) == [("a.nii", "failed"), ("b.nii", "done")]


@pytest.mark.parametrize("column", ["centres", "Centers"])
def test_a_list_names_each_scans_centres(labelled, inputs, output, column):
    (inputs / "mine.json").write_text("=listed")
    (inputs / "list.csv").write_text(f"Scan;{column}\na.nii;mine.json\nb.nii;\n")
    assert mask(output, inputs / "list.csv") == {"a.nii": "'=listed", "b.nii": "automatic"}


def test_a_scan_that_is_listed_twice_keeps_its_centres(labelled, inputs, output):
    (inputs / "mine.json").write_text("listed")
    (inputs / "list.csv").write_text("scan,centres\na.nii,\na.nii,mine.json\n")
    assert mask(output, inputs / "list.csv") == {"a.nii": "listed"}
    (inputs / "list.csv").write_text("scan,centres\na.nii,mine.json\na.nii,yours.json\n")
    with pytest.raises(UserError, match="listed with two files of centres"):
        run_cohort(TableWork(), [inputs / "list.csv"], None, output, [".csv"], False, None)


def test_an_edited_gathered_table_is_kept(labelled, inputs, output):
    mask(output, inputs)
    (output / "sum.csv").write_text("my notes")
    assert len(mask(output, inputs)) == 2
    assert [path.read_text() for path in output.glob("sum-edited-*.csv")] == ["my notes"]


def test_another_folder_is_refused(inputs):
    with pytest.raises(UserError, match="takes a folder that `vertebra-labeler label` wrote"):
        CohortCentres.in_folder(inputs)
