"""What `mask` does to each scan. It imports nothing heavy until it runs."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, ClassVar

from vertebra_labeler.shared.base.files import MASK_ENDINGS
from vertebra_labeler.shared.running.work import Outcome

if TYPE_CHECKING:
    from bone_masking.masker import Masker
    from vertebra_labeler.reading import Scan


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
        from bone_masking.mask_files import write_mask
        from vertebra_labeler.shared.base.centre_files import read_doubtful, read_landmarks

        centres, doubtful, preview = None, set[str](), None
        if self.centres:
            centres, doubtful = (
                read_landmarks(self.centres, scan.volume),
                read_doubtful(self.centres),
            )
        mask = self._masker().mask(scan.volume, self.vertebrae, centres, doubtful, self.stages)
        if with_preview:
            from bone_masking.mask_files.preview import draw_preview

            preview = draw_preview(scan.volume, mask)
        for path in outputs:
            write_mask(path, mask, scan, overwrite=True)
        figures: dict[str, str | float] = {"millilitres": round(mask.millilitres, 1)}
        if self.vertebrae:
            figures |= {"vertebrae": len(mask.segments) - 1, "doubtful": " ".join(mask.doubtful)}
        return Outcome(mask.summary(), mask.doubt, mask.model, figures, preview)

    def _masker(self) -> Masker:
        from bone_masking.masker import Masker
        from vertebra_labeler.shared.base.model_files import kept_loaded

        return kept_loaded(Masker, self.model, self.device)
