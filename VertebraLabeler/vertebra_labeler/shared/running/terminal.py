"""Keeping the terminal readable."""

import io
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stderr
from pathlib import Path

_STANDARD_ERROR = 2


def escape_unprintable_letters() -> None:
    """Makes `print` escape the letters that its encoding lacks, as standard error already does.

    On Windows, redirected output has the system's code page, which few paths in the world fit.
    """
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")


@contextmanager
def native_messages_hidden() -> Iterator[None]:
    """Drops what ITK's readers print to the terminal, and lets Python's own messages through."""
    terminal = os.dup(_STANDARD_ERROR)
    with Path(os.devnull).open("w") as nowhere:
        os.dup2(nowhere.fileno(), _STANDARD_ERROR)
    own = os.fdopen(
        terminal, "w", buffering=1, encoding=sys.stderr.encoding, errors="backslashreplace"
    )
    with own, redirect_stderr(own):
        try:
            yield
        finally:
            os.dup2(terminal, _STANDARD_ERROR)
