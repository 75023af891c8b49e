"""Slicer's markups format, .mrk.json."""

import json
from pathlib import Path

from vertebra_labeler.labelling import Labelling, Vertebra
from vertebra_labeler.shared.base.files import write_text
from vertebra_labeler.version import __version__

FORMAT_VERSION = 1
HIGHEST_SHOWN_CONFIDENCE = 0.99  # Rounding up to 100% would claim certainty.
_SCHEMA = (
    "https://raw.githubusercontent.com/slicer/slicer/master/Modules/Loadable/Markups/"
    "Resources/Schema/markups-schema-v1.0.3.json#"
)


def describe(vertebra: Vertebra, reviewed: bool) -> str:
    """A control point's description, which Slicer shows and keeps."""
    confidence = min(vertebra.confidence, HIGHEST_SHOWN_CONFIDENCE)
    description = f"{'sure' if vertebra.sure else 'doubtful'}, {confidence:.0%}"
    return f"{description}, reviewed" if reviewed else description


def write_markups(path: Path, labelling: Labelling, reviewed: bool = False) -> None:
    """Writes one point list, and the rest of the labelling in a field that Slicer ignores."""
    points = [
        {"label": v.level, "position": v.position, "description": describe(v, reviewed)}
        for v in labelling.vertebrae
    ]
    alternative = None
    if other := labelling.alternative:
        alternative = {"probability": round(other.probability, 4), "centres": other.centres}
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
            "alternative": alternative,
            "reviewed": reviewed,
        },
    }
    write_text(path, json.dumps(document, indent=2) + "\n")
