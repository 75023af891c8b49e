"""One image of a DICOM series, as its header describes it."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from vertebra_labeler.shared.base.volume import Array

FEWEST_SLICES = 5  # Dose reports and key images come as series of fewer.
LONGEST_GAP_MM = 10.5  # A wider one could hide a neck vertebra.

Scale = tuple[float, float]  # A slope and an intercept.


@dataclass(frozen=True)
class Slice:
    """One image of a DICOM file: what it belongs to, and where it lies."""

    path: Path
    modality: str
    is_scout: bool
    study: str  # A hash of what identifies the study and the patient.
    series_uid: str
    series_number: str
    description: str
    class_uid: str
    instance_uid: str
    frame_of_reference: str
    acquisition: str
    seconds: float  # Since midnight.
    order: tuple[int, int]  # The instance number and the frame.
    size: tuple[int, ...] = (0, 0)  # Columns and rows.
    # Takes (0, row, column) to LPS millimetres. Its first column is the slice's unit normal.
    affine: Array = field(default_factory=lambda: np.eye(4))
    frame: int | None = None  # Counted from 0, in a multi-frame file.
    rescale: Scale = (1, 0)  # From ITK's values, which have the first frame's scale, to HU.
    padding: tuple[float, float] | None = None  # The range of HU that is declared to be no image.
    fault: str = ""  # Why it cannot be used.
    damaged: bool = False  # If so, only the start of its header is known.

    @property
    def is_ct(self) -> bool:
        """Whether it is a section of a CT volume. Anonymisers may empty the modality."""
        return self.modality in ("CT", "") and not self.is_scout

    @property
    def series(self) -> tuple[str, str]:
        """What the slices of one patient's series have in common."""
        return self.series_uid, self.study


def heights_of(slices: Sequence[Slice]) -> Array:
    """Each slice's position along the first one's normal, in millimetres."""
    return np.array([each.affine[:3, 3] for each in slices]) @ slices[0].affine[:3, 0]
