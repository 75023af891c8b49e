"""Slicer's markups format, .mrk.json."""

import json
from pathlib import Path

from vertebra_labeler.labelling import Labelling, Vertebra
from vertebra_labeler.shared.base.files import write_text
from vertebra_labeler.version import __version__
from vertebra_labeler.wording import shown_percent

FORMAT_VERSION = 1
_SCHEMA = (
    "https://raw.githubusercontent.com/slicer/slicer/master/Modules/Loadable/Markups/"
    "Resources/Schema/markups-schema-v1.0.3.json#"
)


def describe(vertebra: Vertebra, reviewed: bool) -> str:
    """A control point's description, which Slicer shows and keeps."""
    words = ["sure" if vertebra.sure else "doubtful", f"{shown_percent(vertebra.confidence)}%"]
    if reviewed:
        words.append("reviewed")
    if vertebra.partial:
        words.append("partial")
    return ", ".join(words)


def write_markups(path: Path, labelling: Labelling, reviewed: bool = False) -> None:
    """Writes one point list, and the rest of the labelling in a field that Slicer ignores."""
    points = [
        {"label": v.level, "position": v.position, "description": describe(v, reviewed)}
        for v in labelling.vertebrae
    ]
    numberings = [
        {"meaning": n.meaning, "probability": round(n.probability, 4), "centres": n.centres}
        for n in labelling.numberings
    ]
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
            "partial": [v.level for v in labelling.vertebrae if v.partial],
            "unseen": labelling.unseen,
            "counts": labelling.counts._asdict(),
            "finding": labelling.finding or None,
            "basis": labelling.basis,
            "anchors": labelling.anchors,
            "anchorDisagrees": labelling.anchor_disagrees,
            "estimate": labelling.is_estimate,
            "headerFault": labelling.header_fault or None,
            "alternative": numberings[1] if labelling.alternative else None,
            "numberings": numberings,
            "reviewed": reviewed,
        },
    }
    write_text(path, json.dumps(document, indent=2) + "\n")
