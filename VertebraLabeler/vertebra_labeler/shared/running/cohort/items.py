"""One scan among many: where it is, what it is called, and what it holds."""

import hashlib
import os
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from vertebra_labeler.reading import Scan, open_scan
from vertebra_labeler.reading.dicom.series import choose
from vertebra_labeler.reading.dicom.slices import Slice
from vertebra_labeler.reading.folders import search
from vertebra_labeler.reading.image_files import is_image_file

from .dicom_folders import files_in, series_keys_of
from .fingerprints import data_files_of, digest_of, short_hash, stamp_of

PLACE_LENGTH = 10


@dataclass(frozen=True)
class Item:
    """An image file, or the DICOM files that the reader is to find one scan in."""

    path: Path
    series: str | None = None
    folders: tuple[Path, ...] = ()  # If given, those that hold its slices, without subfolders.
    foreign_series: frozenset[str] = frozenset()  # Keys of other scans' series in those folders.
    name: str = ""  # Its path from the input folder down, which is all that the output shows.
    centres: Path | None = None  # The file that its row of a list names.

    @property
    def place(self) -> str:
        """A hash of its whole path and series. Results' folders have always ended in it."""
        is_folder = os.path.isdir(self.path)  # noqa: PTH112 (Path.is_dir raises without access.)
        path = self.path.resolve() if is_folder else located(self.path)
        return hashlib.sha256(os.fsencode(f"{path} {self.series}")).hexdigest()[:PLACE_LENGTH]

    def files(self) -> list[Path]:
        """Returns every file that the scan may be read from."""
        if self.folders:
            return [path for folder in self.folders for path in files_in(folder)]
        if self.path.is_dir():
            return search(self.path)
        if self.path.name.upper() == "DICOMDIR":
            return search(self.path.parent)
        return [self.path, *data_files_of(self.path)]

    def open(self) -> Scan:
        return open_scan(self.path, self.series, self._own_files())

    def stamp(self) -> str:
        """Returns a hash that changes whenever the content may have. It reads no voxels."""
        return short_hash(stamp_of(self.files()), self.series, sorted(self.foreign_series))

    def content(self, slices: Sequence[Slice] = ()) -> str:
        """Returns a digest of the bytes that the scan is read from, wherever they lie.

        Of DICOM files only the chosen slices count, so a report or another series may come and go.
        An opened scan's `slices` save choosing them again.
        """
        if is_image_file(self.path) and not self.path.is_dir():
            return short_hash(*map(digest_of, self.files()))
        slices = slices or choose(self._own_files(), self.series).slices
        digests = {path: digest_of(path) for path in {each.path for each in slices}}
        return short_hash(*sorted((digests[each.path], each.frame or 0) for each in slices))

    def _own_files(self) -> list[Path]:
        if not self.foreign_series:
            return self.files()
        return [path for path in self.files() if not series_keys_of(path) & self.foreign_series]


def located(path: Path) -> Path:
    """Returns an absolute path without links or "..", except that a link keeps its own name."""
    return path.resolve() if path.name in ("", "..") else path.parent.resolve() / path.name


def told_apart(names: Iterable[tuple[Path, str]], taken: Collection[str] = ()) -> dict[Path, str]:
    """Returns the paths' names, with parent folders put in front of those that are not unique."""
    unique = dict(names)
    while True:
        counts = Counter([*unique.values(), *taken])
        longer = {
            path: "/".join(path.parts[1:][-name.count("/") - 2 :])
            for path, name in unique.items()
            if counts[name] > 1
        }
        if longer.items() <= unique.items():
            return unique
        unique |= longer
