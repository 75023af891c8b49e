"""The form of a case that training reads, and the cache file that holds many."""

from collections.abc import Iterable
from dataclasses import asdict, dataclass
from enum import IntEnum
from pathlib import Path

import numpy as np

from vertebra_labeler.shared.base.archives import reading_archive, write_archive
from vertebra_labeler.shared.base.corpus import Case
from vertebra_labeler.shared.base.volume import Array, Centres, Volume
from vertebra_labeler.shared.fitting.cache import stored_volume, volume_arrays

FORMAT_VERSION = 1
_PARTS = ("scan", "tissues", "vertebrae")


class Tissue(IntEnum):
    """Beyond bone, the kinds are those that contrast fills together."""

    OTHER = 0
    BONE = 1
    UNKNOWN = 2
    ARTERY = 3
    VEIN = 4
    KIDNEY = 5
    BOWEL = 6
    CANAL = 7
    MISTAKEN = 8  # Taken for bone by a teacher, and corrected by the review.


@dataclass(frozen=True, eq=False)
class Example:
    case: Case
    source: str  # "reference", "synthetic" or "model" (model-labelled)
    centres: Centres
    scan: Volume  # In the 8-bit code of the labeller's cache.
    tissues: Volume | None  # On the scan's grid.
    vertebrae: Volume | None  # VerSe's numbers.


def write_cache(path: Path, examples: Iterable[Example]) -> None:
    index, arrays = [], dict[str, Array]()
    for number, example in enumerate(examples):
        centres = {level: point.tolist() for level, point in example.centres.items()}
        index.append({"case": asdict(example.case), "source": example.source, "centres": centres})
        for part in _PARTS:
            if volume := getattr(example, part):
                arrays |= volume_arrays(f"{number}.{part}", volume)
    write_archive(path, {"format": FORMAT_VERSION, "boneExamples": index}, arrays)


def read_cache(path: Path) -> list[Example]:
    complaint = f"{path} is neither a corpus folder nor a whole cache of bone-masking"
    with reading_archive(path, FORMAT_VERSION, complaint) as (index, arrays):
        return [
            Example(
                Case(**entry["case"]),
                entry["source"],
                {level: np.array(point) for level, point in entry["centres"].items()},
                stored_volume(arrays, f"{number}.scan"),
                *(
                    stored_volume(arrays, f"{number}.{p}") if f"{number}.{p}" in arrays else None
                    for p in _PARTS[1:]
                ),
            )
            for number, entry in enumerate(index["boneExamples"])
        ]
