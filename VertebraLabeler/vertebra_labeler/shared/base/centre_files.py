"""Reading centres: Slicer's markups, VerSe's JSON, CSI 2014's .lml, and CSV."""

import json
import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np

from vertebra_labeler.errors import UserError

from .files import read_text
from .levels import ALL_LEVELS, LEVEL_OF_LABEL, SACRUM_LABEL
from .tables import ANSWERS, read_table
from .volume import Array, Centres, Volume, swap_lps_ras

ENDING = ".mrk.json"
ENDINGS = (ENDING, ".json", ".lml", ".csv")
_AXES = {"S": (0, 1), "I": (0, -1), "P": (1, 1), "A": (1, -1), "L": (2, 1), "R": (2, -1)}
_LEVELS = LEVEL_OF_LABEL | {SACRUM_LABEL: "S1", 29: "S2"}  # As TPTBox extends VerSe's numbers.
_COCCYX = 27


def read_landmarks(path: Path, scan: Volume) -> Centres:
    """`scan` must have its axes as they are stored, since some formats count along them."""
    name = path.name.lower()
    if name.endswith(ENDING):
        return read_centres(path)
    readers = {".json": _read_verse, ".lml": _read_lml, ".csv": _read_csv}
    if path.suffix.lower() not in readers:
        raise UserError(f"cannot read {path}: its name must end in {' or '.join(ENDINGS)}")
    try:
        return as_centres(path, readers[path.suffix.lower()](path, scan))
    except (ValueError, KeyError, TypeError, IndexError, AttributeError) as error:
        raise UserError(f"{path} is not a list of vertebral centres: {error}") from error


def read_doubtful(path: Path) -> set[str]:
    """The levels that a readable file of ours marks as doubtful, and nobody has reviewed."""
    if path.suffix.lower() == ".csv":
        return {
            (row.get("level") or row["label"]).upper()
            for row in read_table(path, ("level",), ("label",))
            if not ANSWERS.get(row.get("sure", "").lower())
            or is_doubtful(row.get("description", ""))
        }
    content = json.loads(read_text(path)) if path.suffix.lower() == ".json" else []
    if isinstance(content, list):
        return {_LEVELS[int(entry["label"])] for entry in content if entry.get("sure") is False}
    points = content["markups"][0].get("controlPoints", [])
    return {
        p["label"].strip().upper() for p in points if is_doubtful(str(p.get("description", "")))
    }


def _read_verse(path: Path, scan: Volume) -> Iterable[tuple[str, Array]]:
    """With a direction, it counts voxels. The challenges' files count millimetres on fixed axes."""
    entries, upright = json.loads(read_text(path)), scan.reoriented()
    if isinstance(entries, dict) and "markups" in entries:
        yield from read_centres(path).items()
        return
    stated = [entry["direction"] for entry in entries if "direction" in entry]
    isotropic = path.name.lower().endswith("iso-ctd.json")
    axes = [
        _AXES[letter.upper()] for letter in (stated[0] if stated else "PIR" if isotropic else "IPL")
    ]
    if sorted(axis for axis, _ in axes) != [0, 1, 2]:
        raise ValueError("its direction does not name three axes")
    for entry in entries:
        if "direction" in entry or int(entry["label"]) == _COCCYX:
            continue
        index = np.zeros(3)
        for (axis, sign), key in zip(axes, "XYZ", strict=True):
            steps = float("nan" if entry[key] is None else entry[key])
            steps /= 1 if stated and not isotropic else upright.spacing[axis]
            index[axis] = steps if sign > 0 else upright.shape[axis] - 1 - steps
        if np.isfinite(index).all():
            yield (
                _LEVELS.get(int(entry["label"]), str(entry["label"])),
                upright.to_lps(index),
            )


def _read_lml(path: Path, scan: Volume) -> Iterable[tuple[str, Array]]:
    """Millimetres along the stored axes, from the first voxel."""
    for words in map(str.split, read_text(path).splitlines()):
        if len(words) > 1 and (match := re.fullmatch(r"(\w+)_center", words[1], re.IGNORECASE)):
            yield match[1], scan.to_lps(np.array(words[2:5], float)[::-1] / scan.spacing)


def _read_csv(path: Path, _scan: Volume) -> Iterable[tuple[str, Array]]:
    """The columns must say which way they point, as x, y and z could be LPS or RAS."""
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
    """It may also hold the user's own note."""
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
