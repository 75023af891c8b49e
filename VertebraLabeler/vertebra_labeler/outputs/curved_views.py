"""Sagittal and coronal sections that follow the spine's middle and keep its curves. No torch."""

import numpy as np
from PIL import Image

from vertebra_labeler.centre_line import extended, interpolated, smoothed
from vertebra_labeler.measuring.sites import frame_of
from vertebra_labeler.shared.base.sampling import hounsfield_at
from vertebra_labeler.shared.base.volume import SUPERIOR, Array, Volume, unit

_END_MARGIN_MM = 25
_FRONT_MM, _BACK_MM, _SIDE_MM = 52, 50, 40  # Beyond the furthest centre.
_WINDOW_HU = (-150, 750)
_SLAB_MM = np.array([-1.5, 0, 1.5])
_SAMPLE_MM = 0.7
_SMOOTHING_MM = 5
_UPRIGHT_COSINE = 0.7


class CurvedView:
    """One section. The head is at the top, and anterior or the patient's right on the left."""

    def __init__(self, centres: Array, left: Array, is_sagittal: bool):
        chord = unit(centres[0] - centres[-1]) if len(centres) > 1 else SUPERIOR
        # The scanner's own axis, as viewers show it, unless the header has the patient wrong.
        up = SUPERIOR if chord @ SUPERIOR > _UPRIGHT_COSINE else chord
        left, posterior, self._up = frame_of(up, left)
        self._across, self.through = (posterior, left) if is_sagittal else (left, posterior)
        self._line = extended(centres, _END_MARGIN_MM, _END_MARGIN_MM, -self._up)
        across, heights = centres @ self._across, centres @ self._up
        before, after = (_FRONT_MM, _BACK_MM) if is_sagittal else (_SIDE_MM, _SIDE_MM)
        self._corner = np.array([across.min() - before, -heights.max() - _END_MARGIN_MM])
        far_corner = np.array([across.max() + after, -heights.min() + _END_MARGIN_MM])
        self.size_mm = far_corner - self._corner  # Its width and height.

    def place_of(self, points: Array) -> Array:
        """Millimetres to the right of the top left corner, and below it, of (..., 3) points."""
        return np.stack([points @ self._across, -points @ self._up], -1) - self._corner

    def picture(self, scan: Volume, pixels_per_mm: float) -> Image.Image:
        columns, rows = (
            start + (np.arange(count) + 0.5) * size / count
            for start, size, count in zip(
                self._corner, self.size_mm, (self.size_mm / _SAMPLE_MM).astype(int), strict=True
            )
        )
        drops = np.maximum.accumulate(-self._line @ self._up)
        depths = interpolated(rows, drops, self._line @ self.through[:, None])
        middles = smoothed(depths, _SMOOTHING_MM / _SAMPLE_MM) * self.through
        points = (middles - rows[:, None] * self._up)[:, None] + columns[:, None] * self._across
        values = np.mean([hounsfield_at(scan, points + mm * self.through) for mm in _SLAB_MM], 0)
        grey = Image.fromarray(np.interp(values, _WINDOW_HU, (0, 255)).astype(np.uint8))
        width, height = np.rint(self.size_mm * pixels_per_mm).astype(int).tolist()
        return grey.resize((width, height), Image.Resampling.BICUBIC).convert("RGB")
