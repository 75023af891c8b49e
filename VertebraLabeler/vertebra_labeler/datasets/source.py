"""A case of any dataset, with the paths of its files."""

from dataclasses import dataclass
from pathlib import Path

from vertebra_labeler.shared.base.corpus import Case


@dataclass(frozen=True)
class Source:
    case: Case
    scan: Path | None  # None for a label map without a CT.
    labels: tuple[Path, ...]  # A file of centres, a mask, or a mask for each level.

    @property
    def subject(self) -> str:
        return self.case.subject

    def files(self) -> list[Path]:
        return [path for path in (self.scan, *self.labels) if path]
