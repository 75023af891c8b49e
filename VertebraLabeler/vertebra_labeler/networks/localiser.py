"""A light 3D U-net that finds the spine, and which way the patient faces."""

import torch
from torch import nn

from .layers import Block, Rise, blocks

VOXEL_MM = 4.0
OUTPUT_STRIDE = 2
SIZE_MULTIPLE = 8


def _cells_as_channels(scans: torch.Tensor) -> torch.Tensor:
    """Halves the grid and loses nothing. A convolution of one channel would be far slower."""
    cells = scans[:, 0]
    for axis in (1, 2, 3):
        cells = cells.unfold(axis, OUTPUT_STRIDE, OUTPUT_STRIDE)
    return cells.flatten(4).permute(0, 4, 1, 2, 3)


class Localiser(nn.Module):
    """Output channels: the heat map's logit, and the posterior direction (x, y)."""

    def __init__(self, width: int):
        super().__init__()
        self.fine = blocks(3, OUTPUT_STRIDE**3, width, width)
        self.middle = nn.Sequential(
            Block(3, width, 2 * width, 2, stride=2, padding=0), blocks(3, 2 * width, 2 * width)
        )
        self.coarse = nn.Sequential(
            Block(3, 2 * width, 4 * width, 2, stride=2, padding=0), blocks(3, *[4 * width] * 3)
        )
        self.rise_middle = Rise(3, 4 * width, 2 * width)
        self.rise_fine = Rise(3, 2 * width, width)
        self.head = nn.Conv3d(width, 3, 1)

    def forward(self, scans: torch.Tensor) -> torch.Tensor:
        fine = self.fine(_cells_as_channels(scans))
        middle = self.middle(fine)
        middle = self.rise_middle(self.coarse(middle), middle)
        return self.head(self.rise_fine(middle, fine)).float()
