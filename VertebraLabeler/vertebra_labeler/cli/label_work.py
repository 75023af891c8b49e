"""What `label` does to each scan. It imports nothing heavy until it runs."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from math import isnan
from pathlib import Path
from typing import TYPE_CHECKING, ClassVar

from vertebra_labeler.shared.base.files import CENTRE_ENDINGS, CENTRES_STEM
from vertebra_labeler.shared.running.work import Outcome, sentences

if TYPE_CHECKING:
    from vertebra_labeler.labeller import Labeller
    from vertebra_labeler.labelling import Labelling
    from vertebra_labeler.reading import Scan


@dataclass(frozen=True)
class LabelWork:
    """The options of `label`, as a `Work`."""

    model: Path | None
    device: str
    threshold: float

    endings: ClassVar[tuple[str, ...]] = CENTRE_ENDINGS
    stem: ClassVar[str] = CENTRES_STEM

    def load(self) -> str:
        return self._labeller().load()

    def process(
        self, scan: Scan, outputs: Sequence[Path], with_preview: bool, overwrite: bool = False
    ) -> Outcome:
        from vertebra_labeler.outputs import write_labelling

        volume = scan.volume.reoriented()
        labelling = self._labeller().label(volume, self.threshold)
        preview = None
        if with_preview:
            from vertebra_labeler.outputs.preview import draw_preview

            preview = draw_preview(volume, labelling)
        notes = [write_labelling(path, labelling, scan, overwrite=overwrite) for path in outputs]
        summary = sentences(labelling.summary(), *notes)
        return Outcome(
            summary, doubt_of(labelling), labelling.model, figures_of(labelling), preview
        )

    def _labeller(self) -> Labeller:
        from vertebra_labeler.shared.base.model_files import kept_loaded

        from .models import load_labeller

        return kept_loaded(load_labeller, self.model, self.device)


def doubt_of(labelling: Labelling) -> float:
    """Returns the mean doubt, so that a count in doubt outranks one vertebra that is cut off."""
    # Given centres have no confidence, only their mark.
    confidences = [v.sure if isnan(v.confidence) else v.confidence for v in labelling.vertebrae]
    return 1 - sum(confidences) / len(confidences) if confidences else 1.0


def figures_of(labelling: Labelling) -> dict[str, str | float]:
    """Returns the labelling's columns in a cohort's summary."""
    levels = [vertebra.level for vertebra in labelling.vertebrae]
    return {
        "vertebrae": len(levels),
        "first": levels[0] if levels else "",
        "last": levels[-1] if levels else "",
        "doubtful": " ".join(each.level for each in labelling.vertebrae if not each.sure),
        "partial": " ".join(each.level for each in labelling.vertebrae if each.partial),
        "finding": labelling.finding,
    }
