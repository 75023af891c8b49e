"""What the networks saw along the spine. It is all that the decoder needs, and it can be stored."""

import json
from dataclasses import dataclass, fields, replace

import numpy as np

from .centre_line import PIXEL_MM, interpolated
from .errors import UserError
from .shared.base.volume import Array, Move, unit

FORMAT_VERSION = 1
LEVEL_GAIN = 8.0  # Training makes this multiple of a level map's height its logit.
_DECIMALS = 4


@dataclass(frozen=True)
class Evidence:
    """One row every 2 mm along the centre line, from the head down."""

    points: Array  # Where the middle of the spine crosses the row, in LPS.
    left: Array  # The patient's left at the row.
    depth: Array  # Millimetres inside the scan; negative outside.
    centre: Array  # Logit that a vertebral body, of any level, is centred here.
    pitch: Array  # Millimetres between the centres around here.
    roles: Array  # Probability of each `Role`.
    levels: Array  # Each level's highest value in the row's slice of the outer product.
    header_fault: str = ""  # "upside down" or "back to front", when the header has it so.
    model: str = ""  # The digest of the model that saw it.

    def to_json(self) -> str:
        rows = {name: np.round(getattr(self, name), _DECIMALS).tolist() for name in _ROW_FIELDS}
        return json.dumps(
            {
                "format": FORMAT_VERSION,
                "header_fault": self.header_fault,
                "model": self.model,
                **rows,
            }
        )

    @classmethod
    def from_json(cls, text: str) -> "Evidence":
        stored = json.loads(text)
        if stored["format"] > FORMAT_VERSION:
            raise UserError("these labels were saved by a newer version of SpineAndBone")
        rows = {name: np.array(stored[name], float) for name in _ROW_FIELDS}
        return cls(**rows, header_fault=stored["header_fault"], model=stored.get("model", ""))

    def transformed(self, move: Move) -> "Evidence":
        """The same evidence for a scan that has been moved."""
        points = move(self.points)
        return replace(self, points=points, left=unit(move(self.points + self.left) - points))

    def distance(self, positions: Array) -> Array:
        """Millimetres from each position to the line."""
        return np.linalg.norm(positions.reshape(-1, 1, 3) - self.points, axis=-1).min(1)

    def along(self, positions: Array) -> Array:
        """Millimetres down the line to each position, also beyond the line's ends."""
        positions = positions.reshape(-1, 3)
        rows = np.linalg.norm(positions[:, None] - self.points, axis=-1).argmin(1)
        above, below = (np.clip(rows + step, 0, len(self.points) - 1) for step in (-4, 4))
        down = unit(self.points[below] - self.points[above])
        return rows * PIXEL_MM + ((positions - self.points[rows]) * down).sum(1)

    def at(self, along: Array, values: Array) -> Array:
        """Any of the row arrays, interpolated at distances down the line."""
        knots = np.arange(len(values)) * PIXEL_MM
        return (
            interpolated(along, knots, values)
            if values.ndim > 1
            else np.interp(along, knots, values)
        )


_ROW_FIELDS = [field.name for field in fields(Evidence) if field.type is not str]


def outer_product_profile(sagittal: Array, coronal: Array, threshold: float) -> Array:
    """The (row, level) maxima of the paper's 3D heat map, from its (row, column, level) factors.

    Neither factor is negative after thresholding, so a slice's maximum is the product of theirs.
    """
    peaks = np.stack([sagittal.max(1), coronal.max(1)])
    return np.where(peaks > max(threshold, 0), peaks, 0).prod(0)
