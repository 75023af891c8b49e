"""Runs jobs in the worker process. It never blocks: its owner calls `poll` from a timer."""

import contextlib
import functools
import importlib
import json
import logging
import os
import shutil
import signal
import subprocess
import sys
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from slicer.i18n import tr as _

import vertebra_labeler
from vertebra_labeler.errors import UserError
from vertebra_labeler.shared.base.volume import Volume
from vertebra_labeler.shared.running.worker import FOLDER_VARIABLE

from .WorkerFolder import WorkerFolder


@dataclass(frozen=True)
class Callbacks:
    progress: Callable[[float], None]
    result: Callable[[Any], None]
    error: Callable[[str], None]


@dataclass(frozen=True)
class _Job:
    callbacks: Callbacks
    folder: Path
    inBackground: bool


class WorkerClient:
    def __init__(self) -> None:
        self._python = shutil.which("PythonSlicer") or sys.executable
        self._process: subprocess.Popen[bytes] | None = None
        self._jobs: list[_Job] = []  # In the order that the worker runs them.
        self.pid: int | None = None

    @property
    def busy(self) -> bool:
        """Whether there is a job that the user started, and is waiting for."""
        return any(not job.inBackground for job in self._jobs)

    @property
    def idle(self) -> bool:
        return not self._jobs

    def submit(
        self,
        function: str,
        scan: Volume,
        arguments: dict[str, Any],
        callbacks: Callbacks,
        inBackground: bool = False,
    ) -> None:
        """Starts a job. Its arrays travel as files, which last until its callback returns.

        A short job that the user did not ask for is `inBackground`. Another may queue behind it.
        """
        if self.busy:
            raise UserError(_("Another job is running. Wait for it, or cancel it."))
        if self._process is None or self._process.poll() is not None:
            self._start()
        assert self._process is not None and self._process.stdin is not None
        arguments = {"voxels": scan.voxels, "affine": scan.affine.tolist(), **arguments}
        package = importlib.import_module(function.partition(".")[0])
        folder = Path(tempfile.mkdtemp(dir=self._folder.path))
        job = {
            "function": function,
            "arguments": _withArraysSaved(arguments, folder),
            "path": _folderOf(package),
        }
        self._jobs.append(_Job(callbacks, folder, inBackground))
        with contextlib.suppress(OSError):  # `poll` reports a worker that has just died.
            self._process.stdin.write(json.dumps(job).encode() + b"\n")

    def poll(self) -> None:
        """Passes the worker's replies to the job's callbacks, and its output to Slicer's log."""
        if self._process is None:
            return
        exitCode = self._process.poll()
        replies = self._newReplies()
        _log(self._folder.log.newLines())
        for reply in replies:
            self._deliver(reply)
        if exitCode is not None and (jobs := self._jobs):
            self.stop()
            message = _(
                "The worker process stopped unexpectedly (code {code}). Try again; the "
                "application log has the details."
            )
            for job in jobs:
                job.callbacks.error(message.format(code=exitCode))

    def stop(self) -> None:
        """Ends the process and its jobs at once, and deletes the copy of the scan."""
        self._jobs = []
        if self._process is None:
            return
        self._newReplies()
        # Killing the launcher would leave its child, the real worker, running.
        if self.pid and self._process.poll() is None:
            with contextlib.suppress(OSError):
                os.kill(self.pid, signal.SIGTERM)
        self._process.kill()
        self._process.communicate()
        _log(self._folder.log.newLines(toTheEnd=True))
        self._folder.remove()
        self._process = self.pid = None

    def stopIfIdle(self) -> None:
        if not self.busy:
            self.stop()

    def _start(self) -> None:
        self.stop()
        folder = self._folder = WorkerFolder()
        engineFolder = _folderOf(vertebra_labeler)
        searchPath = os.pathsep.join(filter(None, [engineFolder, os.environ.get("PYTHONPATH")]))
        with folder.replies.path.open("ab") as replies, folder.log.path.open("ab") as log:
            self._process = subprocess.Popen(
                [self._python, "-m", "vertebra_labeler.shared.running.worker"],
                bufsize=0,
                stdin=subprocess.PIPE,
                stdout=replies,
                stderr=log,
                cwd=engineFolder,
                env={
                    **os.environ,
                    "PYTHONPATH": searchPath,
                    "PYTHONIOENCODING": "utf-8",
                    FOLDER_VARIABLE: str(folder.path),
                },
                creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
            )

    def _deliver(self, reply: dict[str, Any]) -> None:
        if not self._jobs:
            return
        if "progress" in reply:
            self._jobs[0].callbacks.progress(reply["progress"])
            return
        job = self._jobs.pop(0)
        try:
            if "result" in reply:
                job.callbacks.result(reply["result"])
            else:
                job.callbacks.error(reply["error"])
        finally:
            shutil.rmtree(job.folder, ignore_errors=True)

    def _newReplies(self) -> list[dict[str, Any]]:
        """The replies to the job. The worker's first line, which has its process ID, is noted."""
        replies = []
        for line in self._folder.replies.newLines():
            reply = json.loads(line) if line.startswith("{") else {}  # The launcher may print too.
            if "pid" in reply:
                self.pid = reply["pid"]
            elif reply:
                replies.append(reply)
        return replies


def _withArraysSaved(arguments: dict[str, Any], folder: Path) -> dict[str, Any]:
    """The arguments, with the path of a file in `folder` for each array."""
    paths = {}
    try:
        for name, value in arguments.items():
            if isinstance(value, np.ndarray):
                paths[name] = str(folder / f"{name}.npy")
                np.save(paths[name], np.ascontiguousarray(value))  # Ten times quicker for a crop.
    except OSError:
        shutil.rmtree(folder, ignore_errors=True)
        raise
    return arguments | paths


def _log(lines: list[str]) -> None:
    if text := "\n".join(lines).strip():
        level = logging.ERROR if "Traceback" in text else logging.WARNING
        logging.getLogger(__name__).log(level, "SpineAndBone's worker: %s", text)


def _folderOf(package: Any) -> str:
    return str(Path(package.__file__).parents[1])


@functools.cache
def sharedWorker() -> WorkerClient:
    """The one worker that all of the extension's modules use."""
    return WorkerClient()
