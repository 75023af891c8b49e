"""Stacking slices into a volume."""

import functools
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import SimpleITK as sitk

from vertebra_labeler.errors import ScanError
from vertebra_labeler.reading.itk_images import shared_array
from vertebra_labeler.shared.base.scan_checks import check_grid
from vertebra_labeler.shared.base.volume import Array, Volume

from .phases import heights_of
from .slices import Slice

_LONGEST_GAP_MM = 10.5  # A wider one could hide a neck vertebra.
_EVEN_TOLERANCE_MM = 0.1
_MOST_PLANES_PER_SLICE = 4


def stacked(slices: Sequence[Slice]) -> tuple[Volume, str]:
    """Slices go where their positions say, so gantry tilt becomes a skewed axis.

    Also gives a sentence if planes had to be interpolated.
    """
    if len(slices) < 2:
        check_grid(slices[0].size, (1, 1))
    affine, origins = slices[0].affine.copy(), np.array([each.affine[:3, 3] for each in slices])
    heights = heights_of(slices)
    heights -= heights[0]
    gaps = np.diff(heights)
    if gaps.max() > _LONGEST_GAP_MM:
        raise ScanError(f"slices are missing: its series has a gap of {gaps.max():.0f} mm")

    even = np.abs(heights - np.linspace(0, heights[-1], len(slices))).max() < _EVEN_TOLERANCE_MM
    count = len(slices) if even else round(heights[-1] / np.quantile(gaps, 0.25)) + 1
    count = min(count, _MOST_PLANES_PER_SLICE * len(slices))
    affine[:3, 0], affine[:3, 3] = (origins[-1] - origins[0]) / (count - 1), origins[0]
    size = (*slices[0].size, count)
    check_grid(size, np.linalg.norm(affine[:3, 2::-1], axis=0))
    astray = origins - origins[0] - np.outer(heights / heights[-1], origins[-1] - origins[0])
    if np.abs(astray).max() > 1:
        raise ScanError("its slices do not line up: parts of its series have other fields of view")

    read_file = functools.lru_cache(maxsize=2)(_read_pixels)

    def plane(each: Slice) -> Array:
        pixels = read_file(each.path)[each.frame or 0]
        if each.rescale != (1, 0):
            pixels = pixels * each.rescale[0] + each.rescale[1]
        return pixels if pixels.dtype == np.int16 else np.clip(pixels, -1024, 32767).round()

    voxels = np.empty(size[::-1], np.int16)
    places = np.interp(np.linspace(0, heights[-1], count), heights, range(len(slices)))
    for index, place in enumerate(places):
        if abs(place - round(place)) < 0.05:
            voxels[index] = plane(slices[round(place)])
        else:
            lower, upper = plane(slices[int(place)]), plane(slices[int(place) + 1])
            voxels[index] = np.round(lower * (1 - place % 1) + upper * (place % 1))
    uneven = f"Its slices are {gaps.min():.1f} to {gaps.max():.1f} mm apart, and were interpolated."
    return Volume(voxels, affine), "" if even else uneven


def _read_pixels(path: Path) -> Array:
    try:
        return shared_array(sitk.ReadImage(str(path), imageIO="GDCMImageIO"))
    except RuntimeError as error:
        raise ScanError(f"{path.name} is truncated or damaged") from error
