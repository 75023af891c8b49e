"""Reading and writing NIfTI, NRRD and MetaImage files."""

import gzip
import os
import tempfile
import zlib
from pathlib import Path

import numpy as np
import SimpleITK as sitk

from vertebra_labeler.errors import ScanError
from vertebra_labeler.shared.base.scan_checks import check_grid
from vertebra_labeler.shared.base.volume import AIR_HU, Array, Volume, swap_lps_ras, unit

from .itk_images import affine_of, itk_name, to_image, to_volume

# Gantry tilt and rounding leave NIfTI headers skewed, and ITK refuses those by default.
os.environ.setdefault("ITK_NIFTI_SFORM_PERMISSIVE", "1")

_NIFTI = "NiftiImageIO"
_ENDINGS = {
    _NIFTI: (".nii", ".nii.gz"),
    "NrrdImageIO": (".nrrd", ".nhdr"),
    "MetaImageIO": (".mha", ".mhd"),
}
_NIFTI_TYPES = {
    2: "u1",
    4: "i2",
    8: "i4",
    16: "f4",
    64: "f8",
    256: "i1",
    512: "u2",
    768: "u4",
    1024: "i8",
    1280: "u8",
}
_NIFTI_HEADER_BYTES = 352


def is_image_file(path: Path) -> bool:
    return any(path.name.lower().endswith(endings) for endings in _ENDINGS.values())


def read_image_file(path: Path) -> Volume:
    kind = next(kind for kind, endings in _ENDINGS.items() if path.name.lower().endswith(endings))
    try:
        if kind != _NIFTI:
            return to_volume(_read_header(path, kind).Execute())
        return _read_nifti(path)
    except (RuntimeError, EOFError, KeyError, gzip.BadGzipFile, zlib.error) as error:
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
    reader.SetFileName(itk_name(path))
    try:
        reader.ReadImageInformation()
    except RuntimeError as error:
        raise ScanError("its header is damaged, or it is not what its name says") from error
    check_grid(reader.GetSize(), reader.GetSpacing(), reader.GetNumberOfComponents())
    return reader


def _read_nifti(path: Path) -> Volume:
    """ITK reads the header alone. It would hold the voxels twice, fill a truncated file with zeros,
    check no gzip checksum, and take x.nii.gz's voxels from x.nii if that exists.
    """
    opener = gzip.open if path.suffix.lower() == ".gz" else open
    with tempfile.TemporaryDirectory() as folder, opener(path, "rb") as file:
        start, header = file.read(_NIFTI_HEADER_BYTES), Path(folder) / "header.nii"
        header.write_bytes(start[:-4] + bytes(4))  # Those four would announce extensions.
        reader = _read_header(header, _NIFTI)
        order = "<" if start[:4] == (348).to_bytes(4, "little") else ">"
        stored = np.dtype(order + _NIFTI_TYPES[int(reader.GetMetaData("datatype"))])
        offset, slope, intercept = np.nan_to_num(np.frombuffer(start, f"{order}f4", 3, 108))
        scaled = slope != 0 and (slope, intercept) != (1, 0)
        voxels = np.empty(
            reader.GetSize()[2::-1], np.float32 if scaled else stored.newbyteorder("=")
        )
        file.seek(max(int(offset), _NIFTI_HEADER_BYTES))
        buffer = np.empty(voxels.shape[1:], stored)
        for plane in voxels:
            if file.readinto(buffer.view("u1").data.cast("B")) < buffer.nbytes:
                raise EOFError
            plane[...] = buffer * slope + intercept if scaled else buffer
        file.read(1)  # At its end, gzip checks its sum.
    return Volume(voxels, _nifti_affine(reader))


def _nifti_affine(reader: sitk.ImageFileReader) -> Array:
    """ITK squares up skewed axes, which would move the voxels of a tilted scan."""
    rows = np.array([reader.GetMetaData(f"srow_{axis}").split() for axis in "xyz"], float)
    stored = np.r_[swap_lps_ras(rows.T).T[:, [2, 1, 0, 3]], [[0, 0, 0, 1]]]
    usable = reader.GetMetaData("sform_code") != "0" and abs(np.linalg.det(stored)) > 1e-6
    return stored if usable and is_skewed(stored) else affine_of(reader)


def is_skewed(affine: Array) -> bool:
    axes = unit(affine[:3, :3].T)
    return bool(np.abs(axes @ axes.T - np.eye(3)).max() > 1e-4)
