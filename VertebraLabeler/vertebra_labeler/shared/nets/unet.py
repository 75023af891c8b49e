"""A light 3D U-net over cells of 2x2x2 voxels."""

import torch
from torch import nn

from .layers import Block, UpBlock, blocks

CELL = 2
CELL_VOXELS = CELL**3
SIZE_MULTIPLE = 8


def cells_as_channels(scans: torch.Tensor) -> torch.Tensor:
    """(batch, 1, z, y, x) scans on a grid of half the size, with a channel for each cell's voxel.

    That loses nothing, and a convolution of one channel would be far slower.
    """
    cells = scans[:, 0]
    for axis in (1, 2, 3):
        cells = cells.unfold(axis, CELL, CELL)
    return cells.flatten(4).permute(0, 4, 1, 2, 3)


def channels_as_cells(cells: torch.Tensor) -> torch.Tensor:
    """The inverse of `cells_as_channels`."""
    voxels = cells.unflatten(1, (CELL, CELL, CELL)).permute(0, 4, 1, 5, 2, 6, 3)
    return voxels.reshape(len(cells), 1, *(CELL * size for size in cells.shape[2:]))


class UNet(nn.Module):
    """From `inputs` to `outputs` channels for each cell, through three resolutions."""

    def __init__(self, inputs: int, outputs: int, width: int):
        super().__init__()
        self.fine = blocks(3, inputs, width, width)
        self.middle = nn.Sequential(
            Block(3, width, 2 * width, 2, stride=2, padding=0), blocks(3, 2 * width, 2 * width)
        )
        self.coarse = nn.Sequential(
            Block(3, 2 * width, 4 * width, 2, stride=2, padding=0), blocks(3, *[4 * width] * 3)
        )
        self.rise_middle = UpBlock(3, 4 * width, 2 * width)
        self.rise_fine = UpBlock(3, 2 * width, width)
        self.head = nn.Conv3d(width, outputs, 1)

    def forward(self, cells: torch.Tensor) -> torch.Tensor:
        return self.head(self.features(cells)).float()

    def features(self, cells: torch.Tensor) -> torch.Tensor:
        """What the head reads: `width` channels for each cell."""
        fine = self.fine(cells)
        middle = self.middle(fine)
        middle = self.rise_middle(self.coarse(middle), middle)
        return self.rise_fine(middle, fine)
