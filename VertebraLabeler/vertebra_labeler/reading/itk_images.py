"""Converting between SimpleITK's images and volumes."""

import re
from pathlib import Path

import numpy as np
import SimpleITK as sitk

from vertebra_labeler.errors import ScanError
from vertebra_labeler.shared.base.scan_checks import check_grid
from vertebra_labeler.shared.base.volume import Array, Volume


class _Pixels:
    """Lets numpy share an image's memory, and keeps the image alive while it does."""

    def __init__(self, image: sitk.Image):
        self._image = image
        self.__array_interface__ = sitk.GetArrayViewFromImage(image).__array_interface__


def shared_array(image: sitk.Image) -> Array:
    """The image's voxels, indexed (slice, row, column), without a copy."""
    return np.asarray(_Pixels(image))


def read_voxels(reader: sitk.ImageFileReader) -> sitk.Image:
    """The reader's image. A lack of memory is raised as such, and not as one of ITK's errors."""
    try:
        return reader.Execute()
    except RuntimeError as error:
        if re.search("Failed to allocate|bad.alloc", str(error)):
            raise MemoryError from error
        raise


def to_volume(image: sitk.Image) -> Volume:
    """A volume that shares the image's memory. Axes of length one after the third are dropped."""
    check_grid(image.GetSize(), image.GetSpacing(), image.GetNumberOfComponentsPerPixel())
    dimension = image.GetDimension()
    axes = np.reshape(image.GetDirection(), (dimension, dimension)) * image.GetSpacing()
    affine = np.eye(4)
    affine[:3] = np.c_[axes[:3, 2::-1], image.GetOrigin()[:3]]
    return Volume(shared_array(image).reshape(image.GetSize()[2::-1]), affine)


def to_image(volume: Volume) -> sitk.Image:
    """An image with voxels and geometry, and no other header field."""
    image = sitk.GetImageFromArray(volume.voxels)
    image.SetSpacing(volume.spacing[::-1].tolist())
    image.SetOrigin(volume.affine[:3, 3].tolist())
    image.SetDirection((volume.affine[:3, :3] / volume.spacing)[:, ::-1].ravel().tolist())
    return image


def itk_can_open(path: Path) -> bool:
    """Whether the name is valid Unicode. Any other makes SimpleITK abort the whole process."""
    return not re.search("[\ud800-\udfff]", str(path))


def itk_name(path: Path) -> str:
    """The path as a name that SimpleITK can open."""
    if not itk_can_open(path):
        raise ScanError("its path has letters in an encoding other than UTF-8: rename it")
    return str(path)
