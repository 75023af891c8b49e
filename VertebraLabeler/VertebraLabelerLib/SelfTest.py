"""The module's self-test: label and measure the sample, rename a vertebra, and rename it back."""

import unittest
from typing import Any

import slicer

from SpineAndBoneLib.Startup import samplePath

from .PointList import PointList


def labelAndCorrectSample(test: unittest.TestCase, logic: Any) -> None:
    """`logic` is a VertebraLabelerLogic."""
    volumeNode = slicer.modules.volumes.logic().AddArchetypeVolume(str(samplePath()), "Sample")
    points = PointList(logic.label(volumeNode))
    before = points.worldPositions()
    test.assertLessEqual({f"T{number}" for number in range(1, 13)}, set(before))
    density = logic.measure(volumeNode)["T6"].trabecular_hu
    test.assertIsNotNone(density)
    logic.rename(volumeNode, "T6", "T7")
    test.assertEqual(logic.measure(volumeNode)["T7"].trabecular_hu, density)
    test.assertEqual(list(points.worldPositions()["T4"]), list(before["T3"]))
    logic.rename(volumeNode, "T7", "T6")
    test.assertEqual(list(points.worldPositions()), list(before))
