"""A volume's supervoxels: made by the worker, and kept in a text node that a scene saves."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import slicer
from slicer.i18n import tr as _

from bone_masking.painting.canvas import Canvas
from bone_masking.painting.canvas_file import canvas_from_text
from SpineAndBoneLib.Dependencies import ensureTorch
from SpineAndBoneLib.Geometry import scanOf
from SpineAndBoneLib.JobLogic import JobLogic
from SpineAndBoneLib.Nodes import addResultNode, removeWithHelpers

_VOLUME_ROLE = "BoneMasking.Volume"


def canvasNodesOf(volumeNode: Any) -> list[Any]:
    nodes = slicer.util.getNodesByClass("vtkMRMLTextNode")
    return [node for node in nodes if node.GetNodeReference(_VOLUME_ROLE) is volumeNode]


class Canvases(JobLogic):
    """Holds one canvas open at a time, as each takes hundreds of megabytes."""

    _key: object = None
    _canvas: Canvas | None = None

    def canvasOf(self, volumeNode: Any) -> Canvas | None:
        """The volume's stored supervoxels. None if it has none, or its voxels have changed."""
        image = volumeNode.GetImageData()
        nodes = canvasNodesOf(volumeNode)
        if image is None or not nodes:
            return None
        key = volumeNode.GetID(), image.GetMTime(), nodes[-1].GetID()
        if key != self._key:
            self._key = self._canvas = None
            self._canvas = canvas_from_text(nodes[-1].GetText(), scanOf(volumeNode).voxels)
            self._key = key
        return self._canvas

    def make(
        self, volumeNode: Any, settings: dict[str, Any], done: Callable[[], None] = lambda: None
    ) -> None:
        """Starts making the volume's supervoxels, in place of any that it has."""
        ensureTorch()

        def finish(path: str) -> str:
            for stale in canvasNodesOf(volumeNode):
                removeWithHelpers(stale)
            name = _("{volume} supervoxels").format(volume=volumeNode.GetName())
            node = addResultNode("vtkMRMLTextNode", name, volumeNode)
            node.SetForceCreateStorageNode(slicer.vtkMRMLTextNode.CreateStorageNodeAlways)
            node.SetNodeReferenceID(_VOLUME_ROLE, volumeNode.GetID())
            node.SetText(Path(path).read_text())
            done()
            return ""

        self._submit("bone_masking.jobs:make_canvas", volumeNode, settings, finish)

    def _onSceneClosing(self, *_event: object) -> None:
        super()._onSceneClosing()
        self._key = self._canvas = None
