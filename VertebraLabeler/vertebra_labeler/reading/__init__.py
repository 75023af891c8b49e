"""The one way in for scans, whatever their format."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from os import PathLike
from pathlib import Path
from typing import TypeAlias

import SimpleITK as sitk

from vertebra_labeler.errors import ScanError
from vertebra_labeler.shared.base.scan_checks import check_hounsfield, has_blank_geometry
from vertebra_labeler.shared.base.volume import Volume

from .dicom.series import NoDicomError, choose
from .dicom.slices import Slice
from .dicom.stacking import stacked
from .folders import search, why_no_scan
from .image_files import is_image_file, read_image_file
from .itk_images import to_volume

__all__ = ["Scan", "ScanSource", "open_scan", "read_scan"]

ScanSource: TypeAlias = str | PathLike[str] | sitk.Image

_BLANK_GEOMETRY = (
    "Its spacing of 1 x 1 x 1 mm and origin of zero are what a lost header leaves: check them."
)


@dataclass(frozen=True)
class Scan:
    """A CT with its axes as they are stored, and where it came from.

    Attributes:
        volume: The voxels in Hounsfield units, indexed (slice, row, column) as SimpleITK's arrays
            are, with the affine that takes an index to LPS millimetres.
        slices: For DICOM, the slices in order of position. Results in DICOM refer to them.
        note: Sentences on what the reader chose, interpolated or left out. Usually empty.
        series: For DICOM, the name that picks this scan again, such as "2", or "4:2" for the
            second phase of series 4.
    """

    volume: Volume
    slices: tuple[Slice, ...] = field(default=(), repr=False)
    note: str = ""
    series: str = ""

    @property
    def files(self) -> list[Path]:
        """The DICOM files that hold its slices. Empty for an image file."""
        return list(dict.fromkeys(each.path for each in self.slices))


def open_scan(source: ScanSource, series: str | None = None, files: Sequence[Path] = ()) -> Scan:
    """Reads a CT, and keeps its axes as they are stored.

    Args:
        source: A NIfTI, NRRD or MetaImage file; a DICOM folder, DICOMDIR or multi-frame file; or
            a SimpleITK image.
        series: Which of a DICOM folder's series to read, by its listed name or its UID. A colon
            and a number after it pick a phase, as in "4:2".
        files: The DICOM files to choose from, in place of all those under `source`.

    Raises:
        ScanError: If it cannot be read, or is not a CT in Hounsfield units.

    Example:
        >>> scan = open_scan("Resources/SpineAndBoneChestCT.nii.gz")
        >>> len(scan.volume.voxels), scan.note
        (133, '')
    """
    with _errors_naming(source):
        scan = _read(source, series, files)
        check_hounsfield(scan.volume.reoriented())
    if has_blank_geometry(scan.volume):  # Only a spine in it could prove that spacing wrong.
        return replace(scan, note=f"{scan.note} {_BLANK_GEOMETRY}".strip())
    return scan


def read_scan(source: ScanSource, series: str | None = None) -> Volume:
    """Reads a CT, with its axes turned to run nearest to (superior, posterior, left).

    It takes the arguments of `open_scan`, and raises the same errors. The voxels are in Hounsfield
    units and are not resampled. The affine takes an index to LPS millimetres.

    Example:
        >>> volume = read_scan("Resources/SpineAndBoneChestCT.nii.gz")
        >>> float(volume.spacing[0])  # Millimetres from one axial slice to the next.
        2.5
    """
    return open_scan(source, series).volume.reoriented()


def read_volume(source: ScanSource) -> Volume:
    """Reads any 3D image, such as a mask, with the axes that `read_scan` gives."""
    with _errors_naming(source):
        return _read(source, None, ()).volume.reoriented()


def _read(source: ScanSource, series: str | None, files: Sequence[Path]) -> Scan:
    if isinstance(source, sitk.Image):
        return Scan(to_volume(source))
    path = Path(source)
    if not path.exists():
        raise ScanError("there is no such file or folder")
    if path.is_file() and is_image_file(path):
        volume, note = read_image_file(path)
        return Scan(volume, note=note)
    folder = path.parent if path.name.upper() == "DICOMDIR" else path
    return _read_dicom(files or (search(folder) if folder.is_dir() else [path]), series)


def _read_dicom(paths: Sequence[Path], series: str | None) -> Scan:
    try:
        chosen = choose(paths, series)
    except NoDicomError:
        raise ScanError(why_no_scan(paths)) from None
    volume, interpolation = stacked(chosen.slices)
    note = " ".join([*chosen.notes, interpolation]).strip()
    return Scan(volume, tuple(chosen.slices), note, chosen.name)


@contextmanager
def _errors_naming(source: ScanSource) -> Iterator[None]:
    """Puts the scan's name in front of the cause."""
    name = "the image" if isinstance(source, sitk.Image) else source
    try:
        yield
    except ScanError as error:
        error.args = (f"cannot use {name}: {error}",)
        raise
    except MemoryError as error:
        raise ScanError(
            f"cannot use {name}: there is too little memory to hold it: close other programs, "
            "crop it, or use a larger machine"
        ) from error
