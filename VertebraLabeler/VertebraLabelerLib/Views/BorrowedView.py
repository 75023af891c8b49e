"""Borrowing a slice view at the window's full height, and giving it back. It loads no engine.

Slicer gives no notice before it saves a scene. What the view was like is therefore kept in its own
node, so that a scene that was saved meanwhile opens with its usual views.
"""

import functools
import json
from typing import Any

import numpy as np
import slicer

_BORROWED, _NEIGHBOUR = "Yellow", "Red"  # The two views of Slicer's side-by-side layout.
_BEFORE = "VertebraLabeler.BeforeBorrowing"
_OWN_GROUP = 81  # Any unusual number: views follow the crosshair only within their group.


def borrow(volumeNode: Any) -> Any:
    """Shows a volume in a tall sagittal view beside the axial one. Returns the view's widget."""
    manager = slicer.app.layoutManager()
    layout = manager.layout
    manager.setLayout(slicer.vtkMRMLLayoutNode.SlicerLayoutSideBySideView)
    widget = manager.sliceWidget(_BORROWED)
    sliceNode = widget.sliceLogic().GetSliceNode()
    before = {
        "layout": layout,
        "group": sliceNode.GetViewGroup(),
        "sliceToRas": slicer.util.arrayFromVTKMatrix(sliceNode.GetSliceToRAS()).tolist(),
        "origin": sliceNode.GetXYZOrigin(),
        "height": sliceNode.GetFieldOfView()[1],
    }
    sliceNode.SetAttribute(_BEFORE, json.dumps(before))
    sliceNode.SetViewGroup(_OWN_GROUP)
    sliceNode.SetOrientation("Sagittal")
    widget.sliceLogic().GetSliceCompositeNode().SetBackgroundVolumeID(volumeNode.GetID())
    return widget


def isBorrowed(sliceNode: Any) -> bool:
    return bool(sliceNode.GetAttribute(_BEFORE))


def giveBack(*_event: object) -> None:
    """Puts the view and the layout back, with the volume that the axial view shows."""
    scene, manager = slicer.mrmlScene, slicer.app.layoutManager()
    sliceNode = scene.GetSingletonNode(_BORROWED, "vtkMRMLSliceNode")
    if not (manager and sliceNode and isBorrowed(sliceNode)):
        return
    before = json.loads(sliceNode.GetAttribute(_BEFORE))
    with slicer.util.NodeModify(sliceNode):
        sliceNode.RemoveAttribute(_BEFORE)
        sliceNode.SetViewGroup(before["group"])
        matrix = np.array(before["sliceToRas"])
        slicer.util.updateVTKMatrixFromArray(sliceNode.GetSliceToRAS(), matrix)
        sliceNode.SetSliceOrigin(*before["origin"])
        setHeightInView(sliceNode, before["height"])
        sliceNode.UpdateMatrices()
    own, neighbour = (
        scene.GetSingletonNode(name, "vtkMRMLSliceCompositeNode")
        for name in (_BORROWED, _NEIGHBOUR)
    )
    own.SetBackgroundVolumeID(neighbour.GetBackgroundVolumeID())
    if manager.layout == slicer.vtkMRMLLayoutNode.SlicerLayoutSideBySideView:
        manager.setLayout(before["layout"])


def setHeightInView(sliceNode: Any, millimetres: float) -> None:
    """Zooms a view so that it shows this much from top to bottom."""
    width, height, _layers = sliceNode.GetDimensions()
    depth = sliceNode.GetFieldOfView()[2]
    sliceNode.SetFieldOfView(millimetres * width / max(height, 1), millimetres, depth)


@functools.cache
def giveBackInOpenedScenes() -> None:
    slicer.mrmlScene.AddObserver(slicer.mrmlScene.EndImportEvent, giveBack)
