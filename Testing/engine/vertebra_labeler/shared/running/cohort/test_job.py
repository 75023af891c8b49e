import shutil
import stat

import pytest
from distributed import LocalCluster

from made_work import ChecksumWork, checksum, run, statuses
from vertebra_labeler.cli.label_work import LabelWork
from vertebra_labeler.errors import UserError
from vertebra_labeler.reading.image_files import write_image_file
from vertebra_labeler.shared.running.cohort.finding import Item
from vertebra_labeler.shared.running.single import run_single


@pytest.fixture
def scan(inputs, one):
    write_image_file(inputs / "ct.nii", one)
    return inputs / "ct.nii"


def once_before(monkeypatch, owner, method, action):
    """Makes `action` happen just before the next call of a method."""
    original = getattr(owner, method)

    def delayed(*arguments, **options):
        monkeypatch.setattr(owner, method, original)
        action()
        return original(*arguments, **options)

    monkeypatch.setattr(owner, method, delayed)


@pytest.mark.parametrize("overwrite", [False, True])
def test_a_slower_run_leaves_a_faster_ones_corrected_file(scan, output, monkeypatch, overwrite):
    def finish_and_correct():
        (row,) = run(output, scan)
        (output / row["folder"] / "sum.txt").write_text("corrected")

    once_before(monkeypatch, ChecksumWork, "process", finish_and_correct)
    assert statuses(run(output, scan, overwrite=overwrite)) == [("ct.nii", "done")]
    assert [path.read_text() for path in output.rglob("sum.txt")] == ["corrected"]


def test_what_a_killed_run_was_deleting_is_deleted_by_the_next(scan, output, monkeypatch):
    with monkeypatch.context() as killed:
        killed.setattr(shutil, "rmtree", lambda *_, **__: None)
        run(output, scan)
    assert list(output.glob(".*"))
    run(output, scan)
    assert not list(output.glob(".*"))


def test_overwrite_spares_a_file_corrected_since_the_run_began(scan, output, monkeypatch):
    result = output / run(output, scan)[0]["folder"] / "sum.txt"
    once_before(monkeypatch, ChecksumWork, "process", lambda: result.write_text("corrected"))
    assert "changed during this run" in run(output, scan, overwrite=True)[0]["message"]
    assert result.read_text() == "corrected"


def test_one_scans_output_that_appears_meanwhile_is_kept(scan, tmp_path, monkeypatch):
    result = tmp_path / "out.mrk.json"
    once_before(monkeypatch, LabelWork, "process", lambda: result.write_text("corrected"))
    with pytest.raises(UserError, match="may hold corrections"):
        run_single(LabelWork(None, "cpu", 0), scan, None, result, None, overwrite=False)
    assert result.read_text() == "corrected"


def test_overwrite_leaves_only_the_new_result_and_the_users_files(scan, output, other):
    folder = output / run(output, scan, endings=(".txt", ".text"))[0]["folder"]
    (folder / "notes.md").write_text("mine")
    write_image_file(scan, other)
    run(output, scan, endings=(".text",), overwrite=True)
    names = sorted(path.name for path in output.glob("*/*"))
    assert names == ["notes.md", "preview.jpg", "record.json", "sum.text"]
    assert (folder / "sum.text").read_text() == checksum(other)


def test_overwrite_removes_the_other_commands_result(scan, output, monkeypatch):
    run(output, scan)
    monkeypatch.setattr(ChecksumWork, "stem", "total")
    run(output, scan, overwrite=True)
    assert [path.name for path in output.glob("*/*.txt")] == ["total.txt"]


def test_a_failed_overwrite_keeps_the_old_result_and_says_so(scan, output, one):
    folder = run(output, scan)[0]["folder"]
    scan.write_text("broken")
    assert f"{folder} is not replaced" in run(output, scan, overwrite=True)[0]["message"]
    assert (output / folder / "sum.txt").read_text() == checksum(one)


def test_a_scan_that_changes_while_it_is_read_is_not_done(scan, output, other, monkeypatch):
    once_before(monkeypatch, Item, "content", lambda: write_image_file(scan, other))
    assert "changed while it was read" in run(output, scan)[0]["message"]


def test_results_are_as_open_as_any_new_folder(scan, output, tmp_path):
    (tmp_path / "plain").mkdir()
    folder = output / run(output, scan)[0]["folder"]
    assert stat.S_IMODE(folder.stat().st_mode) == stat.S_IMODE((tmp_path / "plain").stat().st_mode)


def test_results_are_not_made_in_a_private_folder(scan, output, tmp_path, monkeypatch):
    """On Windows they would inherit its permissions, and keep them when they are moved out."""
    (tmp_path / "plain").mkdir()
    modes = set()
    once_before(
        monkeypatch,
        ChecksumWork,
        "process",
        lambda: modes.update(path.stat().st_mode for path in output.glob(".unfinished/**/")),
    )
    run(output, scan)
    assert modes == {(tmp_path / "plain").stat().st_mode}


@pytest.mark.parametrize(
    ("make_error", "message"),
    [
        (lambda path: MemoryError(), "too little memory"),
        (lambda path: PermissionError(13, "Denied", str(path)), "Denied: 'ct.nii'"),
        (lambda path: ValueError(f"odd\n{path}"), "ValueError: odd ct.nii"),
    ],
)
def test_a_failure_is_one_line_with_short_paths(scan, output, monkeypatch, make_error, message):
    def fail():
        raise make_error(scan)

    once_before(monkeypatch, ChecksumWork, "process", fail)
    assert message in run(output, scan)[0]["message"]


def test_an_interrupted_run_has_a_row_for_every_scan(scan, inputs, output, other, monkeypatch):
    def interrupt():
        raise KeyboardInterrupt

    write_image_file(inputs / "later.nii", other)
    once_before(monkeypatch, ChecksumWork, "process", interrupt)
    with pytest.raises(KeyboardInterrupt):
        run(output, inputs)
    assert (output / "summary.csv").read_text().count("the run ended before this scan") == 2


def test_a_scan_that_kills_a_worker_fails_only_itself(inputs, output, one, other):
    for name in "abdef":
        write_image_file(inputs / f"{name}.nii", one)
    write_image_file(inputs / "c.nii", other)
    work = ChecksumWork(fatal=checksum(other))
    with LocalCluster(
        n_workers=1, threads_per_worker=3, host="127.0.0.1", dashboard_address=None
    ) as cluster:
        rows = run(output, inputs, work=work, cluster=cluster.scheduler_address)
    assert [row["status"] for row in rows] == ["done", "done", "failed", "done", "done", "done"]
    assert "died" in rows[2]["message"]
