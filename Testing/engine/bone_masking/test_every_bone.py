"""`mask --bones` from end to end."""

import csv
import json

import numpy as np

from commands import bone_masking
from vertebra_labeler import cli
from vertebra_labeler.reading import read_volume
from vertebra_labeler.reading.image_files import write_image_file


def test_a_cohort_numbers_its_ribs_by_the_corrected_centres(sample, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    scan = sample.around([[-80, 20, -220], [90, 125, -150]], 0)
    write_image_file(tmp_path / "ct.nii", scan)
    assert cli.main(["label", "ct.nii", "-o", "labels"]) == 0
    (centres,) = tmp_path.glob("labels/*/centres.mrk.json")
    (markup,) = json.loads(centres.read_text())["markups"]
    for number, point in enumerate(markup["controlPoints"], 2):
        point.update(label=f"T{number}", description="")
    centres.write_text(json.dumps({"markups": [markup]}))

    options = "--bones", "--centres", "labels", "--formats", "nii", "stl"
    assert bone_masking("mask", "ct.nii", "-o", "masks", *options) == 0
    with (tmp_path / "masks/bones.csv").open() as file:
        rows = {row["bone"]: row for row in csv.DictReader(file)}
    assert {"T3", "Left rib 3", "Right rib 3"} <= rows.keys() and "Left rib 8" not in rows
    folder = tmp_path / "masks" / rows["T3"]["folder"]
    labels = read_volume(folder / "bones.nii").voxels
    assert {int(row["label"]) for row in rows.values()} == set(np.unique(labels)) - {0}
    assert len(list(folder.glob("*.stl"))) == len(rows) and (folder / "Left_rib_3.stl").exists()

    written = (folder / "bones.nii").stat().st_mtime_ns
    assert bone_masking("mask", "ct.nii", "-o", "masks", *options) == 0
    assert (folder / "bones.nii").stat().st_mtime_ns == written


def test_a_table_never_replaces_the_centres_that_it_is_made_from(tmp_path, capsys):
    centres = tmp_path / "case.csv"
    centres.write_text("mine")
    options = "--centres", centres, "-o", centres, "--overwrite"
    assert bone_masking("mask", tmp_path / "ct.nii", *options) == 1
    assert "one of the input files" in capsys.readouterr().err and centres.read_text() == "mine"
