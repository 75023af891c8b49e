"""Whether a file of centres says that a person has checked them."""

import json
import re
from pathlib import Path

from .files import DICOM_ENDING, read_text
from .tables import ANSWERS, read_table


def is_reviewed(path: Path) -> bool:
    """Whether every point of a file that `read_landmarks` can read is marked as reviewed."""
    ending = path.suffix.lower()
    if ending == DICOM_ENDING:
        import pydicom

        return pydicom.dcmread(path, force=True).get("PreliminaryFlag") == "FINAL"
    marks = []
    if ending == ".csv":
        for row in read_table(path, ("level",), ("label",)):
            answer = row.get("reviewed", "").lower()
            marks.append(ANSWERS.get(answer) if answer else _says_so(row.get("description")))
    elif ending == ".json":
        content = json.loads(read_text(path))
        if isinstance(content, dict):
            points = content["markups"][0].get("controlPoints", [])
            marks = [_says_so(point.get("description")) for point in points]
        else:
            marks = [entry.get("reviewed") is True for entry in content if "label" in entry]
    return bool(marks) and all(marks)


def _says_so(description: object) -> bool:
    """A description may also hold a note, and "not reviewed" there must not count."""
    return bool(re.search(r"\b(sure|doubtful)(, \d+%)?, reviewed\b", str(description)))
