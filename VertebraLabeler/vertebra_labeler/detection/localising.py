"""Finding the spine in a whole scan."""

from dataclasses import dataclass

import numpy as np
import torch
from torch import nn
from torch.nn import functional

from vertebra_labeler.centre_line import CentreLine, evenly_spaced, extended
from vertebra_labeler.shared.base.volume import AIR_HU, SUPERIOR, Array, Centres, Volume, unit
from vertebra_labeler.shared.nets.devices import to_array, to_tensor
from vertebra_labeler.shared.nets.layers import run
from vertebra_labeler.shared.nets.resampling import grid_points, network_scale, resampled
from vertebra_labeler.shared.nets.unet import (
    CELL,
    CELL_VOXELS,
    SIZE_MULTIPLE,
    UNet,
    cells_as_channels,
)

LINE_MARGIN_MM = 30.0
HEAT_SIGMA_MM = 11.0
_BOX_HEAT = 0.5  # The paper's threshold.
_RIDGE_HEAT = 0.33  # A ridge gains from cells above this, so it bridges short weak stretches.
_CERTAIN_HEAT = 0.74  # Held-out spines peak above 0.8, and other bones below 0.7.
_CERTAIN_SLICES = 2
_BOX_PADDING_MM = 20.0
_UNMARKED_SPINE_MM = 35.0  # About one vertebra.
_RIDGE_REACH = 2  # Cells that the ridge may move sideways from one slice to the next.
VOXEL_MM = 4.0


@dataclass(frozen=True)
class Spine:
    """Where the localiser sees the spine."""

    heat: Volume
    ridge: Array  # The heat map's crest, one LPS point a slice, in the order the header calls down.
    posterior: Array  # The patient's back, as the anatomy shows it.

    def box(self) -> Array:
        """The low and high LPS corners of a box around the spine."""
        return box_of_heat(self.heat)

    def line(self) -> CentreLine:
        """A smooth line along the ridge, for the Btrfly's first look."""
        left = np.cross(-SUPERIOR, self.posterior)
        return CentreLine.through(self.ridge, left, -SUPERIOR, LINE_MARGIN_MM)


def box_of_heat(heat: Volume) -> Array:
    """The paper's padded bounding box, as its low and high LPS corners."""
    hot = heat.to_lps(np.argwhere(heat.voxels >= min(_BOX_HEAT, heat.voxels.max())))
    return np.array([hot.min(0) - _BOX_PADDING_MM, hot.max(0) + _BOX_PADDING_MM])


def heat_at(centres: Centres, scan: Volume, cells: torch.Tensor, sigma: float) -> torch.Tensor:
    """The localiser's target at some points."""
    if not centres:
        return torch.zeros(cells.shape[:-1])
    # The spine goes on past the last marked centre, unless that is its end.
    above, below = (0.0 if end in centres else _UNMARKED_SPINE_MM for end in ("C1", "S2"))
    points = extended(np.array(list(centres.values())), above, below)
    line = to_tensor(evenly_spaced(points, VOXEL_MM))
    distance = torch.cdist(cells.reshape(-1, 3), line).amin(1).view(cells.shape[:-1])
    heights = scan.corners()[:, 2]
    in_scan = (cells[..., 2] > heights.min() - 2) & (cells[..., 2] < heights.max() + 2)
    return torch.exp(-0.5 * (distance / sigma) ** 2) * in_scan


def true_heat(centres: Centres, scan: Volume) -> Volume:
    """The heat map that a perfect localiser would give."""
    points = np.array(list(centres.values()))
    margin = 60  # Millimetres, at which the heat has died away.
    low = points.min(0) - margin
    size = (np.ptp(points, axis=0) + 2 * margin) // VOXEL_MM
    grid = Volume.axial(np.empty(size.astype(int)[::-1]), VOXEL_MM, low)
    return grid.with_voxels(to_array(heat_at(centres, scan, grid_points(grid), HEAT_SIGMA_MM)))


@torch.no_grad()
def localise(network: nn.Module, scan: Volume) -> Spine | None:
    """The spine, or None when the scan holds none."""
    body = _cut_to_body(resampled(scan, VOXEL_MM))
    if body is None:
        return None
    padding = [amount for size in body.shape[::-1] for amount in (0, int(-size % SIZE_MULTIPLE))]
    padded = functional.pad(network_scale(to_tensor(body.voxels)), padding)
    output = run(network, padded[None, None])[0].cpu()
    first_cell = body.to_lps(np.full(3, (CELL - 1) / 2))
    heat = Volume.axial(to_array(output[0].sigmoid()), VOXEL_MM * CELL, first_cell)

    cells = _best_ridge(heat.voxels)
    strengths = heat.voxels[tuple(cells.T)]
    if (strengths >= _CERTAIN_HEAT).sum() < _CERTAIN_SLICES:
        return None
    x, y = np.average(to_array(output[1:])[:, *cells.T], 1, strengths**2)
    ridge = heat.to_lps([_crest(heat.voxels, cell) for cell in cells[strengths > _RIDGE_HEAT]])
    return Spine(heat, ridge, unit(np.array([x, y, 0])))


def _cut_to_body(overview: Volume) -> Volume | None:
    """The box around all that is not air, with two voxels to spare. None if all is air."""
    filled = overview.voxels > AIR_HU / 2
    if not filled.any():
        return None
    spans = [np.flatnonzero(filled.any(others)) for others in ((1, 2), (0, 2), (0, 1))]
    return overview.cropped([span[0] - 2 for span in spans], [span[-1] + 3 for span in spans])


def _best_ridge(heat: Array) -> Array:
    """The cells, one a slice from the top down, of the connected path that gathers most heat."""
    totals, came_from = [], []
    total = torch.zeros(heat.shape[1:])
    for gain in to_tensor(heat) - _RIDGE_HEAT:
        best, source = functional.max_pool2d(
            total[None], 2 * _RIDGE_REACH + 1, 1, _RIDGE_REACH, return_indices=True
        )
        came_from.append(torch.where(best[0] > 0, source[0], -1).flatten())
        total = gain + best[0].clamp(min=0)
        totals.append(total.flatten())
    plane, cell = divmod(int(torch.stack(totals).argmax()), total.numel())
    path = []
    while cell >= 0:
        path.append((plane, *divmod(cell, heat.shape[2])))
        cell = int(came_from[plane][cell])
        plane -= 1
    return np.array(path)


def _crest(heat: Array, cell: Array) -> Array:
    """The sub-voxel position of the ridge within its slice."""
    low = np.maximum(cell[1:] - 2, 0)
    window = heat[cell[0], low[0] : cell[1] + 3, low[1] : cell[2] + 3] ** 2
    return np.r_[cell[0], low + (np.indices(window.shape) * window).sum((1, 2)) / window.sum()]


class Localiser(UNet):
    """A 3D U-net that gives each cell a heat logit and the posterior direction's (x, y)."""

    def __init__(self, width: int):
        super().__init__(CELL_VOXELS, 3, width)

    def forward(self, scans: torch.Tensor) -> torch.Tensor:
        return super().forward(cells_as_channels(scans))
