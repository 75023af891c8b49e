"""Writing a mask: on exactly its own grid, as a table of its bones, or as their surfaces."""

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
)

from .voxel_files import write_nifti, write_seg_nrrd

if TYPE_CHECKING:
    from vertebra_labeler.reading import Scan

__all__ = ["write_mask", "write_surfaces"]

SEGMENTATION_ENDING = ".seg.nrrd"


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
        write_seg_nrrd(path, mask)
    elif ending == SURFACE_ENDING:
        require_vtk()
        from .surfaces import write_skeleton

        write_skeleton(path, mask)
    elif ending not in (DICOM_ENDING, TABLE_ENDING):
        write_nifti(path, mask, scan.volume if scan else mask.labels)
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
