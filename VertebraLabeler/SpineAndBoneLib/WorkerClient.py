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


class WorkerClient:
    def __init__(self) -> None:
        self._python = shutil.which("PythonSlicer") or sys.executable
        self._process: subprocess.Popen[bytes] | None = None
        self._job: Callbacks | None = None
        self.pid: int | None = None

    @property
    def busy(self) -> bool:
        return self._job is not None

    def submit(
        self, function: str, scan: Volume, arguments: dict[str, Any], callbacks: Callbacks
    ) -> None:
        """Starts a job. Its arrays travel as files, which last until its callback returns."""
        if self.busy:
            raise UserError(_("Another job is running. Wait for it, or cancel it."))
        if self._process is None or self._process.poll() is not None:
            self._start()
        assert self._process is not None and self._process.stdin is not None
        arguments = {"voxels": scan.voxels, "affine": scan.affine.tolist(), **arguments}
        package = importlib.import_module(function.partition(".")[0])
        job = {
            "function": function,
            "arguments": self._withArraysSaved(arguments),
            "path": _folderOf(package),
        }
        self._job = callbacks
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
        if exitCode is not None and (job := self._job):
            self.stop()
            job.error(
                _(
                    "The worker process stopped unexpectedly (code {code}). Try again; the "
                    "application log has the details."
                ).format(code=exitCode)
            )

    def stop(self) -> None:
        """Ends the process and any job at once, and deletes the copy of the scan."""
        self._job = None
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

    def _withArraysSaved(self, arguments: dict[str, Any]) -> dict[str, Any]:
        """The arguments, with the path of a file in a new job folder for each array."""
        self._jobFolder = Path(tempfile.mkdtemp(dir=self._folder.path))
        paths = {}
        try:
            for name, value in arguments.items():
                if isinstance(value, np.ndarray):
                    paths[name] = str(self._jobFolder / f"{name}.npy")
                    np.save(paths[name], value)
        except OSError:
            shutil.rmtree(self._jobFolder, ignore_errors=True)
            raise
        return arguments | paths

    def _deliver(self, reply: dict[str, Any]) -> None:
        job = self._job
        if job is None:
            return
        if "progress" in reply:
            job.progress(reply["progress"])
            return
        self._job = None
        jobFolder = self._jobFolder  # The callback may start another job.
        try:
            if "result" in reply:
                job.result(reply["result"])
            else:
                job.error(reply["error"])
        finally:
            shutil.rmtree(jobFolder, ignore_errors=True)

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
