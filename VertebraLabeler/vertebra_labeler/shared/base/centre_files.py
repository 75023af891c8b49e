"""Reading centres: Slicer's markups, VerSe's JSON, CSI 2014's .lml, CSV, and DICOM reports."""

import json
import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np

from vertebra_labeler.errors import UserError

from .files import DICOM_ENDING, ending_of, read_text
from .levels import ALL_LEVELS, LEVEL_OF_LABEL, SACRUM_LABEL
from .tables import ANSWERS, read_table
from .volume import Array, Centres, Volume, swap_lps_ras

ENDING = ".mrk.json"
ENDINGS = (ENDING, ".json", ".lml", ".csv")
_ENDINGS_WITH_DICOM = (*ENDINGS, DICOM_ENDING)
VERSE_LEVELS = LEVEL_OF_LABEL | {SACRUM_LABEL: "S1", 29: "S2"}  # As TPTBox extends VerSe's numbers.
_COCCYX = 27
# The axis of a reoriented scan that each of VerSe's letters names, and which way it runs.
_AXES = {"S": (0, 1), "I": (0, -1), "P": (1, 1), "A": (1, -1), "L": (2, 1), "R": (2, -1)}
_TRACKING_IDENTIFIER = "112039"  # DICOM's code for the name of a report's group.

NamedPoints = Iterable[tuple[str, Array]]


def read_landmarks(path: Path, scan: Volume) -> Centres:
    """The centres in a file of any of the formats.

    `scan` must have its axes as they are stored, since some formats count along them.
    """
    ending = ending_of(path, _ENDINGS_WITH_DICOM)
    if ending == ENDING:
        return read_centres(path)
    if not ending:
        raise UserError(
            f"cannot read {path}: its name must end in {' or '.join(_ENDINGS_WITH_DICOM)}"
        )
    try:
        if ending == ".json":
            points = _read_verse(path, scan)
        elif ending == ".lml":
            points = _read_lml(path, scan)
        elif ending == ".csv":
            points = _read_csv(path)
        else:
            points = [(name.rstrip("?"), point) for name, point in _read_report(path)]
        return as_centres(path, points)
    except (ValueError, KeyError, TypeError, IndexError, AttributeError) as error:
        raise UserError(f"{path} is not a list of vertebral centres: {error}") from error


def read_doubtful(path: Path) -> set[str]:
    """The levels that a readable file marks as doubtful, and nobody has reviewed."""
    ending = path.suffix.lower()
    if ending == ".csv":
        rows = read_table(path, ("level",), ("label",))
        names = [row.get("level") or row["label"] for row in rows if _is_doubtful_row(row)]
    elif ending == DICOM_ENDING:
        names = [name.rstrip("?") for name, _ in _read_report(path) if name.endswith("?")]
    elif ending == ".json":
        names = _doubtful_in_json(json.loads(read_text(path)))
    else:
        names = []
    return {name.strip().upper() for name in names}


def _is_doubtful_row(row: dict[str, str]) -> bool:
    if row.get("reviewed") and ANSWERS.get(row["reviewed"].lower()):
        return False
    is_sure = ANSWERS.get(row.get("sure", "").lower())
    return not is_sure or is_doubtful(row.get("description", ""))


def _doubtful_in_json(content: Any) -> list[str]:
    """The doubtful levels of a markups file, or of VerSe's list."""
    if isinstance(content, dict):
        points = content["markups"][0].get("controlPoints", [])
        return [each["label"] for each in points if is_doubtful(str(each.get("description", "")))]
    return [
        VERSE_LEVELS[int(entry["label"])]
        for entry in content
        if entry.get("sure") is False and not entry.get("reviewed")
    ]


def _read_verse(path: Path, scan: Volume) -> NamedPoints:
    """The points of VerSe's JSON, or of a markups file that is named .json.

    A file with a direction counts voxels. The challenges' files count millimetres on fixed axes.
    """
    entries = json.loads(read_text(path))
    if isinstance(entries, dict) and "markups" in entries:
        yield from read_centres(path).items()
        return
    upright = scan.reoriented()
    is_isotropic = path.name.lower().endswith("iso-ctd.json")
    stated = next((entry["direction"] for entry in entries if "direction" in entry), None)
    counts_voxels = stated is not None and not is_isotropic
    assumed = "PIR" if is_isotropic else "IPL"
    axes = [_AXES[letter.upper()] for letter in (assumed if stated is None else stated)]
    if sorted(axis for axis, _ in axes) != [0, 1, 2]:
        raise ValueError("its direction does not name three axes")
    for entry in entries:
        if "direction" in entry or int(entry["label"]) == _COCCYX:
            continue
        index = np.zeros(3)
        for (axis, sign), key in zip(axes, "XYZ", strict=True):
            steps = np.nan if entry[key] is None else float(entry[key])
            if np.isinf(steps):
                raise ValueError(f"the {key} of label {entry['label']} is infinite")
            if not counts_voxels:
                steps /= upright.spacing[axis]
            index[axis] = steps if sign > 0 else upright.shape[axis] - 1 - steps
        if not np.isnan(index).any():  # NaN or null marks a point that is not placed.
            yield VERSE_LEVELS.get(int(entry["label"]), str(entry["label"])), upright.to_lps(index)


def _read_report(path: Path) -> NamedPoints:
    """The named points of a DICOM Structured Report. A doubtful name ends in a question mark."""
    import pydicom

    report = pydicom.dcmread(path, stop_before_pixels=True, force=True)
    if "ContentSequence" not in report:
        raise ValueError("it is no DICOM Structured Report")
    for container in report.ContentSequence:
        for group in container.get("ContentSequence", ()):
            name = ""
            for item in group.get("ContentSequence", ()):
                if item.ValueType == "SCOORD3D":
                    yield name, np.array(item.GraphicData, float).reshape(3)
                elif item.ConceptNameCodeSequence[0].CodeValue == _TRACKING_IDENTIFIER:
                    name = item.TextValue


def _read_lml(path: Path, scan: Volume) -> NamedPoints:
    """The points of an .lml file, in millimetres along the stored axes from the first voxel."""
    for words in map(str.split, read_text(path).splitlines()):
        if len(words) > 1 and (match := re.fullmatch(r"(\w+)_center", words[1], re.IGNORECASE)):
            yield match[1], scan.to_lps(np.array(words[2:5], float)[::-1] / scan.spacing)


def _read_csv(path: Path) -> NamedPoints:
    """The points of a table. Its columns must name their axes: x, y and z could be LPS or RAS."""
    triples = [("left_mm", "posterior_mm", "superior_mm"), tuple("lps"), tuple("ras")]
    headers = [(name, *triple) for name in ("level", "label") for triple in triples]
    for row in read_table(path, *headers):
        if row.get("defined") == "0":  # Slicer's mark for a point that is not placed.
            continue
        name, *keys = next(header for header in headers if set(header) <= row.keys())
        cells = [
            re.sub(r"\s*mm$", "", row[key]).replace(",", ".").replace("\N{MINUS SIGN}", "-")
            for key in keys
        ]
        try:
            point = np.asarray_chkfinite(np.array(cells, float))
        except ValueError:
            raise UserError(
                f"{path}: the row of {row[name]!r} has {cells}, not three numbers"
            ) from None
        yield row[name], swap_lps_ras(point) if keys[0] == "r" else point


def is_doubtful(description: str) -> bool:
    """Whether a point's description, which may also hold a note, says doubtful and not reviewed."""
    status = re.search(r"\bdoubtful(, \d+%)?(, reviewed)?", description)
    return bool(status and not status[2])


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


def as_centres(path: Path, points: NamedPoints) -> Centres:
    """A file's points from the head down. Each must have the name of a level of its own."""
    centres = {}
    for name, point in points:
        level = name.strip().upper()
        if level not in ALL_LEVELS:
            raise UserError(f"{path} has a point named {level!r}, which is not a level")
        if level in centres:
            raise UserError(f"{path} has more than one {level}")
        if not np.isfinite(point).all():
            raise UserError(f"{path}: the position of {level} is not three numbers")
        centres[level] = point
    return {level: centres[level] for level in ALL_LEVELS if level in centres}


def _position(path: Path, point: dict[str, Any], markup: dict[str, Any]) -> Array:
    """A control point's position in LPS."""
    try:
        position = np.asarray_chkfinite(np.array(point["position"], float).reshape(3))
    except ValueError as error:
        raise UserError(f"{path}: the position of {point['label']} is not three numbers") from error
    return {"LPS": position, "RAS": swap_lps_ras(position)}[markup.get("coordinateSystem", "LPS")]
