import json
import os
import re
import shutil
import subprocess
import sys

import numpy as np
import pytest
from PIL import Image

from dicom_writer import write_series
from samples import ROOT, SAMPLE
from vertebra_labeler.cli import main
from vertebra_labeler.reading.image_files import write_image_file
from vertebra_labeler.shared.base.centre_files import read_centres
from vertebra_labeler.shared.base.levels import ORANGE


def label(scan, output, *options):
    return main(["label", str(scan), "-o", str(output), "--device", "cpu", *map(str, options)])


def test_a_dicom_folder_gives_markups_and_a_picture(sample, sample_labelling, tmp_path, capfd):
    output = tmp_path / "new" / "out.mrk.json"
    assert label(write_series(tmp_path / "dicom", sample), output, "--preview") == 0
    assert capfd.readouterr() == (sample_labelling.summary() + "\n", "")
    centres = read_centres(output)
    for level, centre in sample_labelling.centres.items():
        np.testing.assert_allclose(centres[level], centre, atol=0.3)
    report = json.loads(output.read_bytes())["spineAndBone"]
    assert (report["anchors"], report["estimate"]) == (["first rib", "last rib"], False)
    assert "Phantom" not in output.read_text()
    assert (np.array(Image.open(output.with_name("out.png"))) == ORANGE).all(-1).sum() > 12 * 2 * 40


def test_no_spine_is_an_answer_and_not_an_error(sample, tmp_path, capfd):
    write_image_file(tmp_path / "front.nrrd", sample.cropped((0, 0, 0), (999, 100, 999)))
    assert (
        label(tmp_path / "front.nrrd", tmp_path / "out.mrk.json", "--preview", tmp_path / "a.png")
        == 0
    )
    assert capfd.readouterr().out == "No spine found.\n"
    assert read_centres(tmp_path / "out.mrk.json") == {}


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("missing.nii.gz", "no such file"),
        ("cut.nii.gz", "truncated"),
        ("cut.mha", "truncated"),
        ("text.nrrd", "damaged"),
        ("text.txt", "neither DICOM"),
    ],
)
def test_bad_input_gets_one_line_and_no_output(sample, tmp_path, capfd, name, cause):
    if name.startswith("cut"):
        write_image_file(tmp_path / name, sample.cropped((0, 0, 0), (9, 999, 999)))
        os.truncate(tmp_path / name, 100_000)
    elif name.startswith("text"):
        (tmp_path / name).write_text("Not an image")
    assert label(tmp_path / name, tmp_path / "out" / "out.mrk.json", "--preview") == 1
    (line,) = capfd.readouterr().err.splitlines()
    assert name in line and cause in line
    assert not (tmp_path / "out").exists()


def test_an_existing_output_is_replaced_only_on_request(tmp_path):
    (output := tmp_path / "out.mrk.json").write_text("corrected")
    assert label(SAMPLE, output) == 1
    assert output.read_text() == "corrected"
    assert label(SAMPLE, output, "--overwrite") == 0
    assert "T7" in read_centres(output)


def test_a_folder_that_is_no_model_is_named(tmp_path, capfd):
    assert label(SAMPLE, tmp_path / "out.mrk.json", "--model", tmp_path) == 1
    assert "is not a model" in capfd.readouterr().err


def test_help_imports_no_library():
    command = [sys.executable, "-X", "importtime", "-m", "vertebra_labeler", "label", "--help"]
    result = subprocess.run(command, capture_output=True, text=True, check=True)
    assert "--preview" in result.stdout
    assert "torch" not in result.stderr and "numpy" not in result.stderr


def test_labelling_imports_neither_training_nor_the_paper(tmp_path):
    script = "import sys, vertebra_labeler.cli as cli; cli.main(); print(*sys.modules)"
    command = [sys.executable, "-c", script, "label", SAMPLE, "-o", tmp_path / "out.mrk.json"]
    imports = subprocess.check_output(command, text=True)
    assert "vertebra_labeler.labeller" in imports
    assert not re.findall(r"vertebra_labeler\.(?:training|paper|datasets|shared\.fitting)", imports)


def test_the_manuals_python_runs(tmp_path, monkeypatch, capfd):
    (tmp_path / "Resources").mkdir()
    shutil.copy(SAMPLE, tmp_path / "Resources")
    monkeypatch.chdir(tmp_path)
    blocks = re.findall(
        r"```python\n(.*?)```", (ROOT / "docs" / "python.md").read_text(), re.DOTALL
    )
    exec("\n".join(blocks), {})
    assert "'Other bone', " in capfd.readouterr().out
    assert (tmp_path / "out" / "sample_ctd.json").exists()
