"""A progress bar for the terminal. Training cannot count on tqdm being installed."""

import sys
import time
from datetime import timedelta

_BAR_WIDTH = 24
_LINES_IN_A_LOG = 20
_CLEAR_TO_END = "\x1b[K"


class ProgressBar:
    """Redraws one line on a terminal. In a log it prints a line for each twentieth.

    `done` counts the steps of an earlier run, which tell nothing about this one's speed.
    """

    def __init__(self, title: str, total: int, done: int = 0, shown: bool = True):
        self._title = title
        self._total = total
        self._done_before = done
        self._done = done
        self._shown = shown
        self._started = time.monotonic()

    def advance(self, note: str = "") -> None:
        """Counts one more step, and shows `note` after the time that is left."""
        self._done += 1
        if not self._shown:
            return
        is_last = self._done == self._total
        if sys.stderr.isatty():
            end = "\n" if is_last else ""
            print(f"\r{self._line(note)}{_CLEAR_TO_END}", end=end, file=sys.stderr)
        elif is_last or self._done % max(self._total // _LINES_IN_A_LOG, 1) == 0:
            print(self._line(note), file=sys.stderr, flush=True)

    def say(self, message: str) -> None:
        """Prints a line that stays, in the bar's place."""
        if self._shown:
            erase = f"\r{_CLEAR_TO_END}" if sys.stderr.isatty() else ""
            print(erase + message, file=sys.stderr, flush=True)

    def _line(self, note: str) -> str:
        seconds_each = (time.monotonic() - self._started) / (self._done - self._done_before)
        left = timedelta(seconds=round(seconds_each * (self._total - self._done)))
        bar = ("#" * (_BAR_WIDTH * self._done // self._total)).ljust(_BAR_WIDTH)
        return f"{self._title} [{bar}] {self._done}/{self._total}, {left} left {note}".rstrip()
