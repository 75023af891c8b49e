"""Between the views' RAS, a volume's array indices, and VTK's oriented images."""

from typing import Any

import numpy as np
import slicer
import vtk
from vtk.util.numpy_support import numpy_to_vtk, vtk_to_numpy

from vertebra_labeler.shared.base.volume import Array, transform

_REVERSED = [2, 1, 0, 3]  # An array's axes are an image's, backwards.


def movedBetween(source: Any, target: Any, points: Array) -> Array:
    """RAS points from under one transform node to under another. None is the world."""
    if source is target:
        return points
    if all(node is None or node.IsTransformToWorldLinear() for node in (source, target)):
        matrix = vtk.vtkMatrix4x4()
        slicer.vtkMRMLTransformNode.GetMatrixTransformBetweenNodes(source, target, matrix)
        return transform(slicer.util.arrayFromVTKMatrix(matrix), points)
    warp, before, after = vtk.vtkGeneralTransform(), vtk.vtkPoints(), vtk.vtkPoints()
    slicer.vtkMRMLTransformNode.GetTransformBetweenNodes(source, target, warp)
    before.SetData(numpy_to_vtk(np.reshape(points, (-1, 3)).astype(float), deep=True))
    warp.TransformPoints(before, after)
    return vtk_to_numpy(after.GetData()).astype(float).reshape(np.shape(points))


def volumeAffine(volumeNode: Any) -> Array:
    """From array index to the node's own RAS."""
    matrix = vtk.vtkMatrix4x4()
    volumeNode.GetIJKToRASMatrix(matrix)
    return slicer.util.arrayFromVTKMatrix(matrix)[:, _REVERSED]


def imageAffine(image: Any) -> Array:
    matrix = vtk.vtkMatrix4x4()
    image.GetImageToWorldMatrix(matrix)
    return slicer.util.arrayFromVTKMatrix(matrix)[:, _REVERSED]


def worldToIndex(volumeNode: Any, points: Array) -> Array:
    own = movedBetween(None, volumeNode.GetParentTransformNode(), points)
    return transform(np.linalg.inv(volumeAffine(volumeNode)), own)


def indexToWorld(volumeNode: Any, positions: Array) -> Array:
    own = transform(volumeAffine(volumeNode), positions)
    return movedBetween(volumeNode.GetParentTransformNode(), None, own)


def fillImage(image: Any, voxels: Array, start: Array) -> Any:
    """Makes a VTK image hold a copy of a box of bytes."""
    bounds = np.transpose([start, start + np.array(voxels.shape) - 1])[::-1]
    image.SetExtent(*bounds.ravel().tolist())
    image.GetPointData().SetScalars(numpy_to_vtk(voxels.astype(np.uint8).ravel(), deep=True))
    return image


def orientedImage(voxels: Array, start: Array, affine: Array) -> Any:
    image = fillImage(slicer.vtkOrientedImageData(), voxels, start)
    image.SetImageToWorldMatrix(slicer.util.vtkMatrixFromArray(affine[:, _REVERSED]))
    return image


def voxelsOf(image: Any) -> tuple[Array, Array]:
    """A view of an image's voxels, and the index of the first."""
    bounds = np.reshape(image.GetExtent(), (3, 2))[::-1]
    shape, scalars = bounds[:, 1] - bounds[:, 0] + 1, image.GetPointData().GetScalars()
    if scalars is None or shape.min() < 1:
        return np.zeros((0, 0, 0), np.uint8), bounds[:, 0]
    return vtk_to_numpy(scalars).reshape(shape), bounds[:, 0]
