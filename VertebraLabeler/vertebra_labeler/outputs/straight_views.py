"""Straightened sagittal and coronal pictures that show every level at once. No torch."""

import numpy as np
from scipy import ndimage

from vertebra_labeler.centre_line import PIXEL_MM, CentreLine
from vertebra_labeler.evidence import Evidence
from vertebra_labeler.shared.base.volume import AIR_HU, Array, Volume, unit

_HALF_WIDTH_MM = 60
_MARGIN_MM = 10
_WINDOW_HU = (-200, 900)
_MIDLINE_SLAB_MM = (-2, 0, 2)
_RIB_SLAB_MM = range(0, 40, 3)
_BODY_HALF_WIDTH_MM = 22
_BLEND_MM = 6  # Over this width the bodies' section fades into the ribs' projection.


class StraightViews:
    """Grey 8-bit pictures with 1 mm pixels. Anterior and the patient's right are on the left."""

    def __init__(self, scan: Volume, evidence: Evidence):
        down = unit(evidence.points[-1] - evidence.points[0])
        self._line = CentreLine.through(
            evidence.points, unit(evidence.left.mean(0)), down, _MARGIN_MM
        )
        line = self._line.at(np.arange(0, len(self._line) - 1, 1 / PIXEL_MM))
        columns = np.arange(-_HALF_WIDTH_MM, _HALF_WIDTH_MM)

        def slab(across: Array, through: Array, depths: Array) -> Array:
            """Values along the line, in a plane at each depth, as (depth, row, column)."""
            plane = line.points[:, None] + columns[:, None] * across[:, None]
            indices = scan.to_index(plane + depths[:, None, None, None] * through[:, None])
            values = ndimage.map_coordinates(
                scan.voxels, np.moveaxis(indices, -1, 0), np.float32, 1, cval=AIR_HU
            )
            return np.nan_to_num(values, nan=AIR_HU)

        thin = np.array(_MIDLINE_SLAB_MM)
        self.sagittal = _grey(slab(line.posterior, line.left, thin).mean(0))
        # The bodies are shown in section, and beside them the ribs, which lie further back.
        bodies = slab(line.left, line.posterior, thin).mean(0)
        ribs = slab(line.left, line.posterior, np.array(_RIB_SLAB_MM)).max(0)
        beside = np.clip((np.abs(columns) - _BODY_HALF_WIDTH_MM) / _BLEND_MM + 0.5, 0, 1)
        self.coronal = _grey(beside * ribs + (1 - beside) * bodies)

    def pixels(self, positions: Array) -> Array:
        """The (row, sagittal column, coronal column) of each LPS position."""
        row, left, posterior = self._line.locate(positions.reshape(-1, 3)).T
        return np.stack([row * PIXEL_MM, posterior + _HALF_WIDTH_MM, left + _HALF_WIDTH_MM], 1)


def _grey(hounsfield: Array) -> Array:
    return np.interp(hounsfield, _WINDOW_HU, (0, 255)).astype(np.uint8)
