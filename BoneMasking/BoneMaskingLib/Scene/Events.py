"""Changing a VTK object without its observers hearing of it."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

_FIRST = 100.0  # A priority above that of any of Slicer's observers.


@contextmanager
def unheard(subject: Any, event: int) -> Iterator[None]:
    """Stops an event short of all other observers. Slicer's own switches for this are private."""

    def abort(*_event: object) -> None:
        subject.GetCommand(tag).AbortFlagOn()

    tag: int = subject.AddObserver(event, abort, _FIRST)
    try:
        yield
    finally:
        subject.RemoveObserver(tag)
