"""Sampling a scan at arbitrary points, without a full-resolution float copy of it."""

import numpy as np
import torch
from numpy.typing import ArrayLike
from torch.nn import functional

from vertebra_labeler.shared.base.volume import AIR_HU, Volume

from .devices import to_array, to_tensor

METAL_HU = 3000.0
_BINNING_SLACK = 1.15  # A block may be this much wider than asked, so 2 x 1.1 mm serves for 2 mm.
_CHUNK_VOXELS = 1 << 20  # Small enough to stay in the processor's cache.


def binned(volume: Volume, factors: ArrayLike) -> Volume:
    """Means of whole blocks of voxels, as float32 between air and metal."""
    block = np.clip(factors, 1, volume.shape).astype(int)
    shape = volume.shape // block
    means = np.empty(shape, np.float32)
    step = max(1, _CHUNK_VOXELS // (volume.voxels[0].size * block[0]))
    for start in range(0, shape[0], step):
        stop = min(start + step, shape[0])
        slab = volume.voxels[start * block[0] : stop * block[0]]
        values = to_tensor(np.array(slab, np.float32, order="C"))
        values.nan_to_num_(AIR_HU).clamp_(AIR_HU, METAL_HU)
        for axis, (size, count) in enumerate(zip(block, (stop - start, *shape[1:]), strict=True)):
            if size > 1:
                parts = values.narrow(axis, 0, size * count).unflatten(axis, (count, size))
                first, *others = parts.unbind(axis + 1)
                values = sum(others, first)
        means[start:stop] = to_array(values / float(block.prod()))
    affine = volume.affine * [*block, 1]
    affine[:3, 3] = volume.to_lps((block - 1) / 2)
    return Volume(means, affine)


def binned_for(volume: Volume, spacing: float) -> Volume:
    """The volume binned as far as sampling at `spacing` allows, so that noise averages out."""
    return binned(volume, _BINNING_SLACK * spacing / volume.spacing)


def sample(volume: Volume, points: torch.Tensor) -> torch.Tensor:
    """Trilinear values at a (depth, height, width, 3) grid of LPS points; air outside."""
    to_index = np.linalg.inv(volume.affine)[:3]
    to_index[:, 3] += 0.5
    to_grid = to_tensor((2 * to_index / volume.shape[:, None] - [0, 0, 0, 1])[::-1])
    # Coordinates first: torch is slow on an innermost axis of three.
    grid = torch.addmm(to_grid[:, 3:], to_grid[:, :3], points.reshape(-1, 3).T).T
    above_air = to_tensor(volume.voxels) - AIR_HU
    values = functional.grid_sample(
        above_air[None, None], grid.unflatten(0, points.shape[:-1])[None], align_corners=False
    )
    return values[0, 0].add_(AIR_HU)


def grid_points(volume: Volume) -> torch.Tensor:
    """The position of every voxel, in the form that `sample` takes."""
    steps = to_tensor(volume.affine[:3].T)
    first, second, third = (
        torch.arange(size)[:, None] * steps[axis] for axis, size in enumerate(volume.voxels.shape)
    )
    return (first + steps[3])[:, None, None] + (second[:, None] + third)


def resampled(volume: Volume, spacing: float) -> Volume:
    """The whole volume on an axial grid of cubic voxels."""
    corners = volume.corners()
    low, high = corners.min(0), corners.max(0)
    size = np.maximum(np.round((high - low) / spacing), 1).astype(int)
    origin = (low + high - (size - 1) * spacing) / 2
    grid = Volume.axial(np.empty(size[::-1], np.float32), spacing, origin)
    return grid.with_voxels(to_array(sample(binned_for(volume, spacing), grid_points(grid))))


def network_scale(hounsfield: torch.Tensor) -> torch.Tensor:
    """Hounsfield units as the networks take them, from 0 to 2.3.

    Most of the range goes to soft tissue and marrow. Air is 0, like a convolution's padding.
    """
    lung = (hounsfield.clamp(AIR_HU, -200) - AIR_HU) * (0.3 / 800)
    tissue = (hounsfield.clamp(-200, 400) + 200) * (1.2 / 600)
    cortex = (hounsfield.clamp(400, 1400) - 400) * (0.8 / 1000)
    return lung + tissue + cortex
