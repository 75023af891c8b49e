"""Which cases a model has learnt from, so that they are never scored as held out.

Each part of a model lists the names of its cases. A name alone may be another patient's, and the
same scan may come resampled or in another format. So PART.cases.json keeps the shape of each
spine as well, which tells patients apart whatever their files.
"""

import json
from collections.abc import Callable, Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from .corpus import Case
from .files import write_text
from .model_files import FORMAT_VERSION, read_description, reading_model
from .volume import Centres

LearntCase = tuple[str, Centres]  # Its name, and its centres if they are known.
_ENDING = ".cases.json"
# Two markings of one scan differ by about 3 mm. Six in seven pairs of patients differ by more.
_SAME_SPINE_MM = 5.0


def write_record(model: Path, part: str, cases: Iterable[LearntCase]) -> None:
    """Records the cases of one part. Only each spine's shape is kept, in whole millimetres."""
    entries = dict.fromkeys(
        json.dumps({"name": name, "spine": _shape(centres)}, separators=(",", ":"))
        for name, centres in cases
    )
    lines = ",\n".join(entries)
    write_text(model / f"{part}{_ENDING}", f'{{"format":{FORMAT_VERSION},"cases":[\n{lines}\n]}}\n')


def learnt_cases(model: Path, part: str) -> list[LearntCase]:
    """The cases of one part, with those of the models that it was fine-tuned from."""
    with reading_model(model, part):
        cases = []
        if (model / f"{part}{_ENDING}").exists():
            for entry in read_description(model, f"{part}.cases")["cases"]:
                spine = {level: np.array(point, float) for level, point in entry["spine"].items()}
                cases.append((entry["name"], spine))
        recorded = {name for name, _ in cases}
        names = _listed_names(read_description(model, part))
        return cases + [(name, {}) for name in names if name not in recorded]


def seen_subjects(
    model: Path, cases: Iterable[Case], centres_of: Callable[[Case], Centres]
) -> set[str]:
    """The subjects of those of `cases` that any part of the model has learnt from.

    A case counts if it or its subject has the name of a learnt one, unless their spines clearly
    differ. `centres_of` is only asked about such cases.
    """
    learnt = [
        case for path in model.glob("*.safetensors") for case in learnt_cases(model, path.stem)
    ]
    subjects = set()
    for case in cases:
        names = {case.name.casefold(), case.subject.casefold()}
        if namesakes := [spine for name, spine in learnt if name.casefold() in names]:
            centres = centres_of(case)
            if not all(_clearly_differ(centres, spine) for spine in namesakes):
                subjects.add(case.subject)
    return subjects


def _listed_names(description: Mapping[str, Any]) -> Iterator[str]:
    yield from description.get("trained_on", ())
    if "started_from" in description:
        yield from _listed_names(description["started_from"])


def _shape(centres: Centres) -> dict[str, list[int]]:
    """Each centre's offset from the first."""
    points = list(centres.values())
    return {level: [round(mm) for mm in point - points[0]] for level, point in centres.items()}


def _clearly_differ(first: Centres, second: Centres) -> bool:
    """Whether they cannot be one scan's centres, even if it was cropped, moved or marked again."""
    if not first or not second:
        return False
    shifts = np.array([first[level] - second[level] for level in first if level in second])
    if 2 * len(shifts) < min(len(first), len(second)):
        return True
    mismatches = np.linalg.norm(shifts - np.median(shifts, axis=0), axis=1)
    return bool(np.median(mismatches) > _SAME_SPINE_MM)
