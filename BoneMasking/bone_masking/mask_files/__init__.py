"""Writing a mask: on exactly its own grid, as a table of its bones, or as their surfaces."""

import gzip
import io
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING

from bone_masking.bone_mask import NAMED_SEGMENTS, BoneMask, Segment
from vertebra_labeler.errors import UserError
from vertebra_labeler.shared.base.extras import require_extra
from vertebra_labeler.shared.base.files import (
    DICOM_ENDING,
    MASK_ENDINGS,
    SURFACE_ENDING,
    TABLE_ENDING,
    check_output,
    ending_of,
    replacing,
)
from vertebra_labeler.shared.base.volume import Array
from vertebra_labeler.version import __version__

if TYPE_CHECKING:
    from vertebra_labeler.reading import Scan

__all__ = ["write_mask", "write_surfaces"]

SEGMENTATION_ENDING = ".seg.nrrd"
FORMAT_VERSION = 1
_LONGEST_DESCRIPTION = 79  # In a NIfTI header.


def write_mask(
    path: str | PathLike[str], mask: BoneMask, scan: "Scan | None" = None, overwrite: bool = False
) -> str:
    """Writes a mask on its scan's grid. A NIfTI mask of a NIfTI scan repeats the scan's header.

    Args:
        path: The file, whose ending picks the format: .seg.nrrd, .nii.gz, .nii, .dcm for a
            DICOM Segmentation, .csv for a table of the bones, or .stl for the skeleton's surface.
            Missing folders are made.
        mask: What `mask_bones` or `Masker.mask` gave.
        scan: What `open_scan` gave for the same scan. DICOM and the table need it.
        overwrite: Whether a file that exists may be replaced.

    Returns:
        Sentences for the user on what the file cannot do, such as load in Slicer. Usually "".

    Raises:
        UserError: If the ending is unknown, the file exists, or DICOM has no series to refer to.

    Example:
        >>> from bone_masking import mask_bones
        >>> mask = mask_bones("Resources/SpineAndBoneChestCT.nii.gz")
        >>> write_mask("out/bones.nii.gz", mask, overwrite=True)
        ''
    """
    path = Path(path)
    check_output(path, MASK_ENDINGS, overwrite, scan.files if scan else ())
    ending = ending_of(path, MASK_ENDINGS)
    if ending == SEGMENTATION_ENDING:
        _write_segmentation(path, mask)
    elif ending == SURFACE_ENDING:
        require_vtk()
        from .surfaces import write_skeleton

        write_skeleton(path, mask)
    elif ending not in (DICOM_ENDING, TABLE_ENDING):
        _write_nifti(path, mask, scan)
    elif scan is None:
        raise UserError(f"cannot write {path} without the scan, which its format refers to")
    elif ending == TABLE_ENDING:
        from .table import write_measurements

        write_measurements(path, mask, scan.volume)
    else:
        from .dicom_seg import write_segmentation

        return write_segmentation(path, mask, scan)
    return ""


def write_surfaces(
    folder: str | PathLike[str], mask: BoneMask, overwrite: bool = False
) -> list[Path]:
    """Writes each segment's closed, smooth surface as an STL file, in LPS millimetres.

    Args:
        folder: Where the files go, with names such as Left_rib_7.stl and T1_doubtful.stl.
        mask: What `mask_bones` or `Masker.mask` gave.
        overwrite: Whether the folder's earlier surfaces of bones may be replaced. All of them go,
            so that none stays under a name that no longer holds.

    Returns:
        The files.

    Raises:
        UserError: If VTK is not installed, or the folder holds surfaces of bones already.

    Example:
        >>> import numpy as np
        >>> from vertebra_labeler.shared.base.volume import Volume
        >>> mask = BoneMask(Volume.axial(np.ones((9, 9, 9), np.uint8), 1, origin=(0, 0, 0)))
        >>> [path.name for path in write_surfaces("out/surfaces", mask, overwrite=True)]
        ['Bone.stl']
    """
    folder = Path(folder)
    require_vtk()
    from .surfaces import write_bones

    earlier = surfaces_in(folder)
    for path in earlier:
        check_output(path, (SURFACE_ENDING,), overwrite)
    written = write_bones({each.label: folder / _file_of(each) for each in mask.segments}, mask)
    for path in set(earlier) - set(written):
        path.unlink()
    return written


def surfaces_in(folder: Path) -> list[Path]:
    """The files in a folder that have the name of any bone's surface."""
    segments = [Segment(1), Segment.other_bone(), *NAMED_SEGMENTS.values()]
    segments += [replace(each, sure=False) for each in segments]
    return [path for each in segments if (path := folder / _file_of(each)).exists()]


def require_vtk() -> None:
    require_extra("surfaces", "an STL file", "vtkmodules")


def _file_of(segment: Segment) -> str:
    """Windows allows no question mark in a name."""
    name = segment.plain_name if segment.sure else f"{segment.plain_name} doubtful"
    return name.replace(" ", "_") + SURFACE_ENDING


def _write_segmentation(path: Path, mask: BoneMask) -> None:
    with replacing(path) as scratch, scratch.open("wb") as file:
        file.write(_segmentation_header(mask))
        with _compressing(file) as body:
            _write_planes(body, mask.labels.voxels)


def _write_nifti(path: Path, mask: BoneMask, scan: "Scan | None") -> None:
    from vertebra_labeler.reading.nifti import as_nifti

    header, voxels = as_nifti(mask.labels, scan.volume if scan else mask.labels, _description(mask))
    with (
        replacing(path) as scratch,
        scratch.open("wb") as file,
        _compressing(file) if path.suffix.lower() == ".gz" else file as body,
    ):
        body.write(header)
        _write_planes(body, voxels)


def _compressing(file: io.BufferedIOBase) -> gzip.GzipFile:
    """Fast gzip without a name or a date, so that the same mask gives the same bytes."""
    return gzip.GzipFile(filename="", mode="wb", compresslevel=1, fileobj=file, mtime=0)


def _write_planes(file: io.BufferedIOBase, voxels: Array) -> None:
    for plane in voxels:
        file.write(plane.tobytes())


def _segmentation_header(mask: BoneMask) -> bytes:
    """The NRRD header, with the fields that make Slicer load the file as a segmentation."""
    labels = mask.labels
    *axes, origin = (f"({x!r},{y!r},{z!r})" for x, y, z in labels.affine[:3].T.tolist())
    lines = [
        "NRRD0004",
        "type: unsigned char",
        "dimension: 3",
        "space: left-posterior-superior",
        f"sizes: {' '.join(map(str, labels.shape[::-1]))}",
        f"space directions: {' '.join(axes[::-1])}",
        "kinds: domain domain domain",
        "encoding: gzip",
        f"space origin: {origin}",
        "Segmentation_SourceRepresentation:=Binary labelmap",
        "Segmentation_ContainedRepresentationNames:=Binary labelmap|",
        "Segmentation_ReferenceImageExtentOffset:=0 0 0",
        f"SpineAndBone_Format:={FORMAT_VERSION}",
        f"SpineAndBone_Version:={__version__}",
        f"SpineAndBone_Model:={mask.model}",
    ]
    for number, segment in enumerate(mask.segments):
        fields = {
            "ID": segment.plain_name,
            "Name": segment.name,
            "NameAutoGenerated": 0,
            "Color": " ".join(map(str, segment.colour)),
            "ColorAutoGenerated": 0,
            "Layer": 0,
            "LabelValue": segment.label,
            "Extent": " ".join(f"0 {size - 1}" for size in labels.shape[::-1]),
            "Tags": f"TerminologyEntry:{segment.terminology}|",
        }
        lines += [f"Segment{number}_{key}:={value}" for key, value in fields.items()]
    return "\n".join([*lines, "", ""]).encode()


def _description(mask: BoneMask) -> str:
    """What made the mask, and its doubtful levels, as NIfTI has no names to mark them in."""
    maker = f"SpineAndBone {__version__} {mask.model}".rstrip()
    ribs = sorted({each.number for each in mask.segments if each.number and not each.sure})
    doubtful = [*mask.doubtful, *(f"rib{number}" for number in ribs)]
    if not doubtful:
        return maker
    text = f"{maker}; doubtful: {' '.join(doubtful)}"
    return text if len(text) <= _LONGEST_DESCRIPTION else f"{maker}; doubtful: most levels"
