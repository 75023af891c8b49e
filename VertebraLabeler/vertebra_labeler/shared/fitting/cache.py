"""How both engines store prepared cases: the 8-bit code of a scan, and the cache file."""

import zipfile
from collections.abc import Callable, Iterable, Mapping
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import IO, Any, TypeVar

import numpy as np

from vertebra_labeler.shared.base.archives import pack_archive, reading_archive, write_archive
from vertebra_labeler.shared.base.corpus import Case
from vertebra_labeler.shared.base.volume import AIR_HU, Array, Centres, Volume

FORMAT_VERSION = 1
File = Path | IO[bytes]
Example = TypeVar("Example")
_STEP_HU = 20
# Below -300 HU the steps are coarser: lung texture costs bytes and names nothing.
_LUNG_CODE = 36
_LUNG_STEP = 9


def encoded(volume: Volume) -> Volume:
    """Hounsfield units as one byte a voxel."""
    codes = np.clip(np.round((volume.voxels - AIR_HU) / _STEP_HU), 0, 255)
    codes = np.where(codes < _LUNG_CODE, np.round(codes / _LUNG_STEP) * _LUNG_STEP, codes)
    return volume.with_voxels(codes.astype(np.uint8))


def decoded(volume: Volume) -> Volume:
    """The Hounsfield units, as float32, of what `encoded` gave."""
    return volume.with_voxels(volume.voxels * np.float32(_STEP_HU) + np.float32(AIR_HU))


@dataclass(frozen=True)
class CachedCase:
    """What a cache holds of one case."""

    case: Case
    centres: Centres
    arrays: Mapping[str, Array]
    notes: Mapping[str, Any] = field(default_factory=dict)  # Whatever else JSON can hold.

    def volume(self, name: str) -> Volume:
        return Volume(self.arrays[name], self.arrays[f"{name}.affine"])

    def optional_volume(self, name: str) -> Volume | None:
        return self.volume(name) if name in self.arrays else None


def arrays_of(**volumes: Volume | None) -> dict[str, Array]:
    """The arrays from which `CachedCase.volume` makes these volumes again."""
    arrays: dict[str, Array] = {}
    for name, volume in volumes.items():
        if volume is not None:
            arrays |= {name: volume.voxels, f"{name}.affine": volume.affine}
    return arrays


def write_cases(file: File, kind: str | None, cases: Iterable[CachedCase]) -> None:
    """Writes a cache. A path is compressed, to be carried about; an open file is quick to read.

    The index lists the cases under the key `kind`, which tells one engine's cache from another's.
    Without a kind there must be one case, and its entry is the whole index.
    """
    entries = []
    arrays: dict[str, Array] = {}
    for number, cached in enumerate(cases):
        entries.append(_entry(cached))
        arrays |= {_prefix(kind, number) + name: array for name, array in cached.arrays.items()}
    index = {"format": FORMAT_VERSION, **({kind: entries} if kind else entries[0])}
    if isinstance(file, Path):
        write_archive(file, index, arrays)
    else:
        pack_archive(file, index, arrays, zipfile.ZIP_STORED)


def read_cases(
    file: File, kind: str | None, convert: Callable[[CachedCase], Example], complaint: str
) -> list[Example]:
    """The converted cases of a cache of that kind. Any other file raises `complaint`."""
    with reading_archive(file, FORMAT_VERSION, complaint) as (index, arrays):
        del index["format"]
        return [
            convert(_cached_case(entry, _arrays_under(_prefix(kind, number), arrays)))
            for number, entry in enumerate(index[kind] if kind else [index])
        ]


def _prefix(kind: str | None, number: int) -> str:
    return f"{number}." if kind else ""


def _arrays_under(prefix: str, arrays: Mapping[str, Array]) -> dict[str, Array]:
    keys = [key for key in arrays if key.startswith(prefix) and key != "index"]
    return {key.removeprefix(prefix): arrays[key] for key in keys}


def _entry(cached: CachedCase) -> dict[str, Any]:
    # The subject is optional in this format, so it lies beside the case's fixed fields.
    fixed = asdict(cached.case)
    subject = fixed.pop("subject")
    centres = {level: point.tolist() for level, point in cached.centres.items()}
    return {"case": fixed, "subject": subject, "centres": centres, **cached.notes}


def _cached_case(entry: dict[str, Any], arrays: Mapping[str, Array]) -> CachedCase:
    notes = dict(entry)
    case = Case(**{"subject": notes.pop("subject", ""), **notes.pop("case")})
    centres = {level: np.array(point) for level, point in notes.pop("centres").items()}
    return CachedCase(case, centres, arrays, notes)
