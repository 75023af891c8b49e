"""What `measure` does to each scan. It imports nothing heavy until it runs."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, ClassVar

from vertebra_labeler.shared.base.files import MEASUREMENT_ENDINGS
from vertebra_labeler.shared.running.work import Outcome, sentences

from .label_work import doubt_of, figures_of

if TYPE_CHECKING:
    from vertebra_labeler.measurer import Measurer
    from vertebra_labeler.measuring.measurements import Measurements
    from vertebra_labeler.reading import Scan


@dataclass(frozen=True)
class MeasureWork:
    """The options of `measure`, as a `Work`."""

    model: Path | None
    device: str
    centres: Path | None

    endings: ClassVar[tuple[str, ...]] = MEASUREMENT_ENDINGS
    stem: ClassVar[str] = "measurements"

    def load(self) -> str:
        return self._measurer().load()

    def process(
        self, scan: Scan, outputs: Sequence[Path], with_preview: bool, overwrite: bool = False
    ) -> Outcome:
        from vertebra_labeler.measuring.sentences import report_text
        from vertebra_labeler.outputs.measurement_files import write_measurements
        from vertebra_labeler.shared.base.centre_files import read_doubtful, read_landmarks
        from vertebra_labeler.shared.base.centre_review import is_reviewed

        if self.centres:
            centres = read_landmarks(self.centres, scan.volume)
            result = self._measurer().measure(scan, centres, read_doubtful(self.centres))
        else:
            result = self._measurer().measure(scan)
        reviewed = bool(self.centres and is_reviewed(self.centres))
        preview = None
        if with_preview:
            from vertebra_labeler.outputs.report_page import draw_page

            preview = draw_page(result, scan, reviewed)
        notes = [write_measurements(path, result, scan, overwrite, reviewed) for path in outputs]
        summary = sentences(report_text(result, reviewed), *notes)
        model = self._measurer().digest
        return Outcome(summary, doubt_of(result.labelling), model, _figures(result), preview)

    def _measurer(self) -> Measurer:
        from vertebra_labeler.measurer import Measurer
        from vertebra_labeler.shared.base.model_files import kept_loaded

        return kept_loaded(Measurer, self.model, self.device)


def _figures(result: Measurements) -> dict[str, str | float]:
    curves = {"cobb": result.cobb, "kyphosis": result.kyphosis, "lordosis": result.lordosis}
    return {
        **figures_of(result.labelling),
        "partial": " ".join(row.level for row in result.vertebrae if row.partial),
        "height_loss": " ".join(row.level for row in result.vertebrae if row.worth_a_look),
        **{f"{name}_degrees": curve.degrees if curve else "" for name, curve in curves.items()},
    }
