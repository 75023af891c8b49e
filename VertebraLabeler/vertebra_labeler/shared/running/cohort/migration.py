"""Bringing a result in format 1 up to date. It kept its scan's path and size, but no digest."""

import io
import json
from dataclasses import replace
from pathlib import Path, PureWindowsPath

from PIL import Image, ImageChops, ImageStat

from .job import Job
from .records import PREVIEW_FILE, PREVIEW_QUALITY, RECORD_FILE, Record, write_record

_THUMBNAIL_SIZE = (96, 96)
_FIRST_VIEW_SHARE, _CAPTION_PIXELS = 0.4, 80
# In grey levels. A moved point stays well below this, and other anatomy far above.
_MOST_MEAN_DIFFERENCE = 1.5


def old_path_of(folder: Path) -> str:
    """Returns the whole path that the scan had when this result was made."""
    return json.loads((folder / RECORD_FILE).read_bytes())["scan"]


def possible_names(old_path: str) -> list[str]:
    """Returns each name that the scan at `old_path` may have after its input folder has moved."""
    parts = PureWindowsPath(old_path).parts  # Takes both kinds of slash.
    return ["/".join(parts[start:]) for start in range(1, len(parts))]


def migrate(job: Job, record: Record) -> Record | None:
    """Rewrites the record if the result is from the job's scan. Else it returns None.

    Files that are older than the result are taken on trust. Otherwise the scan is processed once
    more, and must give the same preview. No result is written.
    """
    reading = job.read()
    if not (record.place == job.item.place and _is_untouched(job, reading.scan.files)):
        preview = job.request.work.process(reading.scan, [], with_preview=True).preview
        assert preview
        if not _looks_like(preview, job.folder / PREVIEW_FILE):
            return None
    record = replace(
        record,
        scan=job.item.name,
        series=reading.scan.series,
        place=job.item.place,
        content=reading.content,
        stamp=reading.stamp,
    )
    write_record(job.folder, record)
    return record


def _is_untouched(job: Job, slice_files: list[Path]) -> bool:
    """Whether the scan has its old size, and has been neither written nor renamed since."""
    item, record_file = job.item, job.folder / RECORD_FILE
    size = sum(file.stat().st_size for file in slice_files or [item.path])
    # A renamed folder leaves the dates of its files as they were, but not those of its parent.
    folders = item.path.parents[: item.name.count("/") + 1]
    paths = [*(slice_files or item.files()), item.path, *folders]
    changed = max(max(path.stat().st_mtime_ns, path.stat().st_ctime_ns) for path in paths)
    old_size = json.loads(record_file.read_bytes())["origin"]["bytes"]
    return size == old_size and changed <= record_file.stat().st_mtime_ns


def _looks_like(preview: Image.Image, stored: Path) -> bool:
    encoded = io.BytesIO()
    preview.save(encoded, "JPEG", quality=PREVIEW_QUALITY)
    with Image.open(encoded) as new, Image.open(stored) as old:
        # Only the first view is compared, as names and captions change between versions.
        width, height = min(new.width, old.width), min(new.height, old.height)
        view = 0, 0, width * _FIRST_VIEW_SHARE, max(height - _CAPTION_PIXELS, 1)
        thumbnails = [each.convert("L").resize(_THUMBNAIL_SIZE, box=view) for each in (new, old)]
    return ImageStat.Stat(ImageChops.difference(*thumbnails)).mean[0] <= _MOST_MEAN_DIFFERENCE
