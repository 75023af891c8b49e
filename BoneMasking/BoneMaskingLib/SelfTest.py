"""The module's self-test: mask the sample, erase a supervoxel through the effect, and undo."""

import unittest
from contextlib import closing
from typing import Any

import numpy as np
import slicer

from SpineAndBoneLib.JobLogic import modelSettings
from SpineAndBoneLib.Startup import samplePath

from .Editor import Editor
from .Registration import EFFECT_NAME
from .Scene.Canvases import Canvases
from .Scene.Skeleton import Skeleton


def maskAndPaintSample(test: unittest.TestCase, logic: Any) -> None:
    """`logic` is a BoneMaskingLogic."""
    volumeNode = slicer.modules.volumes.logic().AddArchetypeVolume(str(samplePath()), "Sample")
    skeleton = Skeleton(logic.mask(volumeNode), volumeNode)
    before = skeleton.voxels()
    test.assertGreater(before.mean(), 0.01)
    with closing(Canvases()) as canvases:
        canvases.make(volumeNode, modelSettings(None, "auto"))
        canvases.wait()
    editor = Editor(lambda: None, "BoneMaskingTest")
    try:
        editor.show(skeleton.node, volumeNode)
        editor.paint()
        workspace = editor.widget.effectByName(EFFECT_NAME).self().tool.workspace
        painter = workspace.painter
        inside = np.argwhere(before)[[before.sum() // 2]]
        painter.paint(workspace.things.under_brush(inside, 0, 0), False)
        test.assertFalse(painter.target.read(inside)[0])
        editor.widget.undo()
        test.assertTrue(np.array_equal(skeleton.voxels(), before))
    finally:
        editor.cleanup()
