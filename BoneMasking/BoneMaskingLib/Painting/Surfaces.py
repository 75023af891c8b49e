"""Surfaces of voxels, shown as models that no scene saves."""

from typing import Any

import slicer
import vtk

from BoneMaskingLib.Scene.Images import fillImage
from SpineAndBoneLib.Geometry import imageMatrixOf
from SpineAndBoneLib.Nodes import removeWithHelpers
from vertebra_labeler.shared.base.volume import Array


def surfaceOf(mask: Array, start: Array) -> Any:
    """The surface of a box of voxels. Its points are array indices, in reverse order."""
    contour = vtk.vtkDiscreteFlyingEdges3D()
    contour.SetInputData(fillImage(vtk.vtkImageData(), mask, start))
    contour.SetValue(0, 1)
    contour.ComputeNormalsOff()
    contour.ComputeGradientsOff()
    contour.ComputeScalarsOff()
    contour.Update()
    return contour.GetOutput()


def placed(surface: Any, affine: Array) -> Any:
    """A surface from `surfaceOf`, moved by an affine from array indices to RAS."""
    move = vtk.vtkTransform()
    move.SetMatrix(imageMatrixOf(affine))
    mover = vtk.vtkTransformPolyDataFilter()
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
        """Shows a surface that is in the volume's own RAS."""
        self.node.SetAndObserveTransformNodeID(volumeNode.GetTransformNodeID())
        self.node.SetAndObservePolyData(surface)
        self.display.SetVisibility(True)

    def hide(self) -> None:
        self.display.SetVisibility(False)

    def remove(self) -> None:
        removeWithHelpers(self.node)


class SurfacePause:
    """Keeps a segmentation without its surface, which Slicer would rebuild at every stroke."""

    def __init__(self) -> None:
        self._node: Any = None
        self._hadSurface = False

    def follow(self, segmentationNode: Any) -> None:
        """Gives the last segmentation its surface back, and takes this one's."""
        if segmentationNode is not self._node:
            scene = slicer.mrmlScene
            if self._hadSurface and not scene.IsClosing() and scene.IsNodePresent(self._node):
                self._node.CreateClosedSurfaceRepresentation()
            self._node = segmentationNode
            self._hadSurface = False
            self.apply()

    def apply(self) -> None:
        """Removes a surface that undo has brought back. That ends redo, so it waits for an edit."""
        if self._node and self._node.GetSegmentation().ContainsRepresentation("Closed surface"):
            self._hadSurface = True
            self._node.RemoveClosedSurfaceRepresentation()
