"""Writing a labelling in the format that a file's name asks for."""

from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from vertebra_labeler.errors import UserError
from vertebra_labeler.labelling import Labelling
from vertebra_labeler.shared.base.centre_files import ENDING
from vertebra_labeler.shared.base.files import (
    CENTRE_ENDINGS,
    DICOM_ENDING,
    check_output,
    ending_of,
)
from vertebra_labeler.shared.base.tables import write_table
from vertebra_labeler.version import __version__

from .markups import write_markups
from .verse import write_verse

if TYPE_CHECKING:
    from vertebra_labeler.reading import Scan

__all__ = ["write_labelling"]

_CSV_COLUMNS = (
    "level",
    "left_mm",
    "posterior_mm",
    "superior_mm",
    "confidence",
    "sure",
    "version",
    "model",
    "reviewed",
    "partial",
    "finding",
    "basis",
)


def write_labelling(
    path: str | PathLike[str],
    labelling: Labelling,
    scan: "Scan | None" = None,
    overwrite: bool = False,
    reviewed: bool = False,
) -> str:
    """Writes the vertebrae's names, centres and confidence.

    Args:
        path: The file, whose ending picks the format: .mrk.json for Slicer's markups, .csv, or
            .dcm for a DICOM Structured Report, all in LPS millimetres; or .json for VerSe's
            format, in voxels along the scan's stored axes. Missing folders are made.
        labelling: What `label_vertebrae` or `Labeller.label` gave.
        scan: What `open_scan` gave for the same scan. VerSe's format and DICOM need it.
        overwrite: Whether a file that exists may be replaced.
        reviewed: Whether a person has checked the levels. Every format records it.

    Returns:
        A sentence for the user if a DICOM result cannot be tied to its series. Usually "".

    Raises:
        UserError: If the ending is unknown, the file exists, or the format lacks its scan.

    Example:
        >>> from vertebra_labeler import label_vertebrae
        >>> labelling = label_vertebrae("Resources/SpineAndBoneChestCT.nii.gz")
        >>> write_labelling("out/centres.csv", labelling, overwrite=True)
        ''
    """
    path = Path(path)
    check_output(path, CENTRE_ENDINGS, overwrite, scan.files if scan else ())
    ending = ending_of(path, CENTRE_ENDINGS)
    if ending == ENDING:
        write_markups(path, labelling, reviewed)
    elif ending == ".csv":
        _write_csv(path, labelling, reviewed)
    elif scan is None:
        raise UserError(f"cannot write {path} without the scan, which its format refers to")
    elif ending == DICOM_ENDING:
        from .dicom_report import write_report

        return write_report(path, labelling, scan, reviewed)
    else:
        write_verse(path, labelling, scan.volume, reviewed)
    return ""


def _write_csv(path: Path, labelling: Labelling, reviewed: bool) -> None:
    rows = [
        (
            vertebra.level,
            *np.round(vertebra.position, 3),
            round(vertebra.confidence, 4),
            "yes" if vertebra.sure else "no",
            __version__,
            labelling.model,
            "yes" if reviewed else "no",
            "yes" if vertebra.partial else "no",
            labelling.finding,
            labelling.basis,
        )
        for vertebra in labelling.vertebrae
    ]
    write_table(path, _CSV_COLUMNS, rows)
