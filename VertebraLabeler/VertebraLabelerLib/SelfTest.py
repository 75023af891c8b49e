"""The module's self-test: label the sample, rename one vertebra, and undo."""

import unittest

import slicer

from SpineAndBoneLib.Dependencies import ensureTorch
from SpineAndBoneLib.Sample import samplePath
from SpineAndBoneLib.SelfTesting import DEFAULT_SETTINGS, QuietListener, waitFor
from SpineAndBoneLib.WorkerClient import WorkerClient

from .Logic import Logic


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
