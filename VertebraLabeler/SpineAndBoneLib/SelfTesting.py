"""What both modules' self-tests share."""

import time
from typing import Any

import slicer

from .JobLogic import JobLogic

_TIME_LIMIT_SECONDS = 180
DEFAULT_SETTINGS = {"model": None, "device": "auto"}


class QuietListener:
    message = ""

    def onProgress(self, fraction: float) -> None:
        pass

    def onJobEnded(self, message: str) -> None:
        self.message = message

    def onLabelled(self, volumeNode: Any) -> None:
        pass

    def onSceneEdited(self) -> None:
        pass


def waitFor(logic: JobLogic) -> None:
    deadline = time.monotonic() + _TIME_LIMIT_SECONDS
    while logic.busy and time.monotonic() < deadline:
        time.sleep(0.05)
        logic.worker.poll()
        slicer.app.processEvents()
