import gzip
import os
import signal
import subprocess
import sys
import types
from pathlib import Path

import numpy as np
import pytest
import slicer
from PySide6.QtTest import QTest

from host.user import points
from vertebra_labeler.datasets.layouts import list_sources
from vertebra_labeler.datasets.preparation import prepare


def isRunning(pid):
    state = subprocess.run(
        ["ps", "-o", "stat=", "-p", str(pid)], capture_output=True, text=True
    ).stdout
    return bool(state) and not state.startswith("Z")


@pytest.mark.parametrize(
    ("interruption", "message"),
    [
        (lambda user, volume: user.click("cancel"), "Cancelled"),
        (lambda user, volume: slicer.mrmlScene.RemoveNode(volume), "volume was deleted"),
        (lambda user, volume: slicer.mrmlScene.Clear(), "scene was closed"),
        (lambda user, volume: os.kill(user.worker.pid, signal.SIGKILL), "stopped unexpectedly"),
    ],
)
def test_an_interrupted_job_stops_and_leaves_a_usable_panel(
    user, volume, tmp_path, monkeypatch, interruption, message
):
    from samples import SAMPLE

    # Like PythonSlicer, this starts the real interpreter as its child.
    launcher = tmp_path / "launcher"
    launcher.write_text(f'#!/bin/sh\n"{sys.executable}" "$@"\nexit $?\n')
    launcher.chmod(0o755)
    user.worker.stop()
    monkeypatch.setattr(user.worker, "_python", str(launcher))
    user.click("label")
    user.waitUntil(lambda: user.widget("progress").value() > 0)
    pid, folder = user.worker.pid, user.worker._folder.path
    interruption(user, volume)
    user.waitForJob()
    assert message in user.message()
    user.waitUntil(lambda: not isRunning(pid), seconds=5)
    assert not folder.exists()
    assert not slicer.util.getNodesByClass("vtkMRMLMarkupsFiducialNode")
    user.load(SAMPLE)
    user.label()
    assert "T7" in points()


def test_one_worker_serves_every_click_and_keeps_no_scan(user, volume):
    user.label()
    labelled, pid = points(), user.worker.pid
    user.label()
    assert user.worker.pid == pid != os.getpid()
    assert list(points()) == list(labelled)
    assert not list(user.worker._folder.path.rglob("*.npy"))


@pytest.mark.parametrize(("fill", "message"), [(-1000, "No spine"), (200, "MRI")])
def test_a_volume_that_cannot_be_labelled_gets_a_message(user, volume, fill, message):
    slicer.util.arrayFromVolume(volume)[:] = fill
    user.label()
    assert message in user.message()
    assert not user.widget("results").isVisible()


def test_the_settings_reach_the_worker(user, volume, tmp_path, monkeypatch):
    jobs, submit = [], user.worker.submit
    monkeypatch.setattr(user.worker, "submit", lambda *job: (jobs.append(job[2]), submit(*job)))
    user.click("useGpu")
    QTest.keyClicks(user.widget("model"), str(tmp_path))
    user.label()
    assert jobs == [{"model": str(tmp_path), "device": "cpu"}]
    assert "is not a model" in user.message()


def test_a_training_case_has_the_corrections_and_no_identifier(
    user, volume, labelled, tmp_path, chooseFile
):
    volume.SetName("Doe^Jane")
    chooseFile(tmp_path)
    for _ in range(2):
        user.click("shiftDown")
        user.choose("export", "Training case...")
        assert "reviewed first" in user.message()
        user.click("reviewed")
        user.choose("export", "Training case...")
        user.waitForJob()
    (source,) = list_sources(tmp_path)
    np.testing.assert_allclose(prepare(source).centres["T9"], labelled["T7"] * [-1, -1, 1])
    for path in filter(Path.is_file, tmp_path.rglob("*")):
        content = (
            gzip.decompress(path.read_bytes())[:352] if path.suffix == ".gz" else path.read_bytes()
        )
        assert b"Jane" not in content + bytes(path.relative_to(tmp_path))


@pytest.mark.parametrize(
    ("outcome", "message"),
    [
        ("no extension", "Extensions Manager"),
        ("declined", "Click again"),
        ("failed", "internet connection"),
        ("installed", ""),
    ],
)
def test_the_first_use_offers_to_install_torch(user, volume, monkeypatch, outcome, message):
    from SpineAndBoneLib import Dependencies

    def installTorch(askConfirmation, torchVersionRequirement):
        assert (askConfirmation, torchVersionRequirement) == (True, ">=2.2")
        if outcome == "failed":
            raise subprocess.CalledProcessError(1, "pip")
        return None if outcome == "declined" else object()

    extension = types.SimpleNamespace(
        PyTorchUtilsLogic=lambda: types.SimpleNamespace(installTorch=installTorch)
    )
    monkeypatch.setitem(
        sys.modules, "PyTorchUtils", None if outcome == "no extension" else extension
    )
    monkeypatch.setattr(Dependencies, "installedTorch", lambda: None)
    user.label()
    assert message in user.message()
    assert user.widget("results").isVisible() == (outcome == "installed")
