"""The spine's centre line, and the frames that straighten it."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from .shared.base.volume import SUPERIOR, Array, unit

PIXEL_MM = 2.0
_SMOOTHING_MM = 10.0
_DIRECTION_SMOOTHING_MM = 16.0  # Stiffer than the line, so that cross-sections seldom fold.
_END_MM = 25  # About one vertebra, which gives an end its direction.


def interpolated(at: ArrayLike, knots: Array, values: Array) -> Array:
    """Rows of `values`, which belong to `knots`, linearly interpolated at other places."""
    return np.stack([np.interp(at, knots, column) for column in values.T], -1)  # type: ignore[arg-type]


def arc_lengths(points: Array) -> Array:
    """The distance along a polyline to each of its points."""
    return np.r_[0, np.linalg.norm(np.diff(points, axis=0), axis=1).cumsum()]


def evenly_spaced(points: Array, step: float) -> Array:
    """Points along a polyline, `step` millimetres apart."""
    lengths = arc_lengths(points)
    return interpolated(np.arange(0, lengths[-1] + step / 2, step), lengths, points)


def extended(points: Array, above: float, below: float, down: Array = -SUPERIOR) -> Array:
    """The polyline carried on past both ends, in the direction of its last stretch."""
    lengths = arc_lengths(points)
    inner = interpolated([_END_MM, lengths[-1] - _END_MM], lengths, points)
    # `down` settles a line too short to have a direction of its own.
    top, bottom = unit(np.array([points[0] - inner[0] - down, points[-1] - inner[1] + down]))
    return np.vstack([points[0] + above * top, points, points[-1] + below * bottom])


def smoothed(values: Array, sigma: float) -> Array:
    """Gaussian smoothing along the first axis that keeps a straight line straight at its ends."""
    reach = int(3 * sigma) + 1
    kernel = np.exp(-0.5 * (np.arange(-reach, reach + 1) / sigma) ** 2)
    padded = np.pad(values, ((reach, reach), (0, 0)), "reflect", reflect_type="odd")
    return np.lib.stride_tricks.sliding_window_view(padded, len(kernel), 0) @ kernel / kernel.sum()


@dataclass(frozen=True)
class CentreLine:
    """One cross-section for each row of a straightened view, from the head down.

    Each array is (row, 3), in LPS: the section's middle, and the patient's two directions in it.
    """

    points: Array
    left: Array
    posterior: Array

    @classmethod
    def through(cls, points: Array, left: Array, down: Array, margin: float) -> "CentreLine":
        """A smooth line along `points`, running on for `margin` millimetres past both ends."""
        line = evenly_spaced(extended(points, margin, margin, down), PIXEL_MM)
        line = evenly_spaced(smoothed(line, _SMOOTHING_MM / PIXEL_MM), PIXEL_MM)
        along = unit(np.gradient(smoothed(line, _DIRECTION_SMOOTHING_MM / PIXEL_MM), axis=0))
        posterior = unit(np.cross(left, along))
        return cls(line, np.cross(along, posterior), posterior)

    def __len__(self) -> int:
        return len(self.points)

    def at(self, rows: Array) -> "CentreLine":
        """The cross-sections at fractional rows."""
        knots = np.arange(len(self))
        parts = (self.points, self.left, self.posterior)
        return CentreLine(*(interpolated(rows, knots, part) for part in parts))

    def upended(self) -> "CentreLine":
        """The same line for a patient whose head is at the other end."""
        return CentreLine(self.points[::-1], -self.left[::-1], self.posterior[::-1])

    def turned(self, radians: float) -> "CentreLine":
        """The same line with its cross-sections turned, from left towards posterior."""
        cos, sin = np.cos(radians), np.sin(radians)
        return CentreLine(
            self.points,
            cos * self.left + sin * self.posterior,
            cos * self.posterior - sin * self.left,
        )

    def displaced(self, left: Array, posterior: Array) -> Array:
        """The point of each cross-section that lies so many millimetres off the line."""
        return self.points + left[:, None] * self.left + posterior[:, None] * self.posterior

    def locate(self, points: Array) -> Array:
        """The (row, left, posterior) coordinates of each point: the inverse of `displaced`."""
        rows = np.linalg.norm(points[:, None] - self.points, axis=-1).argmin(1)
        along = np.gradient(self.points, axis=0)
        axes = np.stack([along[rows], self.left[rows], self.posterior[rows]], -1)
        located = np.linalg.solve(axes, (points - self.points[rows])[..., None])[..., 0]
        located[:, 0] += rows
        return located
