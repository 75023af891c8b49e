"""Searching a folder for a scan's files."""

import os
from collections.abc import Sequence
from pathlib import Path

from vertebra_labeler.shared.base.files import ending_of

from .image_files import is_image_file

_ARCHIVE_ENDINGS = (".zip", ".7z", ".rar", ".tar", ".tar.gz", ".tgz", ".tar.bz2", ".tar.xz")
_ANALYZE_ENDINGS = (".hdr", ".img", ".hdr.gz", ".img.gz")


def search(folder: Path) -> list[Path]:
    """All that may hold slices in a folder and its subfolders, linked ones included.

    Beside files, it lists broken links and folders that cannot be opened, to be reported.
    """
    found: list[Path] = []
    # A link to the folder itself, or to one above it, would lead round in a circle.
    visited = set(folder.resolve().parents)
    for name, subfolders, files in os.walk(
        folder, onerror=lambda error: found.append(Path(error.filename)), followlinks=True
    ):
        real = Path(name).resolve()
        if real in visited:
            subfolders.clear()
            continue
        visited.add(real)
        subfolders.sort()
        found.extend(Path(name, file) for file in files)
    return sorted(found)


def files_under(folder: Path) -> list[Path]:
    """The files of a folder and its subfolders, linked ones included."""
    return [path for path in search(folder) if path.is_file()]


def why_no_scan(paths: Sequence[Path]) -> str:
    """The cause and the way out, for paths among which there is no DICOM image."""
    for path in paths:
        if not path.is_file():
            return f"{path.name} is a broken link, or cannot be opened: restore it"
        if is_image_file(path):
            return (
                f"it holds {path.name} and no DICOM images: give that file, or give a folder as "
                "the output to run on every scan"
            )
        if ending := ending_of(path, _ARCHIVE_ENDINGS):
            return f"{path.name} is a {ending[1:]} archive: unpack it, and give the folder"
        if ending_of(path, _ANALYZE_ENDINGS):
            return (
                f"{path.name} is half of an Analyze or NIfTI .hdr/.img pair, which is not read: "
                "convert the scan to .nii.gz"
            )
    return "it is neither DICOM images nor a NIfTI, NRRD or MetaImage file"
