"""Between SimpleITK images and volumes."""

import re
from pathlib import Path
from typing import Any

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
    return np.asarray(_Pixels(image))


def affine_of(header: Any) -> Array:
    """For the (k, j, i) array of an image, or of a reader that has read its header."""
    dimension = header.GetDimension()
    axes = np.reshape(header.GetDirection(), (dimension, dimension)) * header.GetSpacing()
    affine = np.eye(4)
    affine[:3] = np.c_[axes[:3, 2::-1], header.GetOrigin()[:3]]
    return affine


def to_volume(image: sitk.Image) -> Volume:
    check_grid(image.GetSize(), image.GetSpacing(), image.GetNumberOfComponentsPerPixel())
    voxels = shared_array(image).reshape(image.GetSize()[2::-1])
    return Volume(voxels, affine_of(image))


def to_image(volume: Volume) -> sitk.Image:
    """An image with voxels and geometry, and no other header field."""
    image = sitk.GetImageFromArray(volume.voxels)
    image.SetSpacing(volume.spacing[::-1].tolist())
    image.SetOrigin(volume.affine[:3, 3].tolist())
    image.SetDirection((volume.affine[:3, :3] / volume.spacing)[:, ::-1].ravel().tolist())
    return image


def itk_can_open(path: Path) -> bool:
    """A name that is not valid Unicode makes SimpleITK abort the whole process."""
    return not re.search("[\ud800-\udfff]", str(path))


def itk_name(path: Path) -> str:
    if not itk_can_open(path):
        raise ScanError("its path has letters in an encoding other than UTF-8: rename it")
    return str(path)
