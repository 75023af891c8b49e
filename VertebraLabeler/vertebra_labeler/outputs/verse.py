"""VerSe's JSON format, which counts voxels along the scan's stored axes."""

import json
from pathlib import Path

import numpy as np

from vertebra_labeler.labelling import Labelling
from vertebra_labeler.shared.base.centre_files import VERSE_LEVELS
from vertebra_labeler.shared.base.files import write_text
from vertebra_labeler.shared.base.volume import Volume
from vertebra_labeler.version import __version__

_LABELS = {level: label for label, level in VERSE_LEVELS.items()}


def write_verse(path: Path, labelling: Labelling, scan: Volume, reviewed: bool) -> None:
    """Writes an entry that names the axes, then one for each vertebra."""
    entries: list[dict[str, object]] = [
        {
            "direction": _direction(scan),
            "version": __version__,
            "model": labelling.model,
            "finding": labelling.finding or None,
            "basis": labelling.basis,
        }
    ]
    for vertebra in labelling.vertebrae:
        z, y, x = scan.to_index(vertebra.position).round(3).tolist()
        entries.append(
            {
                "label": _LABELS[vertebra.level],
                "X": x,
                "Y": y,
                "Z": z,
                "confidence": round(vertebra.confidence, 4),
                "sure": vertebra.sure,
                "partial": vertebra.partial,
                "reviewed": reviewed,
            }
        )
    write_text(path, json.dumps(entries, indent=2) + "\n")


def _direction(scan: Volume) -> list[str]:
    """The letter of the side that each of X, Y and Z runs towards."""
    steps = np.linalg.solve(scan.reoriented().affine[:3, :3], scan.affine[:3, 2::-1]).T
    letters = []
    for step in steps:
        axis = int(np.abs(step).argmax())
        letters.append("SPL"[axis] if step[axis] > 0 else "IAR"[axis])
    return letters
