"""A volume's supervoxels: made by the worker, and kept in a text node that a scene saves."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import slicer
from slicer.i18n import tr as _

from bone_masking.painting.canvas import NO_PROBE, Canvas
from bone_masking.painting.canvas_file import canvas_from_text, read_whole_canvas
from bone_masking.painting.dense_levels import UNNAMED
from bone_masking.painting.labels import present_labels
from bone_masking.painting.things import Things
from SpineAndBoneLib.Dependencies import ensureTorch
from SpineAndBoneLib.Geometry import scanOf
from SpineAndBoneLib.JobLogic import JobLogic
from SpineAndBoneLib.Nodes import addResultNode, removeWithHelpers
from vertebra_labeler.shared.base.volume import Array

from .SegmentOnScan import SegmentOnScan
from .Segments import boneSegmentId, partsOf

_VOLUME_ROLE = "BoneMasking.Volume"
_LEAST_SHARE = 0.5  # A Bone segment with less of the automatic mask than this is only begun.


def canvasNodesOf(volumeNode: Any) -> list[Any]:
    nodes = slicer.util.getNodesByClass("vtkMRMLTextNode")
    return [node for node in nodes if node.GetNodeReference(_VOLUME_ROLE) is volumeNode]


class Canvases(JobLogic):
    """Holds one canvas open at a time, as each takes hundreds of megabytes."""

    _key: object = None
    _canvas: Canvas | None = None
    _things: tuple[Any, Things] | None = None  # With the segmentation that they are for.

    def canvasOf(self, volumeNode: Any) -> Canvas | None:
        """The volume's stored supervoxels. None if it has none, or its voxels have changed."""
        nodes = canvasNodesOf(volumeNode)
        if volumeNode.GetImageData() is None or not nodes:
            return None
        key = _keyOf(volumeNode, nodes[-1])
        if key != self._key:
            self._key = self._canvas = None
            self._canvas = canvas_from_text(nodes[-1].GetText(), scanOf(volumeNode).voxels)
            self._key = key
        return self._canvas

    def thingsOf(self, segmentationNode: Any, volumeNode: Any) -> Things | None:
        """The canvas's things, as the skeleton showed them when they were first asked for.

        They do not follow later edits, so that a click can erase just what a click added.
        """
        canvas = self.canvasOf(volumeNode)
        if canvas is None:
            self._things = None
            return None
        known = self._things
        if not (known and known[0] is segmentationNode and known[1].canvas is canvas):
            mask = _skeletonOn(canvas, segmentationNode, volumeNode)
            bones = _bonesOn(canvas, segmentationNode, volumeNode)
            known = self._things = segmentationNode, Things.of(canvas, mask, bones)
        return known[1]

    def forgetThings(self) -> None:
        self._things = None

    def make(
        self, volumeNode: Any, settings: dict[str, Any], done: Callable[[], None] = lambda: None
    ) -> None:
        """Starts making the volume's supervoxels, in place of any that it has."""
        ensureTorch()

        def finish(paths: dict[str, str]) -> str:
            for stale in canvasNodesOf(volumeNode):
                removeWithHelpers(stale)
            name = _("{volume} supervoxels").format(volume=volumeNode.GetName())
            node = addResultNode("vtkMRMLTextNode", name, volumeNode)
            node.SetForceCreateStorageNode(slicer.vtkMRMLTextNode.CreateStorageNodeAlways)
            node.SetNodeReferenceID(_VOLUME_ROLE, volumeNode.GetID())
            node.SetText(Path(paths["text"]).read_text())
            self._canvas = read_whole_canvas(Path(paths["whole"]), scanOf(volumeNode).voxels)
            self._key = _keyOf(volumeNode, node)
            done()
            return ""

        self._submit("bone_masking.jobs:make_canvas", volumeNode, settings, finish)

    def _onSceneClosing(self, *_event: object) -> None:
        super()._onSceneClosing()
        self._key = self._canvas = self._things = None


def _skeletonOn(canvas: Canvas, segmentationNode: Any, volumeNode: Any) -> Array:
    """The supervoxels of the Bone segment, or the model's if that is missing or only begun."""
    if segmentId := boneSegmentId(segmentationNode):
        labels = present_labels(canvas, SegmentOnScan(segmentationNode, segmentId, volumeNode).read)
        if (labels & canvas.automatic).sum() >= _LEAST_SHARE * canvas.automatic.sum():
            return labels
    return canvas.automatic


def _bonesOn(canvas: Canvas, segmentationNode: Any, volumeNode: Any) -> Array:
    """Which of the segmentation's named bones each supervoxel is in, as `Things.of` takes it."""
    probed = canvas.probes != NO_PROBE
    indices = canvas.probe_indices(probed)
    found = np.full(len(indices), UNNAMED)
    layers: dict[int, Array] = {}
    for number, (segmentId, part) in enumerate(partsOf(segmentationNode).items(), UNNAMED + 1):
        bone = SegmentOnScan(segmentationNode, segmentId, volumeNode)
        layer = segmentationNode.GetSegmentation().GetLayerIndex(segmentId)
        if layer not in layers:
            layers[layer] = bone.valuesAt(indices)
        if part.is_named:
            found[layers[layer] == bone.segment.GetLabelValue()] = number
    bones = np.zeros(canvas.count, int)
    bones[probed] = found
    return bones


def _keyOf(volumeNode: Any, textNode: Any) -> object:
    return volumeNode.GetID(), volumeNode.GetImageData().GetMTime(), textNode.GetID()
