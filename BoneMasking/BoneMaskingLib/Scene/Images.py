"""Conversions between boxes of a numpy array and VTK's images."""

from typing import Any

import numpy as np
import slicer
import vtk
from vtk.util.numpy_support import numpy_to_vtk, vtk_to_numpy

from SpineAndBoneLib.Geometry import affineOf, imageMatrixOf
from vertebra_labeler.shared.base.volume import Array


def imageAffine(image: Any) -> Array:
    """The affine from array index to RAS of an oriented image."""
    matrix = vtk.vtkMatrix4x4()
    image.GetImageToWorldMatrix(matrix)
    return affineOf(matrix)


def boundsOf(image: Any) -> tuple[Array, Array]:
    """The array indices at which an image starts and stops."""
    first, last = np.reshape(image.GetExtent(), (3, 2))[::-1].T
    return first, last + 1


def fillImage(image: Any, voxels: Array, start: Array) -> Any:
    """Makes a VTK image hold a copy of a box of bytes, and returns it."""
    bounds = np.transpose([start, start + np.array(voxels.shape) - 1])[::-1]
    image.SetExtent(*bounds.ravel().tolist())
    image.GetPointData().SetScalars(numpy_to_vtk(voxels.astype(np.uint8).ravel(), deep=True))
    return image


def orientedImage(voxels: Array, start: Array, affine: Array) -> Any:
    """A labelmap with a copy of a box of bytes, placed by an affine to RAS."""
    image = fillImage(slicer.vtkOrientedImageData(), voxels, start)
    image.SetImageToWorldMatrix(imageMatrixOf(affine))
    return image


def voxelsOf(image: Any) -> tuple[Array, Array]:
    """A view of an image's voxels, and the index of the first."""
    start, stop = boundsOf(image)
    scalars = image.GetPointData().GetScalars()
    if scalars is None or (stop <= start).any():
        return np.zeros((0, 0, 0), np.uint8), start
    return vtk_to_numpy(scalars).reshape(stop - start), start
