"""Which folders of DICOM files make up one scan.

Exports split a series over folders, put several in one, and give patients the same UIDs. So every
header is read, and a series goes whole to one folder, its home.
"""

import os
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from vertebra_labeler.errors import ScanError
from vertebra_labeler.reading.dicom.headers import read_slices
from vertebra_labeler.reading.dicom.phases import phases_of
from vertebra_labeler.reading.dicom.series import ct_series
from vertebra_labeler.reading.dicom.slices import FEWEST_SLICES, Slice
from vertebra_labeler.reading.image_files import is_image_file

from .fingerprints import short_hash, stamp_of

# Returns what the function gave for this stamp in an earlier run, or else calls it.
Remember = Callable[[str, Callable[[], Any]], Any]

# Keys of slices that belong to no series that could go on in another folder.
_NO_UID = "no UID"
_DAMAGED = "damaged"
_NOT_CT = "not CT"


@dataclass
class Home:
    """The folders that one scan's slices lie in, and the keys of its series."""

    folders: set[Path] = field(default_factory=set)
    series: set[str] = field(default_factory=set)
    foreign_series: frozenset[str] = frozenset()


def files_in(folder: Path) -> list[Path]:
    """Returns a folder's own files, and its broken links, which may be lost slices."""
    with os.scandir(folder) as entries:
        # An entry raises on a link that leads to itself, and a Path does not.
        names = [
            entry.name
            for entry in entries
            if (not Path(entry).is_dir() if entry.is_symlink() else entry.is_file())
        ]
    return [folder / name for name in sorted(names)]


def series_keys_of(file: Path) -> set[str]:
    return set(_keys_of_slices(file))


def count_slices(files: Sequence[Path], remember: Remember) -> dict[str, int]:
    """Returns how many slices these files hold of each series, by a key that names nobody."""
    files = [file for file in files if not is_image_file(file)]
    if not files:
        return {}
    return remember(
        stamp_of(files), lambda: Counter(key for file in files for key in _keys_of_slices(file))
    )


def find_homes(
    counts: Mapping[Path, Mapping[str, int]], part_passes: bool, remember: Remember
) -> dict[Path, Home]:
    """Returns a scan for each folder that is a home, given `count_slices` of every folder.

    With `part_passes`, passes that lie in separate folders are separate scans. They may be two
    patients whose headers are the same.
    """
    holders = defaultdict(list)
    for folder, keys in counts.items():
        for key in keys.keys() - {_NO_UID, _DAMAGED, _NOT_CT}:
            holders[key].append(folder)
    homes: dict[Path, Home] = defaultdict(Home)
    placed = defaultdict(set)  # For each folder, the keys of its series that have a home.
    for key, folders in holders.items():
        for group in _groups(key, folders, part_passes, remember):
            if sum(counts[folder][key] for folder in group) < FEWEST_SLICES:
                continue
            first = next((each for each in group if counts[each][key] >= FEWEST_SLICES), group[0])
            homes[first].folders.update(group)
            homes[first].series.add(key)
            for folder in group:
                placed[folder].add(key)
    for folder, keys in counts.items():
        # The reader gets these slices too, so that it takes them or says what is wrong.
        loose = sum(count for key, count in keys.items() if key not in {_NOT_CT, *placed[folder]})
        is_unplaced = not placed[folder] and (loose >= FEWEST_SLICES or _DAMAGED in keys)
        if is_unplaced or keys.get(_NO_UID, 0) >= FEWEST_SLICES:
            homes[folder].folders.add(folder)
    for home in homes.values():
        present = {key for folder in home.folders for key in placed[folder]}
        home.foreign_series = frozenset(present - home.series)
    return dict(homes)


def _keys_of_slices(file: Path) -> list[str]:
    try:
        return [_key_of(each) for each in read_slices(file)] if file.is_file() else []
    except Exception:  # No file may stop the search. Reading its scan will name the cause.
        return [_DAMAGED]


def _key_of(each: Slice) -> str:
    if not each.is_ct:
        return _NOT_CT
    if each.damaged:
        return _DAMAGED
    return short_hash(each.series) if each.series_uid else _NO_UID


def _groups(
    key: str, folders: Sequence[Path], part_passes: bool, remember: Remember
) -> list[list[Path]]:
    """Splits the folders that hold one series key into those that hold one scan."""
    if len(folders) == 1:
        return [list(folders)]
    stamp = short_hash(key, part_passes, *(stamp_of(files_in(folder)) for folder in folders))
    groups = remember(stamp, lambda: _joined(len(folders), _stacks(key, folders, part_passes)))
    return [[folders[number] for number in group] for group in groups]


def _stacks(key: str, folders: Sequence[Path], part_passes: bool) -> list[set[int]]:
    """Returns, for each stack that the reader makes of a series, the numbers of its folders."""
    numbers = {folder: number for number, folder in enumerate(folders)}
    files = [file for folder in folders for file in files_in(folder) if key in series_keys_of(file)]
    try:
        stacks = list(ct_series(files).values())
        if part_passes:
            stacks = [phase for stack in stacks for phase in phases_of(stack)]
    except ScanError:
        return [set(numbers.values())]  # The reader will say why when it gets them all.
    return [{numbers[each.path.parent] for each in stack} for stack in stacks]


def _joined(count: int, stacks: Iterable[set[int]]) -> list[list[int]]:
    """Groups the numbers below `count`, so that each stack lies within one group."""
    groups = [{number} for number in range(count)]
    for stack in stacks:
        touched = [group for group in groups if group & stack]
        groups = [group for group in groups if not group & stack] + [stack.union(*touched)]
    return sorted(map(sorted, groups))
