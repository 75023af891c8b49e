"""The Hounsfield units of DICOM slices."""

import functools
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import SimpleITK as sitk

from vertebra_labeler.errors import ScanError
from vertebra_labeler.reading.itk_images import read_voxels, shared_array
from vertebra_labeler.shared.base.volume import AIR_HU, Array

from .files import dicom_reader, read_dataset
from .slices import Slice

_LOWEST_HU, _HIGHEST_HU = -1024, 3071  # The usual 12-bit scale.
_PATIENT_GROUP = slice(0x00100000, 0x00110000)

PlaneReader = Callable[[Slice], Array]


def plane_reader() -> PlaneReader:
    """A function that reads a slice. It keeps the last two files, as one may hold many slices."""
    read_file = functools.lru_cache(maxsize=2)(_read_file)

    def read_plane(image: Slice) -> Array:
        pixels = read_file(image.path)[image.frame or 0]
        if image.rescale != (1, 0):
            slope, intercept = image.rescale
            pixels = pixels * slope + intercept
        if image.padding and image.padding[1] > AIR_HU + 1:
            pixels = np.where(_is_padding(pixels, *image.padding), AIR_HU, pixels)
        if pixels.dtype == np.int16:
            return pixels
        return np.clip(pixels.astype(np.float32), _LOWEST_HU, np.iinfo(np.int16).max).round()

    return read_plane


def _is_padding(pixels: Array, low: float, high: float) -> Array:
    """Where a slice is padded. A value that tissue can have counts only if it reaches the edge."""
    matches = (pixels >= low) & (pixels <= high)
    if low > _HIGHEST_HU:
        return matches
    from scipy import ndimage

    regions, _ = ndimage.label(np.pad(matches, 1, constant_values=True))
    return regions[1:-1, 1:-1] == regions[0, 0]


def _read_file(path: Path) -> Array:
    """The file's frames, with the first one's scale applied."""
    try:
        try:
            image = read_voxels(dicom_reader(path))
        except RuntimeError as error:
            if "Zero-valued spacing" not in str(error):
                raise
            image = _read_without_slice_spacing(path)
    except RuntimeError as error:
        raise ScanError(f"{path.name} is truncated or damaged: export it again") from error
    return shared_array(image)


def _read_without_slice_spacing(path: Path) -> sitk.Image:
    """ITK refuses a Spacing Between Slices of 0, so it gets a copy without that, or the patient."""

    def remove_spacing(dataset: Any, element: Any) -> None:
        if element.keyword == "SpacingBetweenSlices":
            del dataset[element.tag]

    dataset = read_dataset(path, with_pixels=True)
    del dataset[_PATIENT_GROUP]
    dataset.remove_private_tags()
    dataset.walk(remove_spacing)
    with tempfile.TemporaryDirectory() as folder:
        copy = Path(folder, "slice.dcm")
        dataset.save_as(copy)
        return read_voxels(dicom_reader(copy))
