"""The form of a case that training reads, and the cache file that holds many."""

from collections.abc import Iterable
from dataclasses import dataclass
from enum import IntEnum
from pathlib import Path

from vertebra_labeler.shared.base.corpus import Case
from vertebra_labeler.shared.base.volume import Centres, Volume
from vertebra_labeler.shared.fitting.cache import CachedCase, arrays_of, read_cases, write_cases

_CACHE_KEY = "boneExamples"
_MASKS = ("tissues", "vertebrae", "structures", "bones")


class Tissue(IntEnum):
    """What a training voxel is. Soft tissues are grouped by what contrast fills together."""

    OTHER = 0
    BONE = 1
    UNKNOWN = 2
    ARTERY = 3
    VEIN = 4
    KIDNEY = 5
    BOWEL = 6
    CANAL = 7
    MISTAKEN = 8  # Taken for bone by a teacher, and corrected by the review.
    JOINT = 9  # A disc, or another narrow gap between bones.
    CARTILAGE = 10  # Of the ribs.


@dataclass(frozen=True, eq=False)
class Example:
    case: Case
    source: str  # "reference", "synthetic" or "model" (model-labelled)
    centres: Centres
    scan: Volume  # In the 8-bit code of the labeller's cache.
    tissues: Volume | None  # On the scan's grid.
    vertebrae: Volume | None  # VerSe's numbers.
    structures: Volume | None = None  # On the scan's grid.
    bones: Volume | None = None  # On the scan's grid: a mask's labels, and 0 where none is known.


@dataclass(frozen=True, eq=False)
class ExampleSource:
    """An example as the training loop takes it, to which a task adds what it keeps for drawing."""

    example: Example

    @property
    def case(self) -> Case:
        return self.example.case

    @property
    def centres(self) -> Centres:
        return self.example.centres


def write_cache(path: Path, examples: Iterable[Example]) -> None:
    def cached(example: Example) -> CachedCase:
        arrays = arrays_of(**{part: getattr(example, part) for part in ("scan", *_MASKS)})
        return CachedCase(example.case, example.centres, arrays, {"source": example.source})

    write_cases(path, _CACHE_KEY, map(cached, examples))


def read_cache(path: Path) -> list[Example]:
    def example(cached: CachedCase) -> Example:
        source, masks = cached.notes["source"], map(cached.optional_volume, _MASKS)
        return Example(cached.case, source, cached.centres, cached.volume("scan"), *masks)

    complaint = f"{path} is neither a corpus folder nor a whole cache of bone-masking"
    return read_cases(path, _CACHE_KEY, example, complaint)
