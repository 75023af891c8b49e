"""From supervoxels on the working grid to a mask on the scan's own grid.

A scan's voxel lies among eight working voxels. It belongs to the supervoxel of the nearest one that
is on its own side of the bone's edge, where its own density helps to place that edge. The rule does
not depend on which supervoxels are chosen, so erasing one takes away just what painting it gave.
"""

import itertools

import numpy as np
from numpy.typing import ArrayLike

from vertebra_labeler.shared.base.volume import AIR_HU, Array, Volume

from .channels import LOGIT_STEP, Channels
from .grid import slices_of

# A voxel that is denser than the working grid around it is likelier to be bone, up to a limit.
_LOGITS_PER_HU = 1 / 100
_MOST_LOGITS = 2.0
_SLAB_VOXELS = 1 << 20
_MIXED = np.uint8(255)  # Stands for eight working voxels that do not all have one label.
_CORNERS = np.array(list(itertools.product((0, 1), repeat=3)))


class Refiner:
    """Says which supervoxel owns each voxel of a reoriented scan."""

    def __init__(self, scan: Volume, channels: Channels, labels: Array):
        self._scan, self._channels, self._labels = scan.voxels, channels, labels
        to_working = np.linalg.solve(channels.scan.affine, scan.affine)
        self._cells, self._fractions, self._inside = [], [], []
        for axis, (size, count) in enumerate(zip(scan.shape, labels.shape, strict=True)):
            position = np.round(np.arange(size) * to_working[axis, axis] + to_working[axis, 3], 4)
            cells = np.clip(np.floor(position), 0, count - 2).astype(np.intp)
            self._cells.append(cells)
            self._fractions.append(np.clip(position - cells, 0, 1).astype(np.float32))
            self._inside.append(np.flatnonzero(np.abs(position - (count - 1) / 2) <= count / 2))
        self._corner_steps = np.ravel_multi_index(tuple(_CORNERS.T), labels.shape)

    def owners(self, index: tuple[Array, ...]) -> Array:
        """The supervoxel of each of these voxels of the scan."""
        cells = tuple(cells[i] for cells, i in zip(self._cells, index, strict=True))
        corners = np.ravel_multi_index(cells, self._labels.shape) + self._corner_steps[:, None]
        up, back, left = (
            np.stack([1 - f[i], f[i]]) for f, i in zip(self._fractions, index, strict=True)
        )
        weights = ((up[:, None] * back)[:, :, None] * left).reshape(8, -1)
        logits = self._channels.logits.ravel()[corners]
        blurred = (weights * self._channels.scan.voxels.ravel()[corners]).sum(0)
        # Padding and NaN are air here, as they are on the working grid.
        detail = (np.fmax(self._scan[index], np.float32(AIR_HU)) - blurred) * _LOGITS_PER_HU
        side = (weights * logits).sum(0) * LOGIT_STEP + detail.clip(-_MOST_LOGITS, _MOST_LOGITS) > 0
        weights *= np.where((logits > 0) == side, np.float32(1), np.float32(1e-3))
        return self._labels.ravel()[corners[0] + self._corner_steps[weights.argmax(0)]]

    def scan_box(self, start: ArrayLike, stop: ArrayLike) -> tuple[Array, Array]:
        """The scan's voxels that a box of working voxels can own."""
        bounds = [
            np.clip(np.searchsorted(cells, [low - 1, high]), inside[0], inside[-1] + 1)
            for cells, inside, low, high in zip(
                self._cells, self._inside, np.asarray(start), np.asarray(stop), strict=True
            )
        ]
        return np.array(bounds)[:, 0], np.array(bounds)[:, 1]

    def fill(self, mask: Array, start: Array, chosen: Array) -> None:
        """Marks the chosen supervoxels in an empty box of the scan that begins at `start`.

        `chosen` is true or false for each supervoxel, or else a uint8 label below 255.
        """
        if not mask.size:
            return
        chosen = np.append(chosen, False).view("u1")  # For OUTSIDE.
        step = max(1, _SLAB_VOXELS // mask[0].size)
        for first in range(0, len(mask), step):
            self._fill_slab(mask[first : first + step], start + np.array([first, 0, 0]), chosen)

    def _fill_slab(self, mask: Array, start: Array, chosen: Array) -> None:
        cells = [
            c[s] for c, s in zip(self._cells, slices_of(start, start + mask.shape), strict=True)
        ]
        labels = chosen.take(self._labels[tuple(slice(c[0], c[-1] + 2) for c in cells)])
        if not labels.any():
            return
        for axis in range(3):
            along = np.moveaxis(labels, axis, 0)
            differ = (along[1:] != along[:-1]).view("u1")
            labels = np.moveaxis(along[1:] | differ * _MIXED, 0, axis)
        for axis in (2, 1, 0):
            labels = labels.take(cells[axis] - cells[axis][0], axis)
        mask[...] = labels
        edge = np.unravel_index(np.flatnonzero(labels == _MIXED), labels.shape)
        mask[edge] = chosen[self.owners(tuple(i + s for i, s in zip(edge, start, strict=True)))]

    def fill_scan(self, mask: Array, chosen: Array) -> None:
        start, stop = self.scan_box((0, 0, 0), self._labels.shape)
        self.fill(mask[slices_of(start, stop)], start, chosen)

    def mask(self, chosen: Array) -> Array:
        mask = np.zeros(self._scan.shape, bool)
        self.fill_scan(mask, chosen)
        return mask
