"""The module's self-test: mask the sample, erase a supervoxel through the effect, and undo."""

import unittest

import numpy as np
import slicer

from SpineAndBoneLib.Dependencies import ensureTorch
from SpineAndBoneLib.Sample import samplePath
from SpineAndBoneLib.SelfTesting import DEFAULT_SETTINGS, QuietListener, waitFor
from SpineAndBoneLib.WorkerClient import sharedWorker

from .Editor import Editor
from .Registration import EFFECT_NAME
from .Scene.Canvases import Canvases
from .Scene.Logic import Logic


def maskAndPaintSample(test: unittest.TestCase) -> None:
    ensureTorch()
    volumeNode = slicer.modules.volumes.logic().AddArchetypeVolume(str(samplePath()), "Sample")
    listener, editor = QuietListener(), Editor(lambda: None, "BoneMaskingTest")
    logic, canvases = Logic(sharedWorker(), listener), Canvases(sharedWorker(), listener)
    try:
        logic.mask(volumeNode, DEFAULT_SETTINGS, lambda node: editor.show(node, volumeNode))
        waitFor(logic)
        bone = editor.bone()
        assert bone is not None, listener.message or "Masking did not finish"
        before = bone.wholeMask()
        test.assertGreater(before.mean(), 0.01)
        canvases.make(volumeNode, DEFAULT_SETTINGS)
        waitFor(canvases)
        editor.paint()
        painter = editor.widget.effectByName(EFFECT_NAME).self().tool.workspace.painter
        inside = np.argwhere(before)[[before.sum() // 2]]
        painter.paint(painter.canvas.under_brush(inside, 0, 0), False)
        test.assertFalse(bone.read(inside)[0])
        editor.widget.undo()
        test.assertTrue(np.array_equal(bone.wholeMask(), before))
    finally:
        editor.cleanup()
        canvases.cleanup()
        logic.cleanup()
