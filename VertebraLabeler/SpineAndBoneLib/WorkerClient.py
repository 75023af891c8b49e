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
        """Arrays travel as files. The job's files last until its callback returns."""
        if self.busy:
            raise UserError(_("Another job is running. Wait for it, or cancel it."))
        if self._process is None or self._process.poll() is not None:
            self._start()
        assert self._process is not None and self._process.stdin is not None
        self._jobFolder = Path(tempfile.mkdtemp(dir=self._folder))
        arguments = {"voxels": scan.voxels, "affine": scan.affine.tolist(), **arguments}
        for name, value in arguments.items():
            if isinstance(value, np.ndarray):
                arguments[name] = str(self._jobFolder / f"{name}.npy")
                np.save(arguments[name], value)
        package = importlib.import_module(function.partition(".")[0])
        job = {"function": function, "arguments": arguments, "path": _folderOf(package)}
        self._job = callbacks
        with contextlib.suppress(OSError):  # `poll` reports a worker that has just died.
            self._process.stdin.write(json.dumps(job).encode() + b"\n")

    def poll(self) -> None:
        if self._process is None:
            return
        exitCode = self._process.poll()
        for message in self._newMessages():
            if self._job and "progress" in message:
                self._job.progress(message["progress"])
            elif job := self._job:
                self._job, files = None, self._jobFolder
                try:
                    if "result" in message:
                        job.result(message["result"])
                    else:
                        job.error(message["error"])
                finally:
                    shutil.rmtree(files, ignore_errors=True)
        if exitCode is not None and (job := self._job):
            logging.error((self._folder / "log").read_text(errors="replace"))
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
        self._newMessages()
        # Killing the launcher would leave its child, the real worker, running.
        if self.pid and self._process.poll() is None:
            with contextlib.suppress(OSError):
                os.kill(self.pid, signal.SIGTERM)
        self._process.kill()
        self._process.communicate()
        self._replies.close()
        self._directory.cleanup()
        self._process = self.pid = None

    def _start(self) -> None:
        self.stop()
        self._directory = tempfile.TemporaryDirectory(
            prefix="SpineAndBone-", ignore_cleanup_errors=True
        )
        self._folder = Path(self._directory.name)
        paths = [_folderOf(vertebra_labeler), os.environ.get("PYTHONPATH")]
        # Replies go through a file, which can be read without blocking on every platform.
        with (
            (self._folder / "replies").open("wb") as replies,
            (self._folder / "log").open("wb") as log,
        ):
            self._process = subprocess.Popen(
                [self._python, "-m", "vertebra_labeler.shared.running.worker"],
                bufsize=0,
                stdin=subprocess.PIPE,
                stdout=replies,
                stderr=log,
                cwd=paths[0],
                env={**os.environ, "PYTHONPATH": os.pathsep.join(filter(None, paths))},
                creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
            )
        self._replies, self._partialLine = (self._folder / "replies").open("rb"), b""

    def _newMessages(self) -> list[dict[str, Any]]:
        *lines, self._partialLine = (self._partialLine + self._replies.read()).split(b"\n")
        messages = [json.loads(line) for line in lines if line.startswith(b"{")]
        self.pid = next((message["pid"] for message in messages if "pid" in message), self.pid)
        return [message for message in messages if "pid" not in message]


def _folderOf(package: Any) -> str:
    return str(Path(package.__file__).parents[1])


@functools.cache
def sharedWorker() -> WorkerClient:
    """The one worker that all of the extension's modules use."""
    return WorkerClient()
