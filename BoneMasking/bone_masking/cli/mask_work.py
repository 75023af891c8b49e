"""What `mask` does to each scan. It imports nothing heavy until it runs."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, ClassVar

from vertebra_labeler.shared.base.files import MASK_ENDINGS, SURFACE_ENDING
from vertebra_labeler.shared.running.work import Outcome, sentences

if TYPE_CHECKING:
    from bone_masking.bone_mask import BoneMask
    from bone_masking.masker import Masker
    from vertebra_labeler.reading import Scan


@dataclass(frozen=True)
class MaskWork:
    """The options of `mask`, as a `Work`."""

    model: Path | None
    device: str
    vertebrae: bool
    stages: tuple[str, ...]
    centres: Path | None
    bones: bool = False
    surface_for_each_bone: bool = field(default=False, compare=False)  # As in a cohort.

    endings: ClassVar[tuple[str, ...]] = MASK_ENDINGS
    stem: ClassVar[str] = "bones"

    def load(self) -> str:
        return self._masker().load()

    def process(
        self, scan: Scan, outputs: Sequence[Path], with_preview: bool, overwrite: bool = False
    ) -> Outcome:
        mask = self._mask(scan)
        preview, doubt = None, mask.doubt
        if with_preview:  # As in a cohort, whose page is in the order of the review's doubt.
            from bone_masking.mask_files.preview import draw_preview
            from bone_masking.painting.making import canvas_of
            from bone_masking.painting.review import first_review

            canvas = canvas_of(scan.volume, self._masker().take_decided(), mask.model)
            doubt, stops = first_review(canvas)
            preview = draw_preview(scan.volume, mask, stops)
        notes = [self._write(path, mask, scan, overwrite) for path in outputs]
        summary = sentences(mask.summary(), *notes)
        return Outcome(summary, doubt, mask.model, self._figures(mask), preview)

    def _mask(self, scan: Scan) -> BoneMask:
        from vertebra_labeler.shared.base.centre_files import read_doubtful, read_landmarks

        centres = read_landmarks(self.centres, scan.volume) if self.centres else None
        doubtful = read_doubtful(self.centres) if self.centres else set()
        return self._masker().mask(
            scan.volume, self.vertebrae, centres, doubtful, self.stages, bones=self.bones
        )

    def _write(self, path: Path, mask: BoneMask, scan: Scan, overwrite: bool) -> str:
        from bone_masking.mask_files import write_mask, write_surfaces

        if self.surface_for_each_bone and path.suffix == SURFACE_ENDING:
            write_surfaces(path.parent, mask, overwrite)
            return ""
        return write_mask(path, mask, scan, overwrite=overwrite)

    def _figures(self, mask: BoneMask) -> dict[str, str | float]:
        figures: dict[str, str | float] = {"millilitres": round(mask.millilitres, 1)}
        if self.vertebrae:
            figures["vertebrae"] = sum(bool(segment.level) for segment in mask.segments)
            cut_off = mask.cut_off
            figures["doubtful"] = " ".join(name for name in mask.doubtful if name not in cut_off)
            figures["cut_off"] = " ".join(cut_off)
        if self.bones:
            figures["bones"] = sum(segment.is_named for segment in mask.segments)
        return figures

    def _masker(self) -> Masker:
        from bone_masking.masker import Masker
        from vertebra_labeler.shared.base.model_files import kept_loaded

        return kept_loaded(Masker, self.model, self.device)
