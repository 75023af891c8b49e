"""Surfaces of voxels, shown as models that no scene saves."""

from typing import Any

import numpy as np
import vtk

from bone_masking.painting.canvas import Canvas
from BoneMaskingLib.Scene.Images import fillImage
from SpineAndBoneLib.Geometry import imageMatrixOf, volumeAffine
from SpineAndBoneLib.Nodes import addTemporaryNode, removeWithHelpers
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


def workingAffine(canvas: Canvas, volumeNode: Any) -> Array:
    """The affine from the working grid to the volume's own RAS, wherever that now lies."""
    return volumeAffine(volumeNode) @ np.linalg.solve(
        canvas.scan.affine, canvas.channels.scan.affine
    )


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
