"""What `label` does to each scan. It imports nothing heavy until it runs."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, ClassVar

from vertebra_labeler.shared.base.files import CENTRE_ENDINGS
from vertebra_labeler.shared.running.work import Outcome

if TYPE_CHECKING:
    from vertebra_labeler.labeller import Labeller
    from vertebra_labeler.reading import Scan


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
        from vertebra_labeler.outputs import write_labelling

        volume, preview = scan.volume.reoriented(), None
        labelling = self._labeller().label(volume, self.threshold)
        if with_preview:
            from vertebra_labeler.outputs.preview import draw_preview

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
        from vertebra_labeler.shared.base.model_files import kept_loaded

        from .models import load_labeller

        return kept_loaded(load_labeller, self.model, self.device)
