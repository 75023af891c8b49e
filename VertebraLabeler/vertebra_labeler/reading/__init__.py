"""The one way in for scans, whatever their format."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import TypeAlias

import SimpleITK as sitk

from vertebra_labeler.errors import ScanError
from vertebra_labeler.shared.base.scan_checks import check_hounsfield
from vertebra_labeler.shared.base.volume import Volume

from .dicom.series import choose
from .dicom.slices import Slice
from .dicom.stacking import stacked
from .image_files import is_image_file, read_image_file
from .itk_images import to_volume

ScanSource: TypeAlias = str | PathLike[str] | sitk.Image


@dataclass(frozen=True)
class Scan:
    """A CT with its axes as they are stored, and where it came from."""

    volume: Volume
    slices: tuple[Slice, ...] = ()  # For DICOM, in order of position.
    note: str = ""  # What the reader had to choose or make up.
    series: str = ""  # For DICOM, the name that picks it again, such as "2" or "4:2".

    @property
    def files(self) -> list[Path]:
        return list(dict.fromkeys(each.path for each in self.slices))


def open_scan(source: ScanSource, series: str | None = None, files: Sequence[Path] = ()) -> Scan:
    """`series` picks one of a DICOM folder's several, and `files` replaces the search of it."""
    with _naming(source):
        scan = _read(source, series, files)
        check_hounsfield(scan.volume.reoriented())
    return scan


def read_scan(source: ScanSource, series: str | None = None) -> Volume:
    """A CT, with its axes nearest to (superior, posterior, left)."""
    return open_scan(source, series).volume.reoriented()


def read_volume(source: ScanSource) -> Volume:
    """As `read_scan`, for any 3D image."""
    with _naming(source):
        return _read(source, None, ()).volume.reoriented()


def files_under(folder: Path) -> list[Path]:
    return sorted(path for path in folder.rglob("*") if path.is_file())


def _read(source: ScanSource, series: str | None, files: Sequence[Path]) -> Scan:
    if isinstance(source, sitk.Image):
        return Scan(to_volume(source))
    path = Path(source)
    if not path.exists():
        raise ScanError("there is no such file or folder")
    if path.is_file() and is_image_file(path):
        return Scan(read_image_file(path))
    folder = path.parent if path.name.upper() == "DICOMDIR" else path
    files = files or (files_under(folder) if folder.is_dir() else [path])
    slices, name, phase = choose(files, series)
    volume, spacing = stacked(slices)
    empty = sum(not file.stat().st_size for file in files if file.name[0] != ".")
    notes = phase, spacing, f"Empty files, which may be lost slices: {empty}." * bool(empty)
    return Scan(volume, tuple(slices), " ".join(filter(None, notes)), name)


@contextmanager
def _naming(source: ScanSource) -> Iterator[None]:
    try:
        yield
    except ScanError as error:
        name = "the image" if isinstance(source, sitk.Image) else source
        raise ScanError(f"cannot use {name}: {error}") from error
