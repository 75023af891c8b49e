"""The straightened spine as a volume, and the way between its places and the scan's."""

import numpy as np

from vertebra_labeler.outputs.straight_views import StraightViews
from vertebra_labeler.shared.base.volume import AIR_HU, Array, Volume, swap_lps_ras

_DEPTH_STEP_MM = 3
_DEPTHS_MM = np.arange(-18, 19, _DEPTH_STEP_MM)  # Through a lumbar body, and out to its pedicles.
_MIDLINE = len(_DEPTHS_MM) // 2
_NAME_COLUMN_MM = 44
_ASIDE_MM = 5000  # Far from the patient, so that no segmentation or markup shows across it.
# Depths run to the left, rows down and columns to the back, as a sagittal view shows them.
_AFFINE = np.array(
    [[_DEPTH_STEP_MM, 0, 0, _DEPTHS_MM[0]], [0, 0, 1, _ASIDE_MM], [0, -1, 0, 0], [0, 0, 0, 1.0]]
)


class StraightPicture:
    """The sagittal half, a column for the names, then the coronal half, in 1 mm pixels.

    A "place" is RAS in this volume, and a "position" is LPS in the scan.
    """

    def __init__(self, views: StraightViews):
        self.views = views
        sagittal, coronal = views.sections(_DEPTHS_MM)
        names = np.full((*sagittal.shape[:2], _NAME_COLUMN_MM), AIR_HU)
        voxels = np.concatenate([sagittal, names, coronal], axis=2, dtype=np.float32)
        self.volume = Volume(voxels, _AFFINE)
        self._width = sagittal.shape[2]
        self._lefts = 0, self._width + _NAME_COLUMN_MM  # The first column of each half.

    @property
    def middle(self) -> Array:
        return swap_lps_ras(self.volume.to_lps((self.volume.shape - 1) / 2))

    def edges(self) -> Array:
        """Places on the left and the right edge of each half."""
        columns = [left + offset for left in self._lefts for offset in (0, self._width)]
        return swap_lps_ras(self.volume.to_lps([(_MIDLINE, 0, column) for column in columns]))

    def contains(self, place: Array) -> bool:
        return bool((self.volume.depth_of(swap_lps_ras(place)) >= 0).all())

    def halfAt(self, place: Array) -> int:
        """0 for the sagittal half, and 1 for the coronal."""
        return int(self.volume.to_index(swap_lps_ras(place))[2] > self.volume.shape[2] / 2)

    def placesOf(self, positions: Array) -> Array:
        """Where the positions are shown, as (half, position, 3)."""
        row, *columns = self.views.pixels(positions).T
        indices = [
            np.stack([np.full_like(row, _MIDLINE), row, left + column], -1)
            for left, column in zip(self._lefts, columns, strict=True)
        ]
        return swap_lps_ras(self.volume.to_lps(indices))

    def positionAt(self, place: Array, half: int, atDepthOf: Array | None = None) -> Array:
        """The position that one half shows at a place, or else at another position's depth."""
        depth, row, column = self.volume.to_index(swap_lps_ras(place))
        if atDepthOf is None:
            pixel = np.full(3, self._width / 2 + (depth - _MIDLINE) * _DEPTH_STEP_MM)
        else:
            pixel = self.views.pixels(atDepthOf)[0]
        pixel[0] = row
        pixel[1 + half] = column - self._lefts[half]
        return np.array(self.views.positions(pixel)[0])
