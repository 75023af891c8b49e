"""The scans that some files, folders and lists name, and what is passed over on the way."""

import os
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from vertebra_labeler.errors import UserError
from vertebra_labeler.reading.image_files import is_image_file
from vertebra_labeler.shared.base.tables import read_table

from .dicom_folders import Remember, count_slices, files_in, find_homes
from .fingerprints import data_files_of
from .items import Item, located, told_apart
from .job import UNFINISHED
from .records import holds_result

_ARCHIVE = "it is an archive: unpack it"
_OTHER_FORMAT = "its format is not read: convert it to NIfTI, NRRD, MetaImage or DICOM"
_NO_SCAN = "it holds no image file and no CT series"
# Files that may be scans, but are not read. Each gets a row, unlike the notes that lie about.
_UNREAD_ENDINGS = {
    ".seg.nrrd": "it is a segmentation",
    **dict.fromkeys((".hdr", ".img", ".mnc", ".mgh", ".mgz", ".gipl", ".vtk"), _OTHER_FORMAT),
    **dict.fromkeys((".vti", ".tif", ".tiff", ".h5", ".mat", ".npy", ".npz"), _OTHER_FORMAT),
    **dict.fromkeys((".hdr.gz", ".img.gz", ".raw", ".zraw", ".isq", ".aim"), _OTHER_FORMAT),
    **dict.fromkeys((".zip", ".7z", ".rar", ".tar", ".tgz", ".gz", ".bz2", ".xz"), _ARCHIVE),
    **dict.fromkeys((".zst", ".iso", ".mrb"), _ARCHIVE),
}


@dataclass(frozen=True)
class Skipped:
    """A file or folder that is not taken as a scan."""

    path: Path
    reason: str
    name: str = ""  # As an item's.


def scans_in(
    folder: Path, excluded: Path, series: str | None = None
) -> tuple[list[Item], list[Skipped]]:
    """Returns the scans in a folder and its subfolders, except `excluded`, and what is left out."""
    search = _Search(excluded, series, lambda _, compute: compute())
    search.add(folder)
    return search.finish()


def find_items(
    sources: Sequence[Path], series: str | None, excluded: Path, remember: Remember
) -> tuple[list[Item], list[Skipped]]:
    """Returns the scans that these files, folders and lists name, and what is left out.

    Each is named from its input folder down. A file that is given by itself has its own name.
    """
    sources = list(dict.fromkeys(map(located, sources)))
    folders = [source for source in sources if source.is_dir()]
    items, skipped = _searched(folders, _Search(excluded, series, remember), series)
    tops = set(folders) if len(sources) == 1 else {folder.parent for folder in folders}
    items = [replace(item, name=_name_under(item.path, tops)) for item in items]
    skipped = [replace(each, name=_name_under(each.path, tops)) for each in skipped]
    for source in (source for source in sources if not source.is_dir()):
        if source.suffix.lower() == ".csv":
            items += _listed(source, series)
        else:
            items.append(Item(source, series, name=source.name))
    if not items:
        raise UserError("the list names no scan")

    once: dict[str, Item] = {}
    for item in items:
        first = once.setdefault(item.place, item)
        if item.centres and first.centres not in (None, item.centres):
            raise UserError(f"{item.name} is listed with two files of centres: keep one")
        once[item.place] = replace(first, centres=first.centres or item.centres)
    given = {item.path for item in items}
    skipped = [each for each in skipped if each.path not in given]
    found: list[Item | Skipped] = [*once.values(), *skipped]
    names = told_apart((each.path, each.name) for each in found)
    return (
        [replace(item, name=names[item.path]) for item in once.values()],
        [replace(each, name=names[each.path]) for each in skipped],
    )


def _searched(
    folders: Sequence[Path], search: "_Search", series: str | None
) -> tuple[list[Item], list[Skipped]]:
    """Searches the input folders. One without scans becomes an item, to fail with its reason."""
    for folder in folders:
        search.add(folder)
    items, skipped = search.finish()
    paths = [path for item in items for path in item.folders or [item.path]]
    used = {above.resolve() for above in {up for path in paths for up in (path, *path.parents)}}
    return items + [Item(each, series) for each in folders if each.resolve() not in used], skipped


def _listed(table: Path, series: str | None) -> Iterator[Item]:
    for row in read_table(table, ("scan",)):
        if row["scan"]:
            path = table.parent / row["scan"]
            inside = path.is_relative_to(table.parent) and ".." not in path.parts
            path = path if inside else located(path)
            name = _name_under(path, {table.parent})
            named = row.get("centres") or row.get("centers")
            centres = table.parent / named if named else None
            yield Item(path, row.get("series") or series, name=name, centres=centres)


def _name_under(path: Path, tops: set[Path]) -> str:
    """Returns the path from the nearest of `tops` that is above it, or else its own name."""
    top = next((parent for parent in path.parents if parent in tops), path.parent)
    return path.relative_to(top).as_posix()


class _Search:
    """Walks folders. Series may run on from one to the next, so the scans come at the end."""

    def __init__(self, excluded: Path, series: str | None, remember: Remember):
        self._excluded = excluded.resolve()
        self._series = series
        self._remember = remember
        self._seen: set[Path] = set()
        self._images: list[Item] = []
        self._skipped: list[Skipped] = []
        self._slice_counts: dict[Path, Mapping[str, int]] = {}
        self._unexplained: list[Path] = []  # Folders that get a row unless a scan is read there.

    def add(self, top: Path) -> None:
        for name, subfolders, _ in os.walk(top, onerror=self._unreadable, followlinks=True):
            folder = Path(name)
            names = sorted(subfolders)
            visible = [each for each in names if not each.startswith(".")]
            subfolders.clear()
            try:
                if self._enters(folder, top):
                    subfolders += visible
                    self._look_at(folder, is_leaf=not visible)
                    if folder in self._slice_counts:  # Its series may go on in a hidden folder.
                        subfolders[:] = [each for each in names if each != UNFINISHED]
            except OSError as error:
                self._unreadable(error)

    def finish(self) -> tuple[list[Item], list[Skipped]]:
        phase_is_chosen = ":" in (self._series or "")
        homes = find_homes(self._slice_counts, not phase_is_chosen, self._remember)
        items = self._images + [
            Item(folder, self._series, tuple(sorted(home.folders)), home.foreign_series)
            for folder, home in homes.items()
        ]
        read = {folder for item in items for folder in item.folders}
        read.update(file for item in self._images for file in data_files_of(item.path))
        skipped = self._skipped + [Skipped(folder, _NO_SCAN) for folder in self._unexplained]
        return (
            sorted(items, key=lambda item: item.path),
            sorted((each for each in skipped if each.path not in read), key=lambda each: each.path),
        )

    def _enters(self, folder: Path, top: Path) -> bool:
        real = folder.resolve()
        if folder != top and (real == self._excluded or holds_result(folder)):
            return False
        if real in top.resolve().parents:
            self._skipped.append(Skipped(folder, "it is a link to a folder above the input"))
            return False
        if real in self._seen:
            if folder != top:
                self._skipped.append(Skipped(folder, "it was searched under another name"))
            return False
        self._seen.add(real)
        return True

    def _look_at(self, folder: Path, is_leaf: bool) -> None:
        files = files_in(folder)
        visible = [file for file in files if not file.name.startswith(".")]
        others = 0
        for file in visible:
            if reason := _reason_to_skip(file):
                self._skipped.append(Skipped(file, reason))
            elif is_image_file(file):
                self._images.append(Item(file))
            else:
                others += 1
        if counts := count_slices(files, self._remember):
            self._slice_counts[folder] = counts
        if counts or (is_leaf and 0 < others == len(visible)):
            self._unexplained.append(folder)

    def _unreadable(self, error: OSError) -> None:
        self._skipped.append(Skipped(Path(error.filename), f"it cannot be read: {error.strerror}"))


def _reason_to_skip(file: Path) -> str:
    name = file.name.lower()
    if is_image_file(file) and not name.endswith(".seg.nrrd"):
        return ""
    if not file.exists():
        return "it is a link to something that is not there"
    return next((why for ending, why in _UNREAD_ENDINGS.items() if name.endswith(ending)), "")
