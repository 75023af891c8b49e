"""The worker's output reaches Slicer's log, and its folder does not outlast a kill."""

import logging
import sys
import tempfile
import time

import numpy as np
import pytest

from vertebra_labeler.errors import UserError
from vertebra_labeler.shared.base.volume import Volume

_JOBS = """
import logging

def crash(progress, voxels, affine):
    return [][0]

def warn(progress, voxels, affine):
    logging.getLogger("vertebra_labeler").warning("Finishing on the CPU, as the GPU failed")
"""


@pytest.fixture
def worker(tmp_path, monkeypatch):
    """A worker of the test's own, whose folder is in `tmp_path`."""
    from SpineAndBoneLib.WorkerClient import WorkerClient

    (tmp_path / "made_jobs").mkdir()
    (tmp_path / "made_jobs" / "__init__.py").touch()
    (tmp_path / "made_jobs" / "jobs.py").write_text(_JOBS)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    worker = WorkerClient()
    yield worker
    worker.stop()
    sys.modules.pop("made_jobs", None)


def submit(worker, name):
    from SpineAndBoneLib.WorkerClient import Callbacks

    scan = Volume(np.zeros((2, 2, 2)), np.eye(4))
    worker.submit(f"made_jobs.jobs:{name}", scan, {}, Callbacks(print, print, print))


@pytest.mark.parametrize(
    ("job", "level", "text"),
    [("crash", logging.ERROR, "in crash"), ("warn", logging.WARNING, "the GPU failed")],
)
def test_what_the_worker_reports_is_logged_once(worker, caplog, job, level, text):
    submit(worker, job)
    while worker.busy:
        time.sleep(0.1)
        worker.poll()
    logged = [record.levelno for record in caplog.records if text in record.getMessage()]
    worker.stop()
    assert logged == [level] and caplog.text.count(text) == 1


def test_a_users_job_queues_behind_a_background_job_and_each_gets_its_own_reply(worker):
    from SpineAndBoneLib.WorkerClient import Callbacks

    scan, replies = Volume(np.zeros((2, 2, 2)), np.eye(4)), []
    for name, inBackground in (("crash", True), ("warn", False)):
        assert not worker.busy
        onResult, onError = (
            lambda _reply, kind=kind, name=name: replies.append((name, kind))
            for kind in ("result", "error")
        )
        callbacks = Callbacks(print, onResult, onError)
        worker.submit(f"made_jobs.jobs:{name}", scan, {}, callbacks, inBackground)
    with pytest.raises(UserError, match="Another job"):
        submit(worker, "warn")
    while not worker.idle:
        time.sleep(0.05)
        worker.poll()
    assert replies == [("crash", "error"), ("warn", "result")]
    assert not list(worker._folder.path.rglob("*.npy"))


def test_the_worker_deletes_the_scan_when_slicer_is_killed(worker, tmp_path):
    submit(worker, "warn")
    assert list(tmp_path.rglob("*.npy"))
    worker._process.stdin.close()  # All that the worker sees of Slicer's death.
    worker._process.stdin = None
    worker._process.wait(30)
    assert not list(tmp_path.glob("SpineAndBone-*"))


def test_starting_up_deletes_only_the_folders_that_nobody_uses(worker, tmp_path):
    from SpineAndBoneLib.WorkerFolder import WorkerFolder, removeAbandonedFolders

    used, abandoned = WorkerFolder(), WorkerFolder()
    for folder in (used, abandoned):
        (folder.path / "voxels.npy").touch()
    abandoned.replies.file.close()  # As the system does for a process that is killed.
    (tmp_path / "SpineAndBone-clone").mkdir()
    removeAbandonedFolders()
    left = set(tmp_path.glob("SpineAndBone-*"))
    used.remove()
    abandoned.remove()
    assert left == {used.path, tmp_path / "SpineAndBone-clone"}
