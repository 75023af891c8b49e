"""Reading NIfTI-1 files, and putting labels back on their grids.

ITK would hold the voxels twice, fill a truncated file with zeros, check no gzip checksum, take
x.nii.gz's voxels from x.nii if that exists, and refuse or square up the axes of a tilted scan.
"""

import gzip
import io
import zlib
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from vertebra_labeler.errors import ScanError
from vertebra_labeler.shared.base.scan_checks import check_grid
from vertebra_labeler.shared.base.volume import Array, Volume

from .nifti_header import (
    HEADER_BYTES,
    Header,
    affines_of,
    grid_header,
    label_header,
    millimetres_apart,
    parse_header,
    size_of,
    spacing_of,
)

NIFTI_ENDINGS = (".nii", ".nii.gz")
_VOXEL_TYPES = {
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
_GZIP_MAGIC = b"\x1f\x8b"
_DAMAGE = (EOFError, gzip.BadGzipFile, zlib.error)
_AGREEMENT_MM = 0.5  # Rounding in a header moves a scan's corners by less.


@dataclass(frozen=True)
class NiftiVolume(Volume):
    """A volume that keeps its file's header, as do the masks that are made on its grid."""

    header: Header = field(repr=False)

    def with_voxels(self, voxels: Array) -> "NiftiVolume":
        return NiftiVolume(voxels, self.affine, self.header)


def read_nifti(path: Path) -> tuple[Volume, str]:
    """The file's volume, and a sentence if its header does not place it in just one way."""
    try:
        with _open(path) as file:
            header = parse_header(file.read(HEADER_BYTES))
            affine = _placements(header)[0]
            spacing = np.linalg.norm(affine[:3, 2::-1], axis=0)
            components = 1 if int(header["datatype"]) in _VOXEL_TYPES else 3
            check_grid(size_of(header), spacing, components)
            volume = NiftiVolume(_read_voxels(file, header), affine, header)
    except _DAMAGE as error:
        raise ScanError("it is truncated or damaged") from error
    return volume, _placement_note(volume)


def with_header_of(path: Path, volume: Volume) -> Volume:
    """A volume that another program read from `path`, with the header if that is a NIfTI file."""
    with suppress(OSError, ScanError, *_DAMAGE), _open(path) as file:
        return NiftiVolume(volume.voxels, volume.affine, parse_header(file.read(HEADER_BYTES)))
    return volume


def as_nifti(labels: Volume, scan: Volume, description: str) -> tuple[bytes, Array]:
    """The header and the voxels of a uint8 file. It repeats the scan's own header if that fits."""
    for source in (scan, labels):
        if isinstance(source, NiftiVolume):
            voxels = _in_file_order(labels, source.header)
            if voxels is not None:
                return label_header(source.header, description), voxels
    return label_header(grid_header(labels), description), labels.voxels


def _open(path: Path) -> io.BufferedIOBase:
    """Opens a file by its content, since browsers unpack a .nii.gz and leave its name."""
    with path.open("rb") as file:
        is_compressed = file.read(len(_GZIP_MAGIC)) == _GZIP_MAGIC
    return gzip.open(path) if is_compressed else path.open("rb")


def _read_voxels(file: io.BufferedIOBase, header: Header) -> Array:
    byte_order = header.dtype["datatype"].byteorder
    stored = np.dtype(_VOXEL_TYPES[int(header["datatype"])]).newbyteorder(byte_order)
    offset, slope, intercept = np.nan_to_num(
        [header["vox_offset"], header["scl_slope"], header["scl_inter"]], posinf=0, neginf=0
    )
    is_scaled = slope != 0 and (slope, intercept) != (1, 0)
    voxels = np.empty(size_of(header)[2::-1], np.float32 if is_scaled else stored.newbyteorder("="))
    file.seek(int(np.clip(offset, HEADER_BYTES, 2**31)))
    buffer = np.empty(voxels.shape[1:], stored)
    for plane in voxels:
        if file.readinto(buffer.view("u1").data.cast("B")) < buffer.nbytes:
            raise EOFError
        plane[...] = buffer * slope + intercept if is_scaled else buffer
    file.read(1)  # At its end, gzip checks its sum.
    return voxels


def _placements(header: Header) -> list[Array]:
    """The affines that a program may take from the header, with the one that counts first."""
    if affines := affines_of(header):
        return list(affines.values())
    # The format gives such a file no orientation. These are the axes that Slicer shows it with.
    spacing = spacing_of(header)
    affine = np.eye(4)
    affine[:3, :3] = np.diag(np.where(spacing > 0, spacing, 1))[::-1]
    return [affine]


def _placement_note(volume: NiftiVolume) -> str:
    affines = affines_of(volume.header)
    if not affines:
        return "Its header has no usable sform or qform, so its axes were taken to be LPS."
    if volume.header["sform_code"] > 0 and "sform" not in affines:
        return "Its header's sform is damaged, so the qform was used."
    if len(affines) == 2:
        distance = millimetres_apart(volume, affines["qform"])
        if distance > _AGREEMENT_MM:
            return (
                f"Its header's sform and qform disagree by up to {distance:.1f} mm. The sform was "
                "used; 3D Slicer and ITK may place the scan by its qform."
            )
    elif not np.allclose(volume.spacing, spacing_of(volume.header), rtol=0.01):
        return (
            "Its header's sform and pixdim disagree on the spacing. The sform was used; 3D Slicer "
            "and ITK use pixdim."
        )
    return ""


def _in_file_order(labels: Volume, header: Header) -> Array | None:
    """The voxels along the header's axes, or None if the labels are not on its grid."""
    shape = size_of(header)[2::-1]
    if sorted(shape) != sorted(labels.shape):
        return None
    for affine in _placements(header):
        stored = Volume(np.empty(shape, np.uint8), affine)
        if _same_grid(stored, labels):
            return labels.voxels
        if _same_grid(stored.reoriented(), labels.reoriented()):
            stored.reoriented().voxels[...] = labels.reoriented().voxels
            return stored.voxels
    return None


def _same_grid(one: Volume, other: Volume) -> bool:
    if one.voxels.shape != other.voxels.shape:
        return False
    return millimetres_apart(one, other.affine) < _AGREEMENT_MM
