"""Conversions between boxes of a numpy array and VTK's images."""

from typing import Any

import numpy as np
import slicer
import vtk
from vtk.util.numpy_support import numpy_to_vtk, vtk_to_numpy

from bone_masking.supervoxels.grid import slices_of
from SpineAndBoneLib.Geometry import affineOf, imageMatrixOf
from vertebra_labeler.shared.base.volume import Array

from .Events import unheard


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
    _setBounds(image, start, start + voxels.shape)
    image.GetPointData().SetScalars(numpy_to_vtk(voxels.astype(np.uint8).ravel(), deep=True))
    return image


def growImage(image: Any, start: Array, stop: Array) -> None:
    """Pads an image with zeros, to bounds that include its own. It is copied only once."""
    voxels, origin = voxelsOf(image)
    scalars = image.GetPointData().GetScalars().NewInstance()
    scalars.SetNumberOfTuples(int(np.prod(stop - start)))
    grown = vtk_to_numpy(scalars).reshape(stop - start)
    grown.fill(0)
    grown[slices_of(origin - start, origin - start + voxels.shape)] = voxels
    with unheard(image, vtk.vtkCommand.ModifiedEvent):
        _setBounds(image, start, stop)
        image.GetPointData().SetScalars(scalars)


def _setBounds(image: Any, start: Array, stop: Array) -> None:
    image.SetExtent(*np.transpose([start, stop - 1])[::-1].ravel().tolist())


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
