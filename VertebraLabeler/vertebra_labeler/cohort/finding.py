"""The scans that some files, folders and lists name."""

import hashlib
import os
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from ..dicom.series import FEWEST_SLICES
from ..dicom.slices import is_ct_image, read_slices
from ..errors import ScanError, UserError
from ..image_files import is_image_file
from ..reading import Scan, files_under, open_scan
from ..tables import read_table

_NAME_LENGTH = 60


@dataclass(frozen=True)
class Item:
    path: Path
    series: str | None = None
    more_folders: tuple[Path, ...] = ()  # Where the same series goes on.

    @property
    def name(self) -> str:
        """Readable, the same in every run, and never another scan's."""
        path = self.path.resolve()
        stem = re.sub(r"\.(nii(\.gz)?|nrrd|nhdr|mha|mhd|dcm)$", "", path.name, flags=re.IGNORECASE)
        words = re.sub(r"[^\w-]+", "_", f"{path.parent.name}_{stem}")[-_NAME_LENGTH:].strip("_-")
        return f"{words}-{hashlib.sha256(os.fsencode(f'{path} {self.series}')).hexdigest()[:10]}"

    def open(self) -> Scan:
        return open_scan(self.path, self.series, self.more_folders)

    def size(self) -> int:
        """In bytes. It shows a replaced scan, and unlike a date it survives a copy."""
        files = files_under(self.path, *self.more_folders) if self.path.is_dir() else [self.path]
        return sum(path.stat().st_size for path in files if path.exists())


def find_items(sources: Iterable[Path], series: str | None, excluded: Path) -> list[Item]:
    items = []
    for source in sources:
        if source.is_dir():
            # A folder without scans stays on the list, to fail with its reason.
            items += scans_in(source, excluded, series) or [Item(source, series)]
        elif source.suffix.lower() == ".csv":
            rows = [row for row in read_table(source, ("scan",)) if row["scan"]]
            items += [
                Item(source.parent / row["scan"], row.get("series") or series) for row in rows
            ]
        else:
            items.append(Item(source, series))
    if not items:
        raise UserError("the list names no scan")
    return list({item.name: item for item in items}.values())


def scans_in(folder: Path, excluded: Path, series: str | None = None) -> list[Item]:
    """Image files, and folders of CT slices. Folders that share a series are one scan."""
    items, dicom = [], dict[object, list[Path]]()
    for parent, paths in _walk(folder, excluded):
        images = [p for p in paths if is_image_file(p) and not p.name.lower().endswith(".seg.nrrd")]
        items += [Item(path) for path in images]
        if key := _series_in(parent, [path for path in paths if not is_image_file(path)]):
            dicom.setdefault(key, []).append(parent)
    items += [Item(first, series, tuple(others)) for first, *others in dicom.values()]
    return sorted(items, key=lambda item: item.path)


def _walk(folder: Path, excluded: Path) -> Iterator[tuple[Path, list[Path]]]:
    for name, folders, files in os.walk(folder):
        parent = Path(name)
        folders[:] = sorted(
            f for f in folders if f[0] != "." and (parent / f).resolve() != excluded.resolve()
        )
        yield parent, [parent / file for file in sorted(files) if file[0] != "."]


def _series_in(folder: Path, paths: list[Path]) -> object:
    """None for a folder of scouts, reports or other files. A damaged one stands for itself."""
    with suppress(ScanError, OSError):
        slices = []
        for path in filter(is_ct_image, paths):
            slices += [each for each in read_slices(path) if not each.is_scout]
            if len(slices) >= FEWEST_SLICES:
                return slices[0].series_uid or folder
        return None
    return folder
