"""The header of a NIfTI-1 file, and the two transforms that it can hold.

The sform is any affine. The qform is a rotation, a spacing and an origin. Both take a voxel's
(column, row, slice) to RAS.
"""

from typing import Any

import numpy as np

from vertebra_labeler.errors import ScanError
from vertebra_labeler.shared.base.volume import Array, Volume, swap_lps_ras, unit

Header = Any  # A numpy record of `_LAYOUT`.

HEADER_BYTES = 352  # With the four that announce extensions.
_SIZE_OF_NIFTI_1, _SIZE_OF_NIFTI_2 = 348, 540
_FIELDS = {  # The format's names, with each one's type and offset.
    "sizeof_hdr": ("<i4", 0),
    "dim": ("<8i2", 40),
    "datatype": ("<i2", 70),
    "bitpix": ("<i2", 72),
    "pixdim": ("<8f4", 76),
    "vox_offset": ("<f4", 108),
    "scl_slope": ("<f4", 112),
    "scl_inter": ("<f4", 116),
    "xyzt_units": ("u1", 123),
    "descrip": ("S80", 148),
    "qform_code": ("<i2", 252),
    "sform_code": ("<i2", 254),
    "quatern": ("<3f4", 256),
    "qoffset": ("<3f4", 268),
    "srow": ("<(3,4)f4", 280),
    "magic": ("S4", 344),
}
_LAYOUT = np.dtype(
    {
        "names": list(_FIELDS),
        "formats": [kind for kind, _ in _FIELDS.values()],
        "offsets": [offset for _, offset in _FIELDS.values()],
        "itemsize": HEADER_BYTES,
    }
)
_GRID_FIELDS = (
    "dim",
    "pixdim",
    "xyzt_units",
    "qform_code",
    "sform_code",
    "quatern",
    "qoffset",
    "srow",
)
_METRES, _MILLIMETRES, _MICRONS = 1, 2, 3
_SCANNER_SPACE = 1
_UINT8 = 2
_REVERSED_AXES = [2, 1, 0, 3]  # An array's axes are the file's, backwards.


def parse_header(start: bytes) -> Header:
    """The header at the start of a file, in the file's byte order."""
    for layout in (_LAYOUT, _LAYOUT.newbyteorder()):
        header = np.frombuffer(start.ljust(HEADER_BYTES, b"\0"), layout)[0]
        if header["sizeof_hdr"] == _SIZE_OF_NIFTI_2:
            raise ScanError("it is a NIfTI-2 file, which is not read: save it as NIfTI-1 or NRRD")
        if header["sizeof_hdr"] != _SIZE_OF_NIFTI_1:
            continue
        if len(start) < _SIZE_OF_NIFTI_1:
            raise EOFError
        if header["magic"] != b"n+1":
            raise ScanError(
                "it has the header of an Analyze or NIfTI .hdr/.img pair, which is not read: "
                "convert the scan to .nii.gz"
            )
        if 1 <= header["dim"][0] <= 7:
            return header
    raise ScanError("its header is damaged, or it is not what its name says")


def size_of(header: Header) -> list[int]:
    """The number of voxels along each of the file's axes, columns first."""
    return header["dim"][1 : 1 + header["dim"][0]].tolist()


def spacing_of(header: Header) -> Array:
    """The spacing that the header states, along the array's axes, in millimetres."""
    return np.abs(header["pixdim"][3:0:-1].astype(float)) * _millimetres_per_unit(header)


@np.errstate(invalid="ignore")  # A form that is not in use may hold anything.
def affines_of(header: Header) -> dict[str, Array]:
    """The usable transforms, from an array's index to LPS millimetres. The sform is first."""
    forms = {"sform": header["srow"].astype(float), "qform": _qform_rows(header)}
    affines = {}
    for name, rows in forms.items():
        if header[f"{name}_code"] > 0 and np.isfinite(rows).all():
            affine = np.eye(4)
            affine[:3] = _between_file_and_array(rows) * _millimetres_per_unit(header)
            if abs(np.linalg.det(unit(affine[:3, :3].T))) > 1e-3:
                affines[name] = affine
    return affines


def label_header(grid: Header, description: str) -> bytes:
    """The header of a uint8 file on another header's grid. None of that one's text is copied."""
    header: Header = np.zeros((), _LAYOUT)
    for name in _GRID_FIELDS:
        header[name] = grid[name]
    header["sizeof_hdr"] = _SIZE_OF_NIFTI_1
    header["datatype"] = _UINT8
    header["bitpix"] = 8
    header["vox_offset"] = HEADER_BYTES
    header["scl_slope"] = 1
    header["descrip"] = description.encode()
    header["magic"] = b"n+1"
    return header.tobytes()


def grid_header(volume: Volume) -> Header:
    """A header that holds the volume's grid, and nothing else."""
    rows = _between_file_and_array(volume.affine[:3])
    spacing = volume.spacing[::-1]
    handedness = np.sign(np.linalg.det(rows[:, :3]))
    header: Header = np.zeros((), _LAYOUT)
    header["dim"] = [3, *volume.shape[::-1], 1, 1, 1, 1]
    header["pixdim"] = [handedness, *spacing, 0, 0, 0, 0]
    header["xyzt_units"] = _MILLIMETRES
    header["srow"] = rows
    header["quatern"] = _quaternion(rows[:, :3] / spacing * [1, 1, handedness])
    header["qoffset"] = rows[:, 3]
    header["sform_code"] = header["qform_code"] = _SCANNER_SPACE
    # ITK needs a qform beside a skewed sform. It cannot hold a gantry's tilt, and would mislead.
    if millimetres_apart(volume, affines_of(header)["qform"]) > spacing.min() / 2:
        header["qform_code"] = 0
    return header


def millimetres_apart(volume: Volume, affine: Array) -> float:
    """How far another affine would move the volume's corners, at most."""
    moves = Volume(volume.voxels, affine).corners() - volume.corners()
    return float(np.linalg.norm(moves, axis=1).max())


def _between_file_and_array(rows: Array) -> Array:
    """Turns the top rows of a file's transform into those of a volume's affine, or back."""
    return swap_lps_ras(rows.T).T[:, _REVERSED_AXES]


def _millimetres_per_unit(header: Header) -> float:
    return {_METRES: 1000.0, _MICRONS: 0.001}.get(int(header["xyzt_units"]) % 8, 1.0)


def _qform_rows(header: Header) -> Array:
    vector = header["quatern"].astype(float)
    # The scalar part is not stored. Near a half turn, what rounding leaves of it counts as none.
    remainder = 1 - vector @ vector
    if remainder < 1e-7:
        vector, remainder = unit(vector), 0
    cross = np.cross(np.eye(3), vector)
    rotation = np.eye(3) + 2 * np.sqrt(remainder) * cross + 2 * cross @ cross
    handedness = -1 if header["pixdim"][0] < 0 else 1
    return np.c_[rotation * np.abs(header["pixdim"][1:4]) * [1, 1, handedness], header["qoffset"]]


def _quaternion(matrix: Array) -> Array:
    """The vector part of the quaternion of the rotation nearest to a matrix (Horn's method)."""
    trace = np.trace(matrix)
    twist = (matrix - matrix.T)[[2, 0, 1], [1, 2, 0]]
    fit = np.r_[[[trace, *twist]], np.c_[twist, matrix + matrix.T - trace * np.eye(3)]]
    scalar, *vector = np.linalg.eigh(fit).eigenvectors[:, -1]
    return np.array(vector) if scalar >= 0 else -np.array(vector)
