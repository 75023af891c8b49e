"""The compact form of a case that training reads, and the cache file that holds many."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from vertebra_labeler.shared.base.corpus import Case
from vertebra_labeler.shared.base.volume import Array, Centres, Volume
from vertebra_labeler.shared.fitting.cache import (
    CachedCase,
    File,
    arrays_of,
    read_cases,
    write_cases,
)

_KIND = "examples"


@dataclass(frozen=True)
class Example:
    """One case, with its volumes in the 8-bit code of `encoded`."""

    case: Case
    centres: Centres
    overview: Volume  # The whole scan, for the localiser.
    spine: Volume | None  # The spine's surroundings, for the Btrfly.

    @property
    def points(self) -> Array:
        """The centres as rows of LPS millimetres, from the head down."""
        return np.array(list(self.centres.values())).reshape(-1, 3)


def write_cache(file: File, examples: Iterable[Example]) -> None:
    write_cases(file, _KIND, map(_as_cached, examples))


def read_cache(file: File) -> list[Example]:
    complaint = f"{file} is neither a corpus folder nor a whole cache file"
    return read_cases(file, _KIND, _from_cached, complaint)


def _as_cached(example: Example) -> CachedCase:
    arrays = arrays_of(overview=example.overview, spine=example.spine)
    return CachedCase(example.case, example.centres, arrays)


def _from_cached(cached: CachedCase) -> Example:
    spine = cached.volume("spine") if cached.centres else None
    return Example(cached.case, cached.centres, cached.volume("overview"), spine)
