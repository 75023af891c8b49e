"""The network that finds the spine, and which way the patient faces."""

import torch

from vertebra_labeler.shared.nets.unet import CELL_VOXELS, UNet, cells_as_channels

VOXEL_MM = 4.0


class Localiser(UNet):
    """Output channels, for each cell: the heat map's logit, and the posterior direction (x, y)."""

    def __init__(self, width: int):
        super().__init__(CELL_VOXELS, 3, width)

    def forward(self, scans: torch.Tensor) -> torch.Tensor:
        return super().forward(cells_as_channels(scans))
