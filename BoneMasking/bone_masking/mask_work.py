"""What `mask` does to each scan. It imports nothing heavy until it runs."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, ClassVar

from vertebra_labeler.cohort.work import Outcome
from vertebra_labeler.formats import MASK_ENDINGS

if TYPE_CHECKING:
    from vertebra_labeler.reading import Scan

    from .masker import Masker


@dataclass(frozen=True)
class MaskWork:
    model: Path | None
    device: str
    vertebrae: bool
    stages: tuple[str, ...]
    centres: Path | None

    endings: ClassVar[tuple[str, ...]] = MASK_ENDINGS
    stem: ClassVar[str] = "bones"

    def load(self) -> str:
        return self._masker().load()

    def process(self, scan: Scan, outputs: Sequence[Path], with_preview: bool) -> Outcome:
        from vertebra_labeler.landmark_files import read_doubtful, read_landmarks

        from .mask_files import write_mask

        centres, doubtful, preview = None, set[str](), None
        if self.centres:
            centres, doubtful = (
                read_landmarks(self.centres, scan.volume),
                read_doubtful(self.centres),
            )
        mask = self._masker().mask(scan.volume, self.vertebrae, centres, doubtful, self.stages)
        if with_preview:
            from .preview import draw_preview

            preview = draw_preview(scan.volume, mask)
        for path in outputs:
            write_mask(path, mask, scan, overwrite=True)
        figures: dict[str, str | float] = {"millilitres": round(mask.millilitres, 1)}
        if self.vertebrae:
            figures |= {"vertebrae": len(mask.segments) - 1, "doubtful": " ".join(mask.doubtful)}
        return Outcome(mask.summary(), mask.doubt, mask.model, figures, preview)

    def _masker(self) -> Masker:
        from vertebra_labeler.model_files import kept_loaded

        from .masker import Masker

        return kept_loaded(Masker, self.model, self.device)
