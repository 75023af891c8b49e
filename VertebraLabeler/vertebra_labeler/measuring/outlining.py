"""The outline network, which outlines the vertebra at a site."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import nn

from vertebra_labeler.shared.base.volume import Volume
from vertebra_labeler.shared.nets.devices import to_array, to_tensor
from vertebra_labeler.shared.nets.layers import run
from vertebra_labeler.shared.nets.resampling import binned_for, grid_points, network_scale, sample
from vertebra_labeler.shared.nets.unet import (
    CELL,
    CELL_VOXELS,
    UNet,
    cells_as_channels,
    channels_as_cells,
)

from .sites import Site

SHIPPED_WEIGHTS = Path(__file__).parent / "weights"
_SHAPE = (32, 40, 32)
_CENTRE_VOXEL = np.array([15.5, 15.5, 15.5])  # The rest lies behind the body, and holds the canal.
_VOXEL_SHAPE = np.array([0.8, 1.0, 1.0])  # Finer along the spine, where heights are taken.
_GUIDES = 8


class OutlineNetwork(UNet):
    """Gives each voxel of a patch its logit of being in the vertebra. Takes `network_input`."""

    def __init__(self, settings: Mapping[str, Any]):
        super().__init__(CELL_VOXELS + _GUIDES, CELL_VOXELS, settings["width"])

    def forward(self, cells: torch.Tensor) -> torch.Tensor:
        return channels_as_cells(super().forward(cells))


NETWORKS = {"outline": OutlineNetwork}


def patch_at(site: Site) -> Volume:
    """An empty grid along a site's own axes, on which bodies of all sizes look about as large."""
    spacing = 0.75 + 0.035 * site.pitch  # From 1.3 mm in the neck to 2 mm in the lumbar spine.
    affine = np.eye(4)
    affine[:3, :3] = site.frame[::-1].T * spacing * _VOXEL_SHAPE
    affine[:3, 3] = site.centre - affine[:3, :3] @ _CENTRE_VOXEL
    return Volume(np.empty(_SHAPE, bool), affine)


def guides_of(patch: Volume, site: Site) -> torch.Tensor:
    """For each cell: where it lies, how near each centre is, and how large the vertebra is."""
    cell_middles = (
        np.moveaxis(np.indices([size // CELL for size in _SHAPE]), 0, -1) * CELL + (CELL - 1) / 2
    )
    centres = patch.to_index([site.centre, site.above, site.below])
    offsets = (cell_middles - centres[:, None, None, None]) / _CENTRE_VOXEL
    up, back, across = np.moveaxis(offsets[0], -1, 0)
    nearness = np.exp(-4 * np.square(offsets).sum(-1))
    size = np.full_like(up, (site.pitch - 25) / 15)
    # The last is spare. It lets training start from the weights of a network with eight guides.
    return to_tensor(np.stack([up, back - 1, np.abs(across) - 1, *nearness, size, 0 * up]))


def network_input(hounsfield: torch.Tensor, guides: torch.Tensor) -> torch.Tensor:
    return torch.cat([cells_as_channels(network_scale(hounsfield)[None, None])[0], guides])


@torch.inference_mode()
def outline(network: nn.Module, scan: Volume, site: Site) -> Volume:
    """The logits of the vertebra at a site, on its patch. The edge of the bone is at 0."""
    patch = patch_at(site)
    near = binned_for(scan.around(patch.corners(), 3), patch.spacing.min())
    seen = network_input(sample(near, grid_points(patch)), guides_of(patch, site))
    return patch.with_voxels(to_array(run(network, seen[None])[0, 0]))
