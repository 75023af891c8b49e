"""What `label` does to each scan. It imports nothing heavy until it runs."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, ClassVar

from .cohort.work import Outcome
from .formats import CENTRE_ENDINGS

if TYPE_CHECKING:
    from .labeller import Labeller
    from .reading import Scan


@dataclass(frozen=True)
class LabelWork:
    model: Path | None
    device: str
    threshold: float

    endings: ClassVar[tuple[str, ...]] = CENTRE_ENDINGS
    stem: ClassVar[str] = "centres"

    def load(self) -> str:
        return self._labeller().load()

    def process(self, scan: Scan, outputs: Sequence[Path], with_preview: bool) -> Outcome:
        from .outputs import write_labelling

        volume, preview = scan.volume.reoriented(), None
        labelling = self._labeller().label(volume, self.threshold)
        if with_preview:
            from .preview import draw_preview

            preview = draw_preview(volume, labelling)
        for path in outputs:
            write_labelling(path, labelling, scan, overwrite=True)
        levels = [vertebra.level for vertebra in labelling.vertebrae]
        figures: dict[str, str | float] = {
            "vertebrae": len(levels),
            "first": "".join(levels[:1]),
            "last": "".join(levels[-1:]),
            "doubtful": " ".join(v.level for v in labelling.vertebrae if not v.sure),
        }
        # The mean, so that a count in doubt comes before one vertebra cut by the scan's end.
        doubt = 1 - sum(v.confidence for v in labelling.vertebrae) / max(len(levels), 1)
        return Outcome(labelling.summary(), doubt, labelling.model, figures, preview)

    def _labeller(self) -> Labeller:
        from .labeller import load_labeller
        from .model_files import kept_loaded

        return kept_loaded(load_labeller, self.model, self.device)
