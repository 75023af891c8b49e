"""Two ways to tell whether files have changed: a quick stamp, and a digest of their bytes."""

import hashlib
import re
from collections.abc import Iterable
from pathlib import Path

_HEADER_BYTES = 2**20  # Enough for a header that lists a data file for each slice.
_DATA_FIELD = re.compile(r"^(?:ElementDataFile\s*=|data ?file:)(.*)$", re.IGNORECASE | re.MULTILINE)


def short_hash(*values: object) -> str:
    """Returns 128 bits, in hexadecimal, that stand for these values without showing them."""
    return hashlib.sha256(ascii(values).encode()).hexdigest()[:32]


def stamp_of(files: Iterable[Path]) -> str:
    """Returns a hash of what the file system says of these files. It reads none of them.

    Equal stamps mean equal bytes. Unequal ones mean nothing, as a copy gets a new stamp.
    """
    return short_hash(*map(_state_of, files))


def digest_of(file: Path) -> str:
    with file.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()


def data_files_of(image: Path) -> list[Path]:
    """Returns the files that hold a MetaImage's or NRRD's voxels, if its header names any."""
    if image.suffix.lower() not in (".mhd", ".nhdr") or not image.is_file():
        return []
    with image.open(encoding="utf-8", errors="replace") as stream:
        header = stream.read(_HEADER_BYTES)
    if not (field := _DATA_FIELD.search(header)):
        return []
    value = field[1].strip()
    if re.fullmatch(r"LIST(\s+\w+)?", value):
        files = [image.parent / line.strip() for line in header[field.end() :].splitlines()]
    elif numbered := re.match(r"(.*)%\d*d(\S*)\s", value):  # As in "slice%03d.raw 1 40 1".
        pattern = image.parent / f"{numbered[1]}*{numbered[2]}"
        files = sorted(pattern.parent.glob(pattern.name))
    else:
        files = [image.parent / value]
    return [file for file in files if file.is_file()]


def _state_of(file: Path) -> tuple[object, ...]:
    try:
        status = file.stat()
    except OSError:
        return (str(file),)
    # Copying tools keep the modification time, but can set neither of the last two.
    return str(file), status.st_size, status.st_mtime_ns, status.st_ctime_ns, status.st_ino
