"""Which of a cohort's scans are done already, and which folder belongs to each."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from .cache import CohortCache
from .items import Item, told_apart
from .job import Job, Planned, Request
from .migration import migrate, old_path_of, possible_names
from .records import Record, holds_result, place_of, read_record

_NAME_LENGTH = 60  # Leaves room under the 260 characters that Windows allows a path.


def stored_records(output: Path, cache: CohortCache) -> list[Record]:
    """Returns a record for each folder that a cohort has made in `output`."""
    folders = (path for path in sorted(output.iterdir()) if place_of(path) and path.is_dir())
    return [cache.as_last_seen(read_record(folder)) for folder in folders]


def plan(request: Request, items: Sequence[Item], cache: CohortCache) -> list[Planned]:
    """Returns each item's job, with its record if an earlier result leaves nothing to run."""
    planner = _Planner(request, items, cache)
    planner.match_by_place()
    if planner.match_moved():
        planner.match_by_name()
    return planner.jobs()


class _Planner:
    """Gives each earlier result to one item at most."""

    def __init__(self, request: Request, items: Sequence[Item], cache: CohortCache):
        self._request = request
        self._items = items
        self._cache = cache
        self._unmatched = {each.folder: each for each in stored_records(request.output, cache)}
        self._matches: dict[Item, Record] = {}
        self._contents: dict[str, str] = {}  # By place, so that no scan is read twice.

    def match_by_place(self) -> None:
        """A result belongs to whatever lies where its scan lay, even if that is another scan."""
        by_place = self._unmatched_by(lambda record: [record.place])
        for item in self._items:
            self._match_first(item, by_place[item.place])

    def match_moved(self) -> bool:
        """Finds scans by their content. Returns whether the input folder as a whole has moved."""
        if not self._unmatched:
            return False
        items = self._new_items()
        in_format_1 = self._unmatched_by(self._names_in_format_1)
        for item in items:
            # A scan that cannot be read is matched with nothing, and its job will say why.
            with suppress(Exception):
                self._contents[item.place] = item.content()
                self._match_format_1(item, in_format_1[item.name])
        by_content = self._unmatched_by(lambda record: [record.content])
        readable = (item for item in items if item.place in self._contents)
        copies = {item: by_content[self._contents[item.place]] for item in readable}
        # Copies of one scan keep their own results, so equal names are paired first.
        for item, records in copies.items():
            self._match_first(item, (each for each in records if _is_named_for(each, item)))
        for item, records in copies.items():
            self._match_first(item, (each for each in records if not _lies_near(each, item)))
        found = (item for item in items if item in self._matches)
        return any(_is_named_for(self._matches[item], item) for item in found)

    def match_by_name(self) -> None:
        """In an input folder that has moved, a new scan under an old name has replaced the old."""
        by_name = self._unmatched_by(lambda record: [record.scan])
        for item in self._new_items():
            self._match_first(item, (r for r in by_name[item.name] if _is_named_for(r, item)))

    def jobs(self) -> list[Planned]:
        used_folders = {*self._unmatched, *(record.folder for record in self._matches.values())}
        planned = []
        for item, name in self._names().items():
            named = replace(item, name=name)
            if item in self._matches:
                planned.append(self._against_earlier(named, self._matches[item]))
            else:
                planned.append((self._job(named, _free_folder(named, used_folders)), None))
        return planned

    def _names(self) -> dict[Item, str]:
        """Returns each item's name in a table that also has the rows of runs on other inputs."""
        names = {item: item.name for item in self._items}
        for item, record in self._matches.items():
            # A run on a subfolder keeps the fuller name that a run on its parent gave.
            is_fuller = record.content and record.scan.endswith(f"/{item.name}")
            if is_fuller and item.path.as_posix().endswith(f"/{record.scan}"):
                names[item] = record.scan
        others = self._unmatched_by(lambda record: [record.scan])
        clashing = [
            (item.path, name)
            for item, name in names.items()
            if any(_has_series_of(record, item) for record in others.get(name, ()))
        ]
        longer = told_apart(clashing, others)
        return {item: longer.get(item.path, name) for item, name in names.items()}

    def _names_in_format_1(self, record: Record) -> list[str]:
        if record.content or record.status != "done":
            return []
        return possible_names(old_path_of(self._request.output / record.folder))

    def _match_format_1(self, item: Item, candidates: Iterable[Record]) -> None:
        for record in (each for each in candidates if each.folder in self._unmatched):
            job = self._job(item, record.folder)
            if self._request.difference_from(record):
                # Its preview cannot be drawn again, so only its scan's absence shows a move.
                found = None if Path(old_path_of(job.folder)).exists() else record
            else:
                found = migrate(job, record)
            if found:
                self._match_first(item, [found])
                return

    def _against_earlier(self, item: Item, earlier: Record) -> Planned:
        job = self._job(item, earlier.folder)
        is_unreadable = earlier.status != "done" and holds_result(job.folder)
        if self._request.overwrite or not (job.results() or is_unreadable):
            self._cache.forget_move(earlier)
            return job.replacing_what_is_there(), None

        if earlier.content:
            return job, job.judge(earlier, lambda: self._has_content_of(earlier, item))
        record = job.judge(earlier, lambda: migrate(job, earlier) is not None)
        return job, read_record(job.folder) if record.status == "done" else record

    def _has_content_of(self, earlier: Record, item: Item) -> bool:
        """Whether the item is that result's scan. If so, the next run need not read it to know."""
        stamp = item.stamp()
        if stamp != earlier.stamp:
            content = self._contents.get(item.place) or item.content()
            if content != earlier.content:
                return False
        seen = replace(earlier, scan=item.name, place=item.place, stamp=stamp)
        if seen != earlier:
            self._cache.note_move(seen)
        return True

    def _new_items(self) -> list[Item]:
        return [item for item in self._items if item not in self._matches]

    def _unmatched_by(self, keys: Callable[[Record], Iterable[str]]) -> dict[str, list[Record]]:
        index = defaultdict(list)
        for record in self._unmatched.values():
            for key in keys(record):
                index[key].append(record)
        return index

    def _match_first(self, item: Item, candidates: Iterable[Record]) -> None:
        """Gives the item the first of these records that is free, unless it has one."""
        for record in candidates:
            if item in self._matches:
                return
            if self._unmatched.pop(record.folder, None):
                self._matches[item] = record

    def _job(self, item: Item, folder: str) -> Job:
        return Job(self._request, item, self._request.output / folder)


def _is_named_for(record: Record, item: Item) -> bool:
    return record.scan == item.name and _has_series_of(record, item)


def _has_series_of(record: Record, item: Item) -> bool:
    return not record.series or item.series in (None, record.series)


def _lies_near(record: Record, item: Item) -> bool:
    """Whether a result's own scan is still in a folder above the item, which is then a copy."""
    paths = (folder / record.scan for folder in item.path.parents)
    return any(Item(path, item.series).place == record.place and path.exists() for path in paths)


def _free_folder(item: Item, used: set[str]) -> str:
    """Returns a readable name for a result's folder, which ends in the scan's place."""
    stem = re.sub(r"\.(nii(\.gz)?|nrrd|nhdr|mha|mhd|dcm)$", "", item.name, flags=re.IGNORECASE)
    words = re.sub(r"[^\w-]+", "_", stem)[-_NAME_LENGTH:].strip("_-") or "scan"
    # A result whose scan has moved away keeps its folder, and so this place's plain name.
    while (name := f"{words}-{item.place}") in used:
        words += "_"
    return name
