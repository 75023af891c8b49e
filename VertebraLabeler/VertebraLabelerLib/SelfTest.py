"""The module's self-test: label the sample, rename one vertebra, and undo."""

import time
import unittest
from typing import Any

import slicer

from SpineAndBoneLib.Dependencies import ensureTorch
from SpineAndBoneLib.JobLogic import JobLogic
from SpineAndBoneLib.Sample import samplePath
from SpineAndBoneLib.WorkerClient import WorkerClient

from .Logic import Logic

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


def labelAndCorrectSample(test: unittest.TestCase) -> None:
    ensureTorch()
    volumeNode = slicer.modules.volumes.logic().AddArchetypeVolume(str(samplePath()), "Sample")
    listener = QuietListener()
    logic = Logic(WorkerClient(), listener)
    try:
        logic.label(volumeNode, DEFAULT_SETTINGS)
        waitFor(logic)
        review = logic.reviewOf(volumeNode)
        assert review is not None, listener.message or "Labelling did not finish"
        before = review.points.worldPositions()
        test.assertLessEqual({f"T{number}" for number in range(1, 13)}, set(before))
        review.edit(lambda draft: draft.renamed("T6", "T7"))
        test.assertEqual(list(review.points.worldPositions()["T4"]), list(before["T3"]))
        review.undo()
        test.assertEqual(list(review.points.worldPositions()), list(before))
    finally:
        logic.cleanup()
