"""Writing a labelling in the format that a file's name asks for."""

import json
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
    write_text,
)
from vertebra_labeler.shared.base.levels import LABEL_OF_LEVEL, SACRUM_LABEL
from vertebra_labeler.shared.base.tables import write_table
from vertebra_labeler.shared.base.volume import Volume
from vertebra_labeler.version import __version__

from .markups import write_markups

if TYPE_CHECKING:
    from vertebra_labeler.reading import Scan

_CSV_COLUMNS = (
    "level",
    "left_mm",
    "posterior_mm",
    "superior_mm",
    "confidence",
    "sure",
    "version",
    "model",
)


def write_labelling(
    path: str | PathLike[str],
    labelling: Labelling,
    scan: "Scan | None" = None,
    overwrite: bool = False,
    reviewed: bool = False,
) -> str:
    """VerSe's JSON and DICOM need the scan."""
    path = Path(path)
    check_output(path, CENTRE_ENDINGS, overwrite, scan.files if scan else ())
    ending = ending_of(path, CENTRE_ENDINGS)
    if ending == ENDING:
        write_markups(path, labelling, reviewed)
    elif ending == ".csv":
        rows = [
            (
                v.level,
                *np.round(v.position, 3),
                round(v.confidence, 4),
                "yes" if v.sure else "no",
                __version__,
                labelling.model,
            )
            for v in labelling.vertebrae
        ]
        write_table(path, _CSV_COLUMNS, rows)
    elif scan is None:
        raise UserError(f"cannot write {path} without the scan, which its format refers to")
    elif ending == DICOM_ENDING:
        from .dicom_report import write_report

        write_report(path, labelling, scan)
    else:
        _write_verse(path, labelling, scan.volume)
    return ""


def _write_verse(path: Path, labelling: Labelling, scan: Volume) -> None:
    """Voxels along the scan's stored axes. VerSe has one number for the sacrum, which S1 takes."""
    upright, direction = scan.reoriented(), []
    for step in upright.to_index(scan.to_lps(np.eye(3)[::-1])) - upright.to_index(
        scan.to_lps(np.zeros(3))
    ):
        axis = int(np.abs(step).argmax())
        direction.append(("SPL" if step[axis] > 0 else "IAR")[axis])
    entries: list[dict[str, object]] = [
        {"direction": direction, "version": __version__, "model": labelling.model}
    ]
    labels = LABEL_OF_LEVEL | {"S1": SACRUM_LABEL}
    for vertebra in (v for v in labelling.vertebrae if v.level in labels):
        place = dict(zip("ZYX", scan.to_index(vertebra.position).round(3).tolist(), strict=True))
        doubt = {"confidence": round(vertebra.confidence, 4), "sure": vertebra.sure}
        entries.append({"label": labels[vertebra.level], **dict(reversed(place.items())), **doubt})
    write_text(path, json.dumps(entries, indent=2) + "\n")
