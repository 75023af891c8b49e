"""What the networks saw along the spine. It is all that the decoder needs, and it can be stored."""

import json
from dataclasses import dataclass, fields, replace
from typing import Any

import numpy as np

from .centre_line import PIXEL_MM, interpolated
from .errors import UserError
from .shared.base.volume import Array, Move, unit

__all__ = ["Evidence"]

FORMAT_VERSION = 2
LEVEL_GAIN = 8.0  # Training makes this multiple of a level map's height its logit.
_DECIMALS = 4
_TANGENT_ROWS = 4  # The line's direction is taken over this many rows each way.
_SEEN = 0.5  # The probability from which a body is there, and the share from which a flank is.
_BODY_PITCHES = np.linspace(-0.36, 0.36, 7)  # A body's height, short of its endplates.
_WHOLE_SHARE = 0.85  # Less of a section than this is cut, and not just blurred into the lung.


@dataclass(frozen=True)
class Evidence:
    """What the networks saw, as one row every 2 mm along the spine from the head down.

    A small patient is looked at enlarged. The rows then lie closer together in the scan, and
    `depth`, `pitch` and distances along the line are in millimetres of the enlarged scan.

    Attributes:
        points: (row, 3) LPS millimetres at which the middle of the spine crosses each row.
        left: (row, 3) unit vectors towards the patient's left.
        depth: Millimetres by which each point lies inside the scan; negative outside.
        centre: The logit that a vertebral body, of any level, is centred on each row.
        pitch: Millimetres between the centres around each row.
        roles: (row, role) probabilities of what the vertebra shows, such as the first rib.
        levels: (row, level) heights of the heat maps of C1 to S2.
        body: The probability that each point lies in the column of vertebral bodies.
        section: The share of that column's cross-section which the scan holds.
        flank: The same for the place where a rib would start, on the better side.
        header_fault: "upside down", "back to front" or both, when the header has it so.
        model: The digest of the model that saw it.
        spacing_in_doubt: Whether the anatomy hints that the scan's spacing is wrong.

    Example:
        >>> from vertebra_labeler import label_vertebrae
        >>> seen = label_vertebrae("Resources/SpineAndBoneChestCT.nii.gz").evidence
        >>> Evidence.from_json(seen.to_json()).points.shape == seen.points.shape
        True
    """

    points: Array
    left: Array
    depth: Array
    centre: Array
    pitch: Array
    roles: Array
    levels: Array
    body: Array
    section: Array
    flank: Array
    header_fault: str = ""
    model: str = ""
    spacing_in_doubt: bool = False

    def to_json(self) -> str:
        """The evidence as text that `from_json` reads, rounded to four decimals."""
        rows = {name: np.round(getattr(self, name), _DECIMALS).tolist() for name in _ROW_FIELDS}
        return json.dumps(
            {
                "format": FORMAT_VERSION,
                "header_fault": self.header_fault,
                "model": self.model,
                "spacing_in_doubt": self.spacing_in_doubt,
                **rows,
            }
        )

    @classmethod
    def from_json(cls, text: str) -> "Evidence":
        """Reads the text of `to_json`. Raises `UserError` if a newer version wrote it."""
        stored = json.loads(text)
        if stored["format"] > FORMAT_VERSION:
            raise UserError("these labels were saved by a newer version of SpineAndBone")
        if stored["format"] == 1:
            stored |= unchecked_rows(np.array(stored["depth"]))
        rows = {name: np.array(stored[name], float) for name in _ROW_FIELDS}
        return cls(
            **rows,
            header_fault=stored["header_fault"],
            model=stored.get("model", ""),
            spacing_in_doubt=stored.get("spacing_in_doubt", False),
        )

    def transformed(self, move: Move) -> "Evidence":
        """The same evidence for a moved scan. `move` maps (n, 3) LPS points to their new places."""
        points = move(self.points)
        return replace(self, points=points, left=unit(move(self.points + self.left) - points))

    def distance(self, positions: Array) -> Array:
        """Millimetres from each position to the line."""
        return np.linalg.norm(positions.reshape(-1, 1, 3) - self.points, axis=-1).min(1)

    def along(self, positions: Array) -> Array:
        """Millimetres down the line to each position, also beyond the line's ends."""
        positions = positions.reshape(-1, 3)
        rows = np.linalg.norm(positions[:, None] - self.points, axis=-1).argmin(1)
        above = np.maximum(rows - _TANGENT_ROWS, 0)
        below = np.minimum(rows + _TANGENT_ROWS, len(self.points) - 1)
        down = unit(self.points[below] - self.points[above])
        return rows * PIXEL_MM + ((positions - self.points[rows]) * down).sum(1)

    def at(self, along: Array, values: Array) -> Array:
        """Any of the row arrays, interpolated at distances down the line."""
        knots = np.arange(len(values)) * PIXEL_MM
        if values.ndim > 1:
            return interpolated(along, knots, values)
        return np.interp(along, knots, values)

    @property
    def body_rows(self) -> Array:
        """Whether the column of vertebral bodies is seen in each row."""
        return self.body >= _SEEN

    def shows_body(self, along: Array) -> Array:
        """Whether the column of vertebral bodies is seen at each distance down the line."""
        return self.at(along, self.body) >= _SEEN

    def shows_flank(self, along: Array) -> Array:
        """Whether a rib would be in view at each distance down the line."""
        return self.at(along, self.flank) >= _SEEN

    def is_cut(self, along: Array) -> Array:
        """Whether the scan's edge cuts a body that is centred at each distance down the line."""
        heights = along[:, None] + _BODY_PITCHES * self.at(along, self.pitch)[:, None]
        is_outside = self.at(heights, self.depth) < 0
        is_lacking: Array = is_outside | (self.at(heights, self.section) < _WHOLE_SHARE)
        return is_lacking.sum(1) > 0


_ROW_FIELDS = [field.name for field in fields(Evidence) if field.type is Array]


def unchecked_rows(depth: Array) -> dict[str, Any]:
    """The rows of evidence that has not been checked for bodies, which format 1 never was."""
    return {name: np.ones_like(depth) for name in ("body", "section", "flank")}


def outer_product_profile(sagittal: Array, coronal: Array, threshold: float) -> Array:
    """The (row, level) maxima of the paper's 3D heat map, from its (row, column, level) factors.

    Neither factor is negative after thresholding, so a slice's maximum is the product of theirs.
    """
    peaks = np.stack([sagittal.max(1), coronal.max(1)])
    return np.where(peaks > max(threshold, 0), peaks, 0).prod(0)
