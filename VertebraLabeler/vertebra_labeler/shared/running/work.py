"""What a command does to each scan."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, ClassVar, Protocol

if TYPE_CHECKING:
    from PIL.Image import Image

    from vertebra_labeler.reading import Scan


@dataclass(frozen=True)
class Outcome:
    summary: str
    doubt: float  # From 0 to 1. It only puts scans in order.
    model: str
    figures: dict[str, str | float]  # Its columns in a cohort's summary.
    preview: Image | None


class Work(Protocol):
    """A frozen dataclass of a command's options, so that it can go to another machine."""

    endings: ClassVar[tuple[str, ...]]
    stem: ClassVar[str]  # Of its files in a cohort.

    def load(self) -> str:
        """Loads the model, once in a process, and returns its digest."""

    def process(self, scan: Scan, outputs: Sequence[Path], with_preview: bool) -> Outcome: ...
