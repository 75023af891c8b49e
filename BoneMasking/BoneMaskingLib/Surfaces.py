"""Surfaces of voxels, shown as models that no scene saves."""

from typing import Any

import numpy as np
import slicer
import vtk

from vertebra_labeler.volume import Array

from .Canvases import removeWithHelpers
from .Frames import fillImage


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
