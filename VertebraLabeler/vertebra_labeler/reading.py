"""The one way in for scans, whatever their format."""

from collections.abc import Iterator
from contextlib import contextmanager
from os import PathLike
from pathlib import Path
from typing import TypeAlias

import SimpleITK as sitk

from .dicom import read_dicom
from .errors import ScanError
from .image_files import is_image_file, read_image_file
from .itk_images import to_volume
from .scan_checks import check_hounsfield
from .volume import Volume

ScanSource: TypeAlias = str | PathLike[str] | sitk.Image


def read_volume(source: ScanSource) -> Volume:
    """Any 3D image, with its axes nearest to (superior, posterior, left)."""
    return _read_stored(source).reoriented()


def read_scan(source: ScanSource) -> Volume:
    """As `read_volume`, for a CT."""
    return read_stored_scan(source).reoriented()


def read_stored_scan(source: ScanSource) -> Volume:
    """A CT with its axes as they are stored."""
    scan = _read_stored(source)
    with _naming(source):
        check_hounsfield(scan.reoriented())
    return scan


def _read_stored(source: ScanSource) -> Volume:
    with _naming(source):
        return to_volume(source) if isinstance(source, sitk.Image) else _read_path(Path(source))


def _read_path(path: Path) -> Volume:
    if not path.exists():
        raise ScanError("there is no such file or folder")
    if path.is_dir():
        return read_dicom(sorted(file for file in path.rglob("*") if file.is_file()))
    return read_image_file(path) if is_image_file(path) else read_dicom([path])


@contextmanager
def _naming(source: ScanSource) -> Iterator[None]:
    try:
        yield
    except ScanError as error:
        name = "the image" if isinstance(source, sitk.Image) else source
        raise ScanError(f"cannot use {name}: {error}") from error
