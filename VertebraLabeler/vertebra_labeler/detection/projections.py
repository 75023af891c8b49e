"""Sagittal and coronal projections of the straightened spine: the Btrfly's input."""

import numpy as np
import torch

from vertebra_labeler.centre_line import PIXEL_MM, CentreLine
from vertebra_labeler.shared.base.volume import Array, Volume
from vertebra_labeler.shared.nets.devices import to_tensor
from vertebra_labeler.shared.nets.resampling import binned_for, network_scale, sample

COLUMNS = 64
SLABS = 8
REACH_MM = COLUMNS * PIXEL_MM / 2
_SPARE_MM = 12  # The line of the second look differs a little from the first.

# Each slab is (from, to) in millimetres off the line. Means show discs; maxima show ribs.
_SAGITTAL_MEANS = ((0, 4), (4, 10), (10, 16))  # Both sides together.
_SAGITTAL_MAXIMA = ((0, 24), (16, 24), (24, 34), (34, 46), (46, 64))
_CORONAL_MEANS = ((-14, -4), (-4, 6))  # Positive is posterior.
_CORONAL_MAXIMA = ((-30, 6), (6, 14), (14, 22), (22, 30), (30, 40), (40, 60))


def column_offsets(columns: int = COLUMNS) -> Array:
    """Millimetres from the line to the middle of each column."""
    return (np.arange(columns) - (columns - 1) / 2) * PIXEL_MM


def spine_region(scan: Volume, points: Array) -> Volume:
    """The part of the scan that projections along `points` read, binned to their resolution."""
    return binned_for(scan.around(points, REACH_MM + _SPARE_MM), PIXEL_MM)


def section_points(line: CentreLine, posterior_mm: Array, left_mm: Array) -> torch.Tensor:
    """The (row, posterior, left, 3) LPS points that lie at these offsets from the line."""
    points, left, posterior = (
        to_tensor(part.T)[..., None] for part in (line.points, line.left, line.posterior)
    )
    behind, beside = points + to_tensor(posterior_mm) * posterior, to_tensor(left_mm) * left
    return (behind[..., None] + beside[:, :, None]).permute(1, 2, 3, 0)


def straighten(region: Volume, line: CentreLine) -> torch.Tensor:
    """Hounsfield units on a (row, posterior, left) grid."""
    return sample(region, section_points(line, column_offsets(), column_offsets()))


def project(straight: torch.Tensor) -> torch.Tensor:
    """A (view, slab, row, column) stack: sagittal first, then coronal."""
    half = COLUMNS // 2

    def columns(slab: tuple[int, int], origin: int) -> slice:
        return slice(*(origin + round(mm / PIXEL_MM) for mm in slab))

    # The summed axis goes first, where torch reduces fastest.
    by_depth = straight.permute(1, 0, 2)
    by_side = straight.permute(2, 0, 1).contiguous()
    sides = torch.stack([by_side[half:], by_side[:half].flip(0)], 1)
    sagittal = [sides[columns(slab, 0)].mean((0, 1)) for slab in _SAGITTAL_MEANS]
    sagittal += [sides[columns(slab, 0)].amax((0, 1)) for slab in _SAGITTAL_MAXIMA]
    coronal = [by_depth[columns(slab, half)].mean(0) for slab in _CORONAL_MEANS]
    coronal += [by_depth[columns(slab, half)].amax(0) for slab in _CORONAL_MAXIMA]
    return network_scale(torch.stack([torch.stack(sagittal), torch.stack(coronal)]))


def mirrored(views: torch.Tensor) -> torch.Tensor:
    """The projections of the same spine with left and right exchanged."""
    return torch.stack([views[0], views[1].flip(-1)])
