"""A grid of voxels placed in the patient."""

import itertools
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

Array = NDArray[Any]
Centres = dict[str, Array]  # Level name to LPS millimetres, from the head down.
Move = Callable[[Array], Array]  # Takes rows of LPS points to their new places.

AIR_HU = -1000.0
LEFT, POSTERIOR, SUPERIOR = np.eye(3)


def unit(vectors: Array) -> Array:
    return vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-9)


def swap_lps_ras(points: ArrayLike) -> Array:
    """The same points in the other of DICOM's LPS and Slicer's RAS."""
    return np.multiply(points, [-1.0, -1.0, 1.0])


def transform(matrix: Array, points: ArrayLike) -> Array:
    return np.asarray(points, float) @ matrix[:3, :3].T + matrix[:3, 3]


@dataclass(frozen=True)
class Volume:
    """`affine` takes an index into `voxels` to LPS millimetres. Its axes may be skewed."""

    voxels: Array
    affine: Array

    @classmethod
    def axial(cls, voxels: Array, spacing: float, origin: ArrayLike) -> "Volume":
        """Cubic voxels, indexed (superior, posterior, left)."""
        affine = np.eye(4)
        affine[:3, :3] = np.eye(3)[::-1] * spacing
        affine[:3, 3] = origin
        return cls(voxels, affine)

    @property
    def shape(self) -> Array:
        return np.array(self.voxels.shape)

    @property
    def spacing(self) -> Array:
        return np.linalg.norm(self.affine[:3, :3], axis=0)

    def to_lps(self, indices: ArrayLike) -> Array:
        return transform(self.affine, indices)

    def to_index(self, points: ArrayLike) -> Array:
        return transform(np.linalg.inv(self.affine), points)

    def corners(self) -> Array:
        return self.to_lps(list(itertools.product(*[(-0.5, n - 0.5) for n in self.shape])))

    def points(self) -> Array:
        """The position of every voxel."""
        return self.to_lps(np.moveaxis(np.indices(self.voxels.shape), 0, -1))

    def depth_of(self, points: ArrayLike) -> Array:
        """Millimetres from each point to the nearer face along each axis; negative outside."""
        index = self.to_index(points)
        return np.minimum(index + 0.5, self.shape - 0.5 - index) * self.spacing

    def with_voxels(self, voxels: Array) -> "Volume":
        return Volume(voxels, self.affine)

    def cropped(self, start: ArrayLike, stop: ArrayLike) -> "Volume":
        """A view of the voxels in [start, stop), cut to the grid."""
        low, high = (np.clip(bound, 0, self.shape).astype(int) for bound in (start, stop))
        affine = self.affine.copy()
        affine[:3, 3] = self.to_lps(low)
        return Volume(self.voxels[tuple(map(slice, low, high))], affine)

    def around(self, points: ArrayLike, margin: float) -> "Volume":
        """A view of the voxels that hold the points, with a margin in millimetres."""
        index = self.to_index(points).reshape(-1, 3)
        reach = margin / self.spacing
        return self.cropped(np.floor(index.min(0) - reach), np.ceil(index.max(0) + reach) + 1)

    def reoriented(self) -> "Volume":
        """A view whose axes run nearest to (superior, posterior, left), however it was stored."""
        directions = (self.affine[:3, :3] / self.spacing)[::-1]
        order = max(
            itertools.permutations(range(3)),
            key=lambda axes: np.abs(directions[range(3), axes]).sum(),
        )
        voxels, affine = self.voxels.transpose(order), self.affine[:, [*order, 3]]
        for axis in np.flatnonzero(directions[range(3), order] < 0).tolist():
            voxels = np.flip(voxels, axis)
            affine[:, 3] += affine[:, axis] * (voxels.shape[axis] - 1)
            affine[:, axis] *= -1
        return Volume(voxels, affine)

    def without_empty_slices(self) -> "Volume":
        """A view without the air-only slices that pad the two ends of the first axis."""
        filled = np.flatnonzero((self.voxels > AIR_HU / 2).any(axis=(1, 2)))
        if not len(filled):
            return self
        return self.cropped((filled[0], 0, 0), (filled[-1] + 1, *self.shape[1:]))
