"""Reading and writing NIfTI, NRRD and MetaImage files."""

import gzip
import math
import os
import tempfile
import zlib
from pathlib import Path

import numpy as np
import SimpleITK as sitk

from .errors import ScanError
from .itk_images import to_image, to_volume
from .scan_checks import check_grid
from .volume import AIR_HU, Array, Volume, swap_lps_ras, unit

# Gantry tilt and rounding leave NIfTI headers skewed, and ITK refuses those by default.
os.environ.setdefault("ITK_NIFTI_SFORM_PERMISSIVE", "1")

_NIFTI = "NiftiImageIO"
_ENDINGS = {
    _NIFTI: (".nii", ".nii.gz"),
    "NrrdImageIO": (".nrrd", ".nhdr"),
    "MetaImageIO": (".mha", ".mhd"),
}
_CHUNK_BYTES = 1 << 22


def is_image_file(path: Path) -> bool:
    return any(path.name.lower().endswith(endings) for endings in _ENDINGS.values())


def read_image_file(path: Path) -> Volume:
    kind = next(kind for kind, endings in _ENDINGS.items() if path.name.lower().endswith(endings))
    try:
        if kind != _NIFTI:
            return to_volume(_read_header(path, kind).Execute())
        return _read_nifti(path) if path.suffix == ".nii" else _read_unpacked(path)
    except (RuntimeError, EOFError, gzip.BadGzipFile, zlib.error) as error:
        raise ScanError("it is truncated or damaged") from error


def write_image_file(path: Path, volume: Volume) -> None:
    """ITK would square up skewed axes and leave the voxels, so a skewed volume is resampled."""
    image = to_image(volume)
    if is_skewed(volume.affine):
        corners, spacing = volume.corners(), volume.reoriented().spacing[::-1]
        size = np.ceil(np.ptp(corners, axis=0) / spacing).astype(int).tolist()
        grid = corners.min(0).tolist(), spacing.tolist(), np.eye(3).ravel().tolist()
        image = sitk.Resample(image, size, sitk.Transform(), sitk.sitkLinear, *grid, AIR_HU)
    sitk.WriteImage(image, str(path), True, 1)


def _read_header(path: Path, kind: str) -> sitk.ImageFileReader:
    reader = sitk.ImageFileReader()
    reader.SetImageIO(kind)
    reader.SetFileName(str(path))
    try:
        reader.ReadImageInformation()
    except RuntimeError as error:
        raise ScanError("its header is damaged, or it is not what its name says") from error
    check_grid(reader.GetSize(), reader.GetSpacing(), reader.GetNumberOfComponents())
    return reader


def _read_unpacked(path: Path) -> Volume:
    """ITK checks no gzip checksum, and takes x.nii.gz's voxels from x.nii if that exists."""
    opener = gzip.open if path.suffix.lower() == ".gz" else open
    with tempfile.TemporaryDirectory() as folder, opener(path, "rb") as source:
        plain = Path(folder) / "scan.nii"
        plain.write_bytes(source.read(_CHUNK_BYTES))
        length = _nifti_length(_read_header(plain, _NIFTI))
        with plain.open("ab") as copy:
            while copy.tell() <= length and (chunk := source.read(_CHUNK_BYTES)):
                copy.write(chunk)
        return _read_nifti(plain)


def _read_nifti(path: Path) -> Volume:
    reader = _read_header(path, _NIFTI)
    if path.stat().st_size < _nifti_length(reader):
        raise EOFError  # ITK would fill the rest with zeros.
    volume = to_volume(reader.Execute())
    rows = np.array([reader.GetMetaData(f"srow_{axis}").split() for axis in "xyz"], float)
    stored = np.r_[swap_lps_ras(rows.T).T[:, [2, 1, 0, 3]], [[0, 0, 0, 1]]]
    # ITK squares up skewed axes, which would move the voxels of a tilted scan.
    usable = reader.GetMetaData("sform_code") != "0" and abs(np.linalg.det(stored)) > 1e-6
    return Volume(volume.voxels, stored) if usable and is_skewed(stored) else volume


def _nifti_length(reader: sitk.ImageFileReader) -> int:
    voxel_bytes = math.prod(reader.GetSize()) * int(reader.GetMetaData("bitpix")) // 8
    return int(float(reader.GetMetaData("vox_offset"))) + voxel_bytes


def is_skewed(affine: Array) -> bool:
    axes = unit(affine[:3, :3].T)
    return bool(np.abs(axes @ axes.T - np.eye(3)).max() > 1e-4)
