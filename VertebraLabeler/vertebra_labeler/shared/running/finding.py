"""The scans that some files, folders and lists name."""

import hashlib
import os
import re
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from vertebra_labeler.errors import ScanError, UserError
from vertebra_labeler.reading import Scan, files_under, open_scan
from vertebra_labeler.reading.dicom.series import FEWEST_SLICES
from vertebra_labeler.reading.dicom.slices import is_ct_image, read_slices
from vertebra_labeler.reading.image_files import is_image_file
from vertebra_labeler.shared.base.tables import read_table

_NAME_LENGTH = 60


@dataclass(frozen=True)
class Item:
    path: Path
    series: str | None = None
    folders: tuple[Path, ...] = ()  # If given, those that hold its slices, without subfolders.

    @property
    def name(self) -> str:
        """Readable, the same in every run, and never another scan's."""
        path = self.path.resolve()
        stem = re.sub(r"\.(nii(\.gz)?|nrrd|nhdr|mha|mhd|dcm)$", "", path.name, flags=re.IGNORECASE)
        words = re.sub(r"[^\w-]+", "_", f"{path.parent.name}_{stem}")[-_NAME_LENGTH:].strip("_-")
        return f"{words}-{hashlib.sha256(os.fsencode(f'{path} {self.series}')).hexdigest()[:10]}"

    def files(self) -> list[Path]:
        if self.folders:
            return [
                path
                for folder in self.folders
                for path in sorted(folder.iterdir())
                if path.is_file()
            ]
        return files_under(self.path) if self.path.is_dir() else []

    def open(self) -> Scan:
        return open_scan(self.path, self.series, self.files())

    def size(self) -> int:
        """In bytes. It shows a replaced scan, and unlike a date it survives a copy."""
        files = filter(is_ct_image, self.files()) if self.path.is_dir() else [self.path]
        return sum(path.stat().st_size for path in files if path.exists())


def find_items(
    sources: Iterable[Path], series: str | None, excluded: Path
) -> tuple[list[Item], list[Path]]:
    """Also gives the folders that have files but no scan."""
    items, skipped = [], []
    for source in sources:
        if source.is_dir():
            found, others = scans_in(source, excluded, series)
            # A folder without scans stays on the list, to fail with its reason.
            items += found or [Item(source, series)]
            skipped += others if found else []
        elif source.suffix.lower() == ".csv":
            rows = [row for row in read_table(source, ("scan",)) if row["scan"]]
            items += [
                Item(source.parent / row["scan"], row.get("series") or series) for row in rows
            ]
        else:
            items.append(Item(source, series))
    if not items:
        raise UserError("the list names no scan")
    return list({item.name: item for item in items}.values()), skipped


def scans_in(
    folder: Path, excluded: Path, series: str | None = None
) -> tuple[list[Item], list[Path]]:
    """Image files and folders of CT slices, then the other folders that have files.

    Folders that share a series are one scan.
    """
    items, skipped, dicom, seen = [], list[Path](), dict[object, list[Path]](), {excluded.resolve()}
    for name, folders, files in os.walk(
        folder, onerror=lambda e: skipped.append(Path(e.filename)), followlinks=True
    ):
        parent = Path(name)
        if parent != folder and parent.resolve() in seen:
            folders.clear()
            continue
        seen.add(parent.resolve())
        folders[:] = sorted(each for each in folders if each[0] != ".")
        paths = [parent / file for file in sorted(files) if file[0] != "."]
        images = [p for p in paths if is_image_file(p) and not p.name.lower().endswith(".seg.nrrd")]
        items += [Item(path) for path in images]
        if key := _series_in(parent, [path for path in paths if not is_image_file(path)]):
            dicom.setdefault(key, []).append(parent)
        elif paths and not images and not folders:
            skipped.append(parent)
    items += [Item(parts[0], series, tuple(parts)) for parts in dicom.values()]
    return sorted(items, key=lambda item: item.path), skipped


def _series_in(folder: Path, paths: list[Path]) -> object:
    """None for a folder of scouts, reports or other files. A damaged one stands for itself."""
    with suppress(ScanError, OSError):
        slices = []
        for path in paths:
            slices += [each for each in read_slices(path) if each.is_ct]
            if len(slices) >= FEWEST_SLICES:
                return slices[0].series if slices[0].series_uid else folder
        return None
    return folder
