"""The networks that find bone, name it, and outline one vertebra."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import torch
from torch import nn
from torch.nn import functional

from bone_masking.kinds import Kind
from vertebra_labeler.shared.nets.loading import Networks
from vertebra_labeler.shared.nets.unet import (
    CELL,
    CELL_VOXELS,
    SIZE_MULTIPLE,
    UNet,
    cells_as_channels,
    channels_as_cells,
)

from .structures import Structure

GUIDES = 8
# An overview's voxel is this many working voxels wide, so its cells match the U-net's coarsest.
OVERVIEW_STEP = SIZE_MULTIPLE // CELL
NAMING_STEP = 3  # The naming network sees blocks of this many working voxels a side.
IN_SCAN = 0.25  # Added to an overview, so that air differs from the zeros beyond the scan.


class BoneOutput(NamedTuple):
    bone: torch.Tensor  # (batch, 1, *voxels) logits
    structures: torch.Tensor  # (batch, structure, *cells) logits
    overview: torch.Tensor  # (batch, bone and structures, *cells of the overview) logits


class _Context(nn.Module):
    """A second U-net, which sees a third of a metre of the body in 12 mm cells."""

    def __init__(self, width: int):
        super().__init__()
        self.unet = UNet(CELL_VOXELS, width, max(width // 2, 2))
        self.hints = nn.Conv3d(width, 4 * width, 1, bias=False)
        nn.init.zeros_(self.hints.weight)
        # Naming structures is what teaches both U-nets anatomy. Masking does not read the names.
        self.coarse_names = nn.Conv3d(width, 1 + len(Structure), 1)
        self.fine_names = nn.Conv3d(width, len(Structure), 1)

    def forward(self, overviews: torch.Tensor) -> torch.Tensor:
        return self.unet(cells_as_channels(overviews)).to(overviews.dtype)


class BoneNetwork(UNet):
    """Finds bone on the working grid, helped by features of a coarse overview of the whole scan."""

    format_version = 2

    def __init__(self, width: int):
        super().__init__(CELL_VOXELS, CELL_VOXELS, width)
        self.context = _Context(width)

    def forward(self, patches: torch.Tensor) -> BoneOutput:  # type: ignore[override]
        """For training. Channel 0 is a patch, and channel 1 an overview with the same middle."""
        context = self.context(patches[:, 1:])
        cells = patches.shape[-1] // SIZE_MULTIPLE
        first = (context.shape[-1] - cells) // 2
        middle = slice(first, first + cells)
        features = self._hinted_features(patches[:, :1], context[..., middle, middle, middle])
        return BoneOutput(
            channels_as_cells(self.head(features).float()),
            self.context.fine_names(features).float(),
            self.context.coarse_names(context).float(),
        )

    def logits(self, scans: torch.Tensor, context: torch.Tensor) -> torch.Tensor:
        """The logit of bone at each voxel. `context` has a cell for each 8 x 8 x 8 of them."""
        return channels_as_cells(self.head(self._hinted_features(scans, context)))

    def _hinted_features(self, scans: torch.Tensor, context: torch.Tensor) -> torch.Tensor:
        fine = self.fine(cells_as_channels(scans))
        middle = self.middle(fine)
        shrink, blend = self.coarse
        coarse = blend(shrink(middle) + self.context.hints(context))
        return self.rise_fine(self.rise_middle(coarse, middle), fine)

    def load_state_dict(self, state_dict: Mapping[str, Any], *args: Any, **options: Any) -> Any:
        """Format 1 had no context. It gets a new one, which changes nothing until it is trained."""
        if not any(key.startswith("context.") for key in state_dict):
            state_dict = {**self.context.state_dict(prefix="context."), **state_dict}
        return super().load_state_dict(state_dict, *args, **options)


class VertebraNetwork(UNet):
    """Outlines the vertebra that its guides point to. Takes `vertebra_patches.network_input`."""

    def __init__(self, width: int):
        super().__init__(CELL_VOXELS + GUIDES, CELL_VOXELS, width)

    def forward(self, cells: torch.Tensor) -> torch.Tensor:
        return channels_as_cells(super().forward(cells))


class NamingNetwork(UNet):
    """Says which kind of bone, of which side, each block of a mask is. It sees about 30 cm."""

    def __init__(self, width: int):
        super().__init__(2 * CELL_VOXELS, CELL_VOXELS * (len(Kind) + 1), width)

    def forward(self, blocks: torch.Tensor) -> torch.Tensor:
        """A row of logits for each masked block, in order: one for each `Kind`, and one for left.

        Channel 0 is the masked share of each block, and channel 1 the scan.
        """
        cells = torch.cat([cells_as_channels(channel) for channel in blocks.split(1, 1)], 1)
        sample, *index = torch.nonzero(blocks[:, 0] > 0, as_tuple=True)
        # Few cells hold bone, so the head is applied to those alone.
        features = self.features(cells).movedim(1, -1)[sample, *(axis // CELL for axis in index)]
        logits = functional.linear(features, self.head.weight.flatten(1), self.head.bias)
        up, back, left = (axis % CELL for axis in index)
        corner = (up * CELL + back) * CELL + left
        return logits.unflatten(1, (CELL_VOXELS, -1))[torch.arange(len(corner)), corner].float()


NETWORKS: Networks = {
    "naming": lambda settings: NamingNetwork(settings["width"]),
    "bone": lambda settings: BoneNetwork(settings["width"]),
    "vertebra": lambda settings: VertebraNetwork(settings["width"]),
}
