"""Opening a DICOM file, and what its first bytes say of it."""

import re
import warnings
from pathlib import Path
from typing import Any

import SimpleITK as sitk

from vertebra_labeler.reading.itk_images import itk_name

CT_CLASS = "1.2.840.10008.5.1.4.1.1.2"
_CT_CLASS_PATTERN = re.compile(re.escape(CT_CLASS.encode()) + rb"(\.[12])?[\0 ]")
_START_BYTES = 400  # A file names its class within so many.


def is_ct_image(path: Path) -> bool:
    """Whether the first bytes of the file name the class of a CT image."""
    return bool(_CT_CLASS_PATTERN.search(start_of(path)))


def start_of(path: Path) -> bytes:
    """The file's first bytes."""
    with path.open("rb") as file:
        return file.read(_START_BYTES)


def may_be_damaged_ct(path: Path) -> bool:
    """Whether a file that ITK refuses is a CT image, or was cut off before it could say."""
    start = start_of(path)
    return is_ct_image(path) or (start[128:132] == b"DICM" and len(start) < _START_BYTES)


def dicom_reader(path: Path) -> sitk.ImageFileReader:
    """An ITK reader for the file, which has read nothing yet."""
    reader = sitk.ImageFileReader()
    reader.SetImageIO("GDCMImageIO")
    reader.SetFileName(itk_name(path))
    return reader


def read_dataset(path: Path, with_pixels: bool = False) -> Any:
    """The file as pydicom reads it. That takes time to import, and plain series do without it."""
    import pydicom

    # Their warnings about other people's headers quote the values, such as the patient's name.
    warnings.filterwarnings("ignore", category=UserWarning, module="(high|py)dicom")
    return pydicom.dcmread(path, stop_before_pixels=not with_pixels, force=True)
