"""Stacking slices into a volume."""

from collections.abc import Sequence

import numpy as np

from vertebra_labeler.errors import ScanError
from vertebra_labeler.shared.base.scan_checks import check_grid
from vertebra_labeler.shared.base.volume import Array, Volume

from .pixels import plane_reader
from .slices import LONGEST_GAP_MM, Slice, heights_of

_EVEN_TOLERANCE_MM = 0.1
_MOST_SIDESTEP_MM = 1
_MOST_PLANES_PER_SLICE = 4
_NEAR_ENOUGH = 0.05  # A plane within this share of a gap from a slice is that slice.


def stacked(slices: Sequence[Slice]) -> tuple[Volume, str]:
    """The volume of slices in order of position, and a sentence if planes were interpolated.

    Slices go where their positions say, so gantry tilt becomes a skewed axis.
    """
    if len(slices) < 2:
        check_grid(slices[0].size, (1, 1))
    origins = np.array([each.affine[:3, 3] for each in slices])
    heights = heights_of(slices)
    heights -= heights[0]
    _check_positions(origins, heights)

    gaps = np.diff(heights)
    count, note = len(slices), ""
    if not is_even(heights):
        fine_spacing = np.quantile(gaps, 0.25)
        count = min(round(heights[-1] / fine_spacing) + 1, _MOST_PLANES_PER_SLICE * len(slices))
        note = (
            f"Its slices are {gaps.min():.1f} to {gaps.max():.1f} mm apart, and were interpolated."
        )
    affine = slices[0].affine.copy()
    affine[:3, 0] = (origins[-1] - origins[0]) / (count - 1)
    check_grid((*slices[0].size, count), np.linalg.norm(affine[:3, 2::-1], axis=0))
    places = np.interp(np.linspace(0, heights[-1], count), heights, range(len(slices)))
    return Volume(_planes_at(places, slices), affine), note


def is_even(heights: Array) -> bool:
    """Whether slices at these heights are evenly spaced, but for rounding."""
    even = np.linspace(heights[0], heights[-1], len(heights))
    return bool(np.abs(heights - even).max() < _EVEN_TOLERANCE_MM)


def _check_positions(origins: Array, heights: Array) -> None:
    """Refuses slices that lie too far apart, or not along one line. The first height is 0."""
    gaps = np.diff(heights)
    if gaps.min() > LONGEST_GAP_MM:
        raise ScanError(
            f"its slices leave a gap of {gaps.min():.0f} mm each, which could hide a vertebra: "
            "use a series with thinner slices"
        )
    if gaps.max() > LONGEST_GAP_MM:
        raise ScanError(
            f"slices are missing: its series has a gap of {gaps.max():.0f} mm: export it again"
        )
    line = origins[0] + np.outer(heights / heights[-1], origins[-1] - origins[0])
    if np.abs(origins - line).max() > _MOST_SIDESTEP_MM:
        raise ScanError(
            "its slices do not line up, as parts of its series have other fields of view: put "
            "each part's files in a folder of their own"
        )


def _planes_at(places: Array, slices: Sequence[Slice]) -> Array:
    """A plane for each place, which is an index into the slices and may lie between two."""
    read_plane = plane_reader()
    voxels = np.empty((len(places), *slices[0].size[::-1]), np.int16)
    for index, place in enumerate(places):
        if abs(place - round(place)) < _NEAR_ENOUGH:
            voxels[index] = read_plane(slices[round(place)])
        else:
            lower, upper = read_plane(slices[int(place)]), read_plane(slices[int(place) + 1])
            voxels[index] = np.round(lower * (1 - place % 1) + upper * (place % 1))
    return voxels
