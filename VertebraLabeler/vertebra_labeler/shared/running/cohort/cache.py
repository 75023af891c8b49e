"""What earlier runs learned about a cohort's inputs, so that resuming reads no scan again."""

import json
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from vertebra_labeler.shared.base.files import write_text
from vertebra_labeler.version import __version__

from .records import Record

CACHE_FILE = "spine-and-bone-cache.json"
_FORMAT_VERSION = 1


class CohortCache:
    """A file in the output folder, with hashes and no header's text. Losing it costs only time."""

    def __init__(self, output: Path):
        self._path = output / CACHE_FILE
        self._earlier_searches: dict[str, Any] = {}
        self._searches: dict[str, Any] = {}
        self._moves: dict[str, dict[str, str]] = {}
        self.gathered = ""  # The digest of the gathered table, as it was written.
        with suppress(OSError, ValueError, KeyError, TypeError):
            stored = json.loads(self._path.read_bytes())
            if stored["format"] == _FORMAT_VERSION:
                self._moves = stored["moves"]
                self.gathered = stored.get("gathered", "")
                if stored["version"] == __version__:  # Another reader may tell series apart anew.
                    self._earlier_searches = stored["searches"]

    def remember(self, stamp: str, compute: Callable[[], Any]) -> Any:
        """Returns what `compute` gave in the last run, if the files still have this stamp."""
        known = stamp in self._earlier_searches
        self._searches[stamp] = self._earlier_searches[stamp] if known else compute()
        return self._searches[stamp]

    def note_move(self, record: Record) -> None:
        """Keeps where a result's scan is now. The result's own folder is never touched for that."""
        self._moves[_key(record)] = {
            "scan": record.scan,
            "place": record.place,
            "stamp": record.stamp,
        }

    def as_last_seen(self, record: Record) -> Record:
        if move := self._moves.get(_key(record)):
            return replace(record, scan=move["scan"], place=move["place"], stamp=move["stamp"])
        return record

    def forget_move(self, record: Record) -> None:
        self._moves.pop(_key(record), None)

    def save(self) -> None:
        stored = {
            "format": _FORMAT_VERSION,
            "version": __version__,
            "searches": self._searches,
            "moves": self._moves,
            "gathered": self.gathered,
        }
        write_text(self._path, json.dumps(stored))


def _key(record: Record) -> str:
    return f"{record.folder} {record.content}"
