"""What a command does to each scan."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import Field, dataclass, fields
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, Protocol

if TYPE_CHECKING:
    from PIL.Image import Image

    from vertebra_labeler.reading import Scan

TOO_LITTLE_MEMORY = "there is too little memory for this scan: close other programs, or crop it"


@dataclass(frozen=True)
class Outcome:
    """What a command found in one scan."""

    summary: str  # Sentences for the user, on one line.
    doubt: float  # From 0 to 1. It only puts scans in order.
    model: str  # Its digest.
    figures: dict[str, str | float]  # Its columns in a cohort's summary.
    preview: Image | None


class Work(Protocol):
    """A frozen dataclass of a command's options, so that it can go to another machine."""

    __dataclass_fields__: ClassVar[dict[str, Field[Any]]]
    endings: ClassVar[tuple[str, ...]]  # The formats that it writes, the default first.
    stem: ClassVar[str]  # The name of its files in a cohort, without their endings.

    def load(self) -> str:
        """Loads the model, once in a process, and returns its digest."""

    def process(
        self, scan: Scan, outputs: Sequence[Path], with_preview: bool, overwrite: bool = False
    ) -> Outcome:
        """Computes the scan's result, and writes it to each of `outputs`.

        In a cohort, several files with an output's ending may stand beside it in its place.
        """


def options_of(work: Work) -> dict[str, str]:
    """Returns the options that a result depends on, as text. Its model is known by a digest."""
    names = (each.name for each in fields(work) if each.compare)
    return {name: str(getattr(work, name)) for name in names if name not in ("model", "device")}


def has_options(work: Work, stored: Mapping[str, str]) -> bool:
    """Whether these are the work's options. One that is newer than them had its default."""
    defaults = {each.name: str(each.default) for each in fields(work)}
    return all(
        stored.get(name, defaults[name]) == value for name, value in options_of(work).items()
    )


def sentences(*parts: str) -> str:
    """Joins the parts that are not empty, and says each once."""
    return " ".join(dict.fromkeys(filter(None, parts)))
