"""A progress bar for the terminal. Training cannot count on tqdm being installed."""

import sys
import time
from datetime import timedelta

_BAR_WIDTH = 24


class ProgressBar:
    """Redraws one line on a terminal. In a log it prints a line for each twentieth."""

    def __init__(self, title: str, total: int, done: int = 0, shown: bool = True):
        self._title, self._total, self._first, self._done = title, total, done, done
        self._started, self._shown = time.monotonic(), shown

    def advance(self, note: str = "") -> None:
        self._done += 1
        if not self._shown:
            return
        each = (time.monotonic() - self._started) / (self._done - self._first)
        left = timedelta(seconds=round(each * (self._total - self._done)))
        bar = ("#" * (_BAR_WIDTH * self._done // self._total)).ljust(_BAR_WIDTH)
        line = f"{self._title} [{bar}] {self._done}/{self._total}, {left} left {note}".rstrip()
        if sys.stderr.isatty():
            print(f"\r{line}\x1b[K", end="\n" * (self._done == self._total), file=sys.stderr)
        elif self._done % max(self._total // 20, 1) == 0 or self._done == self._total:
            print(line, file=sys.stderr, flush=True)

    def say(self, message: str) -> None:
        if self._shown:
            print("\r\x1b[K" * sys.stderr.isatty() + message, file=sys.stderr, flush=True)
