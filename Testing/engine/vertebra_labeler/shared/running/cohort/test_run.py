import csv
import shutil
import subprocess
import sys
import time
from html.parser import HTMLParser

import pytest
from distributed import LocalCluster

from bone_masking.cli import main as bone_masking
from dicom_writer import write_series
from samples import ROOT
from vertebra_labeler.cli import main
from vertebra_labeler.cli.label_work import LabelWork
from vertebra_labeler.labeller import Labeller
from vertebra_labeler.labelling import Labelling, Vertebra
from vertebra_labeler.reading import open_scan
from vertebra_labeler.reading.image_files import write_image_file
from vertebra_labeler.shared.base.centre_files import read_centres
from vertebra_labeler.shared.base.tables import write_table

NASTY = "<img src=x onerror=alert(1)> & é"


@pytest.fixture
def scans(tmp_path, block, sample):
    """Three good scans, two of one name; one without a spine; and a broken one."""
    folder = tmp_path / "scans"
    for name, volume in (
        ("a", block),
        ("b", sample),
        (NASTY, sample.cropped((0, 0, 0), (40, 100, 999))),
    ):
        (folder / name).mkdir(parents=True)
        write_image_file(folder / name / "ct.nii.gz", volume)
    (folder / "broken.nii.gz").write_bytes(b"no")
    write_series(folder / "study" / "1", block, range(20), SeriesInstanceUID="1.2.3")
    write_series(
        folder / "study" / "2", block, range(20, len(block.voxels)), SeriesInstanceUID="1.2.3"
    )
    write_series(
        folder / "study" / "scout", block, [0], ImageType=["ORIGINAL", "PRIMARY", "LOCALIZER"]
    )
    return folder


def table(folder):
    with (folder / "summary.csv").open(encoding="utf-8") as file:
        return {row["scan"]: row for row in csv.DictReader(file)}


def stamps(folder):
    return {path: path.stat().st_mtime_ns for path in folder.glob("[!.]*/*")}


def test_a_folder_runs_to_the_end_and_a_second_run_keeps_corrections(scans, tmp_path, capfd):
    output = scans / "results"
    arguments = ["label", str(scans), "-o", str(output), "--formats", "mrk.json", "CSV"]
    assert main(arguments) == 1
    assert "1 of 5 scans failed" in capfd.readouterr().err
    rows = table(output)
    assert {name: row["status"] for name, row in rows.items() if row["status"] != "done"} == {
        "broken.nii.gz": "failed",
        "study/scout": "skipped",
    }
    centres = {
        name: read_centres(output / row["folder"] / "centres.mrk.json")
        for name, row in rows.items()
        if row["folder"]
    }
    assert (
        len(centres["b/ct.nii.gz"])
        > 12
        > len(centres["a/ct.nii.gz"])
        == len(centres["study/1"])
        > 0
    )

    pictures, page = [], HTMLParser()
    page.handle_starttag = lambda tag, attributes: (
        pictures.append(dict(attributes)["src"]) if tag == "img" else None
    )
    page.feed((output / "index.html").read_text("utf-8"))
    assert len(pictures) == 4 and "onerror" in pictures[0] and "scans" not in pictures[0]
    assert (
        pictures[-1] == rows["b/ct.nii.gz"]["folder"] + "/preview.jpg"
        and (output / pictures[-1]).exists()
    )

    (output / rows["a/ct.nii.gz"]["folder"] / "centres.csv").write_text("corrected")
    (output / "summary.csv").write_text("my notes")
    (scans / "study" / "1" / ".DS_Store").write_text("new")
    before = stamps(output)
    shutil.copy(scans / "a" / "ct.nii.gz", scans / "broken.nii.gz")
    assert main(arguments) == 0 and stamps(output).items() > before.items()
    assert [path.read_text() for path in output.glob("summary-*.csv")] == ["my notes"]
    before = stamps(output)
    assert main([*arguments, "--threshold", "0.1"]) == 1 and stamps(output) == before
    assert "may hold corrections" in capfd.readouterr().err
    assert main(["label", str(scans / "a"), "-o", str(output)]) == 0 and len(table(output)) == 5
    assert main([*arguments, "--overwrite"]) == 0 and not stamps(output).items() & before.items()


def test_a_killed_run_resumes_with_nothing_lost_or_done_twice(block, tmp_path):
    (scans := tmp_path / "scans").mkdir()
    write_image_file(scans / "0.nii", block)
    for number in range(1, 16):
        shutil.copy(scans / "0.nii", scans / f"{number}.nii")
    command = [sys.executable, "-m", "vertebra_labeler", "label", scans, "-o", tmp_path / "out"]
    with subprocess.Popen(command) as process:
        while len(list(tmp_path.glob("out/[!.]*/record.json"))) < 3:
            assert process.poll() is None
            time.sleep(0.005)
        process.kill()
    before = stamps(tmp_path / "out")
    assert len(before) % 3 == 0 and len(before) < 48
    subprocess.run(command, check=True)
    after = stamps(tmp_path / "out")
    assert (
        len(after) == 48 and after.items() > before.items() and len(table(tmp_path / "out")) == 16
    )
    assert not list(tmp_path.glob("out/.*"))


def test_a_scan_that_kills_the_process_holds_no_other_back(scans, tmp_path):
    script = (
        "import os, sys; from vertebra_labeler.shared.running.cohort.finding import Item;"
        "read = Item.open;"
        "Item.open = lambda item: os._exit(9) if item.path.parent.name == 'b' else read(item);"
        "from vertebra_labeler.cli import main; sys.exit(main(sys.argv[1:]))"
    )
    command = [sys.executable, "-c", script, "label", scans, "-o", tmp_path / "out"]
    assert [subprocess.run(command).returncode for _ in range(4)] == [9, 9, 9, 1]
    rows = table(tmp_path / "out")
    assert "died" in rows["b/ct.nii.gz"]["message"] and rows["a/ct.nii.gz"]["status"] == "done"


def test_a_list_of_scans_is_masked_on_a_cluster(scans, tmp_path, monkeypatch):
    (scans / "list.csv").write_text(
        "Our study;\n\nScan;Note\na/ct.nii.gz;x\n;\nmissing.nii;\nstudy;\n", "utf-8-sig"
    )
    with LocalCluster(
        n_workers=1, threads_per_worker=1, host="127.0.0.1", dashboard_address=None
    ) as cluster:
        monkeypatch.chdir(tmp_path)  # The worker stays in the folder that it started in.
        shutil.copytree(ROOT / "BoneMasking" / "bone_masking" / "weights", "model")
        options = ["--cluster", cluster.scheduler_address, "--formats", "nii.gz", "--model=model"]
        assert bone_masking(["mask", "scans/list.csv", "-o", "out", *options]) == 1
    rows = table(tmp_path / "out")
    assert [row["status"] for row in rows.values()] == ["done", "failed", "done"]
    assert float(rows["study"]["millilitres"]) == pytest.approx(
        float(rows["a/ct.nii.gz"]["millilitres"]), rel=0.01
    )
    assert (tmp_path / "out" / rows["study"]["folder"] / "bones.nii.gz").exists()


def test_what_a_format_cannot_hold_is_printed(block, tmp_path, capfd):
    uneven = write_series(tmp_path / "ct", block, [*range(10), *range(11, 20)])
    assert bone_masking(["mask", str(uneven), "-o", str(tmp_path / "bones.dcm")]) == 0
    assert "Slicer" in capfd.readouterr().out


def test_somebody_elses_summary_is_not_replaced(scans, tmp_path, capfd):
    (tmp_path / "summary.csv").write_text("mine")
    assert main(["label", str(scans), "-o", str(tmp_path)]) == 1
    assert (
        tmp_path / "summary.csv"
    ).read_text() == "mine" and "--overwrite" in capfd.readouterr().err


def test_text_stays_text_in_a_spreadsheet(tmp_path):
    write_table(tmp_path / "a.csv", ["name"], [["=1+1"], [" @x"], [-1.5], ["plain"]])
    assert (tmp_path / "a.csv").read_text().splitlines() == [
        "name",
        "'=1+1",
        "' @x",
        "-1.5",
        "plain",
    ]


def test_a_count_in_doubt_comes_before_one_doubtful_vertebra(scans, monkeypatch):
    def doubt(*confidences):
        found = [Vertebra(f"T{n}", (0, 0, -n), c, c > 0.9) for n, c in enumerate(confidences, 1)]
        monkeypatch.setattr(Labeller, "label", lambda *_: Labelling(tuple(found)))
        return (
            LabelWork(None, "cpu", 0).process(open_scan(scans / "a" / "ct.nii.gz"), [], False).doubt
        )

    assert doubt() > doubt(*[0.8] * 8) > doubt(0.5, *[1] * 7) > doubt(*[1] * 8) == 0
