"""Slicer's markups format, .mrk.json."""

import json
import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np

from vertebra_labeler import __version__
from vertebra_labeler.errors import UserError
from vertebra_labeler.labelling import Labelling, Vertebra
from vertebra_labeler.shared.base.files import replacing
from vertebra_labeler.shared.base.levels import ALL_LEVELS
from vertebra_labeler.shared.base.volume import Array, Centres, swap_lps_ras

ENDING = ".mrk.json"
FORMAT_VERSION = 1
_SCHEMA = (
    "https://raw.githubusercontent.com/slicer/slicer/master/Modules/Loadable/Markups/"
    "Resources/Schema/markups-schema-v1.0.3.json#"
)


def describe(vertebra: Vertebra, reviewed: bool) -> str:
    """A control point's description, which Slicer shows and keeps."""
    return (
        f"{'sure' if vertebra.sure else 'doubtful'}, {min(vertebra.confidence, 0.99):.0%}"
        + ", reviewed" * reviewed
    )


def is_doubtful(description: str) -> bool:
    """It may also hold the user's own note."""
    status = re.search(r"\bdoubtful(, \d+%)?(, reviewed)?", description)
    return bool(status and not status[2])


def write_markups(path: Path, labelling: Labelling, reviewed: bool = False) -> None:
    points = [
        {"label": v.level, "position": v.position, "description": describe(v, reviewed)}
        for v in labelling.vertebrae
    ]
    other = labelling.alternative
    document = {
        "@schema": _SCHEMA,
        "markups": [
            {
                "type": "Fiducial",
                "coordinateSystem": "LPS",
                "coordinateUnits": "mm",
                "controlPoints": points,
            }
        ],
        "spineAndBone": {
            "format": FORMAT_VERSION,
            "version": __version__,
            "model": labelling.model,
            "confidence": {v.level: round(v.confidence, 4) for v in labelling.vertebrae},
            "doubtful": [v.level for v in labelling.vertebrae if not v.sure],
            "anchors": labelling.anchors,
            "anchorDisagrees": labelling.anchor_disagrees,
            "estimate": labelling.is_estimate,
            "headerFault": labelling.header_fault or None,
            "alternative": other
            and {"probability": round(other.probability, 4), "centres": other.centres},
            "reviewed": reviewed,
        },
    }
    with replacing(path) as scratch:
        scratch.write_text(json.dumps(document, indent=2) + "\n")


def read_centres(path: Path) -> Centres:
    """The placed points of a point list, which must be named after levels."""
    try:
        (markup,) = json.loads(path.read_bytes())["markups"]
        points = [
            p
            for p in markup.get("controlPoints", [])
            if p.get("positionStatus", "defined") == "defined"
        ]
        named = [
            (point["label"].strip().upper(), _position(path, point, markup)) for point in points
        ]
    except json.JSONDecodeError as error:
        raise UserError(f"{path} is not valid JSON: {error}") from error
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        raise UserError(f"{path} is not a markups file with one point list") from error
    return as_centres(path, named)


def as_centres(path: Path, points: Iterable[tuple[str, Array]]) -> Centres:
    """From the head down. Each of the file's points must have the name of a level of its own."""
    centres = {}
    for name, point in points:
        level = name.strip().upper()
        if level not in ALL_LEVELS:
            raise UserError(f"{path} has a point named {level!r}, which is not a level")
        if level in centres:
            raise UserError(f"{path} has more than one {level}")
        centres[level] = point
    return {level: centres[level] for level in ALL_LEVELS if level in centres}


def _position(path: Path, point: dict[str, Any], markup: dict[str, Any]) -> np.ndarray:
    try:
        position = np.asarray_chkfinite(np.array(point["position"], float).reshape(3))
    except ValueError as error:
        raise UserError(f"{path}: the position of {point['label']} is not three numbers") from error
    return {"LPS": position, "RAS": swap_lps_ras(position)}[markup.get("coordinateSystem", "LPS")]
