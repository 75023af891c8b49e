"""A grid of voxels placed in the patient."""

import itertools
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

__all__ = ["Volume"]

Array = NDArray[Any]
Centres = dict[str, Array]  # Level name to LPS millimetres, from the head down.
Move = Callable[[Array], Array]  # Takes rows of LPS points to their new places.

AIR_HU = -1000.0
LEFT, POSTERIOR, SUPERIOR = np.eye(3)


def unit(vectors: Array) -> Array:
    """The vectors along the last axis, scaled to a length of 1."""
    return vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-9)


def swap_lps_ras(points: ArrayLike) -> Array:
    """The same points in the other of DICOM's LPS and Slicer's RAS."""
    return np.multiply(points, [-1.0, -1.0, 1.0])


def transform(matrix: Array, points: ArrayLike) -> Array:
    """The (..., 3) points under a 4 x 4 affine matrix."""
    return np.asarray(points, float) @ matrix[:3, :3].T + matrix[:3, 3]


@dataclass(frozen=True)
class Volume:
    """A 3D array of voxels, and where each lies in the patient.

    Positions are DICOM's LPS: millimetres towards the patient's left, posterior and superior.

    Attributes:
        voxels: The values, which for a scan are Hounsfield units. `open_scan` keeps the stored
            order, (slice, row, column). After `read_scan` or `reoriented`, the axes run nearest to
            (superior, posterior, left).
        affine: The 4 x 4 matrix that takes an index into `voxels`, in that same order, to the
            position of the voxel's middle. Its axes may be skewed, as by a tilted gantry.

    Example:
        >>> volume = Volume.axial(np.zeros((10, 20, 30)), spacing=2, origin=(0, 0, 100))
        >>> volume.to_lps((5, 0, 1)).tolist()
        [2.0, 0.0, 110.0]
    """

    voxels: Array
    affine: Array

    @classmethod
    def axial(cls, voxels: Array, spacing: float, origin: ArrayLike) -> "Volume":
        """Cubic voxels indexed (superior, posterior, left), the first at the position `origin`."""
        affine = np.eye(4)
        affine[:3, :3] = np.eye(3)[::-1] * spacing
        affine[:3, 3] = origin
        return cls(voxels, affine)

    @property
    def shape(self) -> Array:
        """The number of voxels along each axis."""
        return np.array(self.voxels.shape)

    @property
    def spacing(self) -> Array:
        """Millimetres from one voxel to the next along each axis."""
        return np.linalg.norm(self.affine[:3, :3], axis=0)

    def to_lps(self, indices: ArrayLike) -> Array:
        """The positions of (..., 3) indices, which may be fractional."""
        return transform(self.affine, indices)

    def to_index(self, points: ArrayLike) -> Array:
        """The fractional indices of (..., 3) positions."""
        return transform(np.linalg.inv(self.affine), points)

    def corners(self) -> Array:
        """The positions of the grid's eight outer corners."""
        return self.to_lps(list(itertools.product(*[(-0.5, n - 0.5) for n in self.shape])))

    def points(self) -> Array:
        """The position of every voxel."""
        return self.to_lps(np.moveaxis(np.indices(self.voxels.shape), 0, -1))

    def depth_of(self, points: ArrayLike) -> Array:
        """Millimetres from each point to the nearer face along each axis; negative outside."""
        index = self.to_index(points)
        return np.minimum(index + 0.5, self.shape - 0.5 - index) * self.spacing

    def with_voxels(self, voxels: Array) -> "Volume":
        """Other voxels on the same grid."""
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
        voxels = self.voxels.transpose(order)
        affine = self.affine[:, [*order, 3]]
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
