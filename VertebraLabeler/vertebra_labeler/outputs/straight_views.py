"""Straightened sagittal and coronal pictures that show every level at once. No torch."""

import numpy as np
from scipy import ndimage

from vertebra_labeler.centre_line import PIXEL_MM, CentreLine
from vertebra_labeler.evidence import Evidence
from vertebra_labeler.shared.base.volume import AIR_HU, Array, Volume, unit

_HALF_WIDTH_MM = 60
_COLUMNS = np.arange(-_HALF_WIDTH_MM, _HALF_WIDTH_MM)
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
        self._scan = scan
        self._line = CentreLine.through(
            evidence.points, unit(evidence.left.mean(0)), down, _MARGIN_MM
        )
        rows = self._rows = self._line.at(np.arange(0, len(self._line) - 1, 1 / PIXEL_MM))
        self._ribs = self._slab(rows.left, rows.posterior, np.array(_RIB_SLAB_MM)).max(0)
        sagittal, coronal = self.sections(np.array(_MIDLINE_SLAB_MM))
        self.sagittal = _grey(sagittal.mean(0))
        self.coronal = _grey(coronal.mean(0))

    def sections(self, depths: Array) -> tuple[Array, Array]:
        """The sagittal and the coronal picture in Hounsfield units, as (depth, row, column).

        `depths` are millimetres from the line: to the left for the first, and back for the second.
        """
        rows = self._rows
        # The bodies are shown in section, and beside them the ribs, which lie further back.
        beside = np.clip((np.abs(_COLUMNS) - _BODY_HALF_WIDTH_MM) / _BLEND_MM + 0.5, 0, 1)
        inner = beside < 1
        bodies = self._slab(rows.left, rows.posterior, depths, _COLUMNS[inner])
        coronal = np.repeat([beside * self._ribs], len(depths), axis=0)
        coronal[..., inner] += (1 - beside[inner]) * bodies
        return self._slab(rows.posterior, rows.left, depths), coronal

    def pixels(self, positions: Array) -> Array:
        """The (row, sagittal column, coronal column) of each LPS position."""
        row, left, posterior = self._line.locate(positions.reshape(-1, 3)).T
        return np.stack([row * PIXEL_MM, posterior + _HALF_WIDTH_MM, left + _HALF_WIDTH_MM], 1)

    def positions(self, pixels: Array) -> Array:
        """The inverse of `pixels`."""
        row, sagittal, coronal = pixels.reshape(-1, 3).T
        sections = self._line.at(row / PIXEL_MM)
        return sections.displaced(coronal - _HALF_WIDTH_MM, sagittal - _HALF_WIDTH_MM)

    def _slab(
        self, across: Array, through: Array, depths: Array, columns: Array = _COLUMNS
    ) -> Array:
        """Values along the line, in a plane at each depth, as (depth, row, column)."""
        plane = self._scan.to_index(self._rows.points[:, None] + columns[:, None] * across[:, None])
        step = self._scan.to_index(through) - self._scan.to_index(np.zeros(3))
        slab = np.empty((len(depths), *plane.shape[:2]), np.float32)
        for section, depth in zip(slab, depths, strict=True):
            indices = np.moveaxis(plane + depth * step[:, None], -1, 0)
            ndimage.map_coordinates(self._scan.voxels, indices, section, 1, cval=AIR_HU)
        return np.nan_to_num(slab, nan=AIR_HU)


def _grey(hounsfield: Array) -> Array:
    return np.interp(hounsfield, _WINDOW_HU, (0, 255)).astype(np.uint8)
