"""Surfaces of voxels, shown as models that no scene saves."""

from typing import Any

import numpy as np
import slicer
import vtk

from BoneMaskingLib.Scene.Canvases import removeWithHelpers
from SpineAndBoneLib.Frames import fillImage
from vertebra_labeler.shared.base.volume import Array


def surfaceOf(mask: Array, start: Array) -> Any:
    """Its points are array indices, in reverse order."""
    contour = vtk.vtkDiscreteFlyingEdges3D()
    contour.SetInputData(fillImage(vtk.vtkImageData(), mask, start))
    contour.SetValue(0, 1)
    contour.ComputeNormalsOff()
    contour.ComputeGradientsOff()
    contour.ComputeScalarsOff()
    contour.Update()
    return contour.GetOutput()


def placed(surface: Any, affine: Array) -> Any:
    """Moved from where `surfaceOf` leaves it, by a matrix from array indices to RAS."""
    move, mover = vtk.vtkTransform(), vtk.vtkTransformPolyDataFilter()
    move.SetMatrix(np.ravel(affine[:, [2, 1, 0, 3]]).tolist())
    mover.SetTransform(move)
    mover.SetInputData(surface)
    mover.Update()
    return mover.GetOutput()


def addTemporaryNode(className: str, name: str) -> Any:
    node = getattr(slicer, className)()
    node.SetName(name)
    node.SetSaveWithScene(False)
    node.SetHideFromEditors(True)
    node.SetSelectable(False)
    return slicer.mrmlScene.AddNode(node)


class TemporaryModel:
    def __init__(self, name: str):
        self.node = addTemporaryNode("vtkMRMLModelNode", name)
        self.display = addTemporaryNode("vtkMRMLModelDisplayNode", name)
        self.display.SetBackfaceCulling(False)
        self.node.SetAndObserveDisplayNodeID(self.display.GetID())

    def show(self, surface: Any, volumeNode: Any) -> None:
        """`surface` is in the volume's own RAS."""
        self.node.SetAndObserveTransformNodeID(volumeNode.GetTransformNodeID())
        self.node.SetAndObservePolyData(surface)
        self.display.SetVisibility(True)

    def hide(self) -> None:
        self.display.SetVisibility(False)

    def remove(self) -> None:
        removeWithHelpers(self.node)


class SurfacePause:
    """Slicer would rebuild the whole skeleton's surface at every step of a stroke."""

    def __init__(self) -> None:
        self._node: Any = None
        self._hadSurface = False

    def follow(self, segmentationNode: Any) -> None:
        """Gives the last segmentation its surface back, and takes this one's."""
        if segmentationNode is not self._node:
            scene = slicer.mrmlScene
            if self._hadSurface and not scene.IsClosing() and scene.IsNodePresent(self._node):
                self._node.CreateClosedSurfaceRepresentation()
            self._node, self._hadSurface = segmentationNode, False
            self.apply()

    def apply(self) -> None:
        """Undo can bring the surface back. Taking it away ends redo, so that waits for an edit."""
        if self._node and self._node.GetSegmentation().ContainsRepresentation("Closed surface"):
            self._hadSurface = True
            self._node.RemoveClosedSurfaceRepresentation()
