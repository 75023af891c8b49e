"""The two networks. Each gives a logit for every voxel."""

import torch

from vertebra_labeler.shared.nets.loading import Networks
from vertebra_labeler.shared.nets.unet import (
    CELL_VOXELS,
    UNet,
    cells_as_channels,
    channels_as_cells,
)

GUIDES = 8


class BoneNetwork(UNet):
    def __init__(self, width: int):
        super().__init__(CELL_VOXELS, CELL_VOXELS, width)

    def forward(self, scans: torch.Tensor) -> torch.Tensor:
        return channels_as_cells(super().forward(cells_as_channels(scans)))


class VertebraNetwork(UNet):
    """Outlines the vertebra that its guides point to. Takes `vertebra_patches.network_input`."""

    def __init__(self, width: int):
        super().__init__(CELL_VOXELS + GUIDES, CELL_VOXELS, width)

    def forward(self, cells: torch.Tensor) -> torch.Tensor:
        return channels_as_cells(super().forward(cells))


NETWORKS: Networks = {
    "bone": lambda settings: BoneNetwork(settings["width"]),
    "vertebra": lambda settings: VertebraNetwork(settings["width"]),
}
