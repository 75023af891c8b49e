"""Keeping the terminal readable."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stderr
from pathlib import Path


@contextmanager
def native_messages_hidden() -> Iterator[None]:
    """ITK's readers print to the terminal, which would bury the lines that matter."""
    terminal = os.dup(2)
    with Path(os.devnull).open("w") as nowhere:
        os.dup2(nowhere.fileno(), 2)
    with os.fdopen(terminal, "w", buffering=1, errors="replace") as own, redirect_stderr(own):
        try:
            yield
        finally:
            os.dup2(terminal, 2)
