"""What became of a scan. A finished scan keeps this in its folder, as record.json."""

import json
import re
from dataclasses import asdict, dataclass, field
from pathlib import Path, PureWindowsPath
from typing import Any, Literal

from vertebra_labeler.shared.base.files import write_text

from .items import PLACE_LENGTH

FORMAT_VERSION = 2
RECORD_FILE = "record.json"
PREVIEW_FILE = "preview.jpg"
PREVIEW_QUALITY = 85


@dataclass(frozen=True)
class Record:
    """A row of the summary. Only a scan that is done has the fields from `folder` on."""

    scan: str  # Its path from the input folder down.
    status: Literal["done", "failed", "skipped"]
    message: str
    series: str = ""
    folder: str = ""
    doubt: float = 0
    figures: dict[str, str | float] = field(default_factory=dict)
    version: str = ""
    model: str = ""
    formats: list[str] = field(default_factory=list)
    command: str = ""  # The stem of its files.
    options: dict[str, str] = field(default_factory=dict)
    # These three are as `Item` gave them. Format 1 had no content and no stamp.
    place: str = ""
    content: str = ""
    stamp: str = ""
    centres: str = ""  # The digest of the file of centres that it was made from, if any.
    files: dict[str, str] = field(default_factory=dict)  # Each result's digest, as it was written.


def write_record(folder: Path, record: Record) -> None:
    stored = {"format": FORMAT_VERSION, **asdict(record)}
    write_text(folder / RECORD_FILE, json.dumps(stored, indent=2) + "\n")


def holds_result(folder: Path) -> bool:
    """Whether a cohort made this folder, so that the masks in it are not scans."""
    return bool(place_of(folder)) and (folder / RECORD_FILE).is_file()


def place_of(folder: Path) -> str:
    """Returns the place that a result's folder is named after, or "" for another folder."""
    found = re.search(rf"-([0-9a-f]{{{PLACE_LENGTH}}})$", folder.name)
    return found[1] if found else ""


def read_record(folder: Path) -> Record:
    """Returns a folder's record, or a failed one that says why it has none that can be used."""
    problem = f"has no readable {RECORD_FILE}"
    try:
        stored = json.loads((folder / RECORD_FILE).read_bytes())
        version = stored.pop("format")
        if version > FORMAT_VERSION:
            problem = "is from a newer version of SpineAndBone"
        elif stored["folder"] == folder.name:
            return _from_format_1(stored, folder) if version == 1 else Record(**stored)
    except (OSError, ValueError, KeyError, TypeError, AttributeError):
        pass
    return Record("", "failed", problem, folder=folder.name, place=place_of(folder))


def _from_format_1(stored: dict[str, Any], folder: Path) -> Record:
    """Keeps no more of the scan's whole path than the folder's name shows."""
    origin = stored.pop("origin")
    stored["scan"] = "/".join(PureWindowsPath(stored["scan"]).parts[1:][-2:])  # Takes both slashes.
    return Record(
        **stored, command=origin["command"], options=origin["options"], place=place_of(folder)
    )
