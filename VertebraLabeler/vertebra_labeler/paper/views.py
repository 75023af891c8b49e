"""The paper's projections: straight through the scan, or through the spine's box."""

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from vertebra_labeler.centre_line import PIXEL_MM
from vertebra_labeler.shared.base.volume import AIR_HU, Array, Volume
from vertebra_labeler.shared.nets.devices import to_array
from vertebra_labeler.shared.nets.resampling import grid_points, resampled, sample


@dataclass(frozen=True)
class Views:
    """Sagittal and coronal images of one size, with the head up."""

    images: Array  # (..., view, projection, row, column) Hounsfield units.
    corner: Array  # LPS of the first row and both first columns.

    def pixels(self, points: Array) -> Array:
        """The (row, sagittal column, coronal column) of each point."""
        return (np.reshape(points, (-1, 3)) - self.corner)[:, ::-1] * [-1, 1, 1] / PIXEL_MM

    def points(self, pixels: Array) -> Array:
        """The inverse of `pixels`."""
        return self.corner + (pixels * [-1, 1, 1])[:, ::-1] * PIXEL_MM


def make_views(
    scan: Volume,
    projection: str,
    heat: Volume | None,
    box: Array | None,
    slabs: int = 0,
    random: Generator | None = None,
) -> Views:
    """The scan's two views in that projection, given the localiser's heat and box if any.

    With `slabs`, there are that many pairs, each through a random half or more of the slices.
    """
    if projection != "naive" and box is not None:
        # The box bounds the slices, but not the height.
        column = box + np.array([[0, 0, -1e4], [0, 0, 1e4]])
        cube = resampled(scan.around(column, 4), PIXEL_MM).around(column, 0)
    else:
        cube = resampled(scan, PIXEL_MM)
    weights = _mean_weights(cube, heat) if projection == "localised+mean" else None
    columns = cube.shape[1:].max()
    before = (columns - cube.shape[1:]) // 2

    def image(axis: int) -> Array:
        size = cube.shape[axis]
        count = random.integers(-(-size // 2), size + 1) if random else size
        first = random.integers(size - count + 1) if random else 0
        slab = (slice(None),) * axis + (slice(first, first + count),)
        layers = [cube.voxels[slab].max(axis)]
        if weights is not None:
            layers.append(np.average(cube.voxels[slab], axis, weights[slab]))
        lead = before[2 - axis]
        padding = (0, 0), (0, 0), (lead, columns - cube.shape[3 - axis] - lead)
        return np.pad(np.array(layers)[:, ::-1], padding, constant_values=AIR_HU)

    sets = np.array([[image(2), image(1)] for _ in range(slabs or 1)]).round().astype(np.int16)
    return Views(sets if slabs else sets[0], cube.to_lps([cube.shape[0] - 1, *-before]))


def _mean_weights(cube: Volume, heat: Volume | None) -> Array:
    """Each voxel's weight in the mean projection: its heat, with a floor for rays without any."""
    weights = np.full(cube.shape, 1e-3, np.float32)
    if heat:
        # `sample` gives air outside a volume, so the heat is shifted to make that zero.
        shifted = heat.with_voxels(heat.voxels + AIR_HU)
        weights += to_array(sample(shifted, grid_points(cube))) - AIR_HU
    return weights
