"""The Btrfly net (Sekuboyina et al.), with a head for the evidence that counting needs."""

from typing import NamedTuple

import torch
from torch import nn
from torch.nn import functional

from vertebra_labeler.shared.base.levels import MAP_LEVELS, Role
from vertebra_labeler.shared.nets.layers import Block, UpBlock, blocks

from .projections import COLUMNS, SLABS

ROW_MULTIPLE = 16
OUTPUT_COLUMNS = COLUMNS // 2  # A straightened spine stays near the middle.
TYPICAL_PITCH_MM = 22.0


class BtrflyOutput(NamedTuple):
    """The heat maps of both views, and the row head's outputs."""

    maps: torch.Tensor  # (batch, view, row, column, background and levels) heat maps
    across: torch.Tensor  # (batch, view, row, column) logits of where the spine crosses the row
    roles: torch.Tensor  # (batch, role, row) logits
    centre: torch.Tensor  # (batch, row) logit of a vertebral centre of any level
    log_pitch: torch.Tensor  # (batch, row) distance between centres, over the typical one
    twist: torch.Tensor  # (batch, row) radians by which the views are turned about the spine
    upright: torch.Tensor  # (batch, row) logit that the head is up and the back is behind


def _middle(features: torch.Tensor) -> torch.Tensor:
    """The middle half of the columns."""
    quarter = features.shape[-1] // 4
    # Sliced with channels last, so that the gradient keeps that layout: twice as fast to train.
    return features.permute(0, 2, 3, 1)[:, :, quarter:-quarter].contiguous().permute(0, 3, 1, 2)


class _Arm(nn.Module):
    """One view's way into the joint body, and out of it."""

    def __init__(self, width: int):
        super().__init__()
        fine, middle, coarse = 2 * width, 3 * width, 4 * width
        self.down = nn.ModuleList(
            [
                blocks(2, SLABS, fine),
                blocks(2, fine, middle, middle),
                blocks(2, middle, coarse, coarse),
            ]
        )
        self.up = nn.ModuleList(
            [UpBlock(2, 2 * coarse, coarse), UpBlock(2, coarse, middle), UpBlock(2, middle, fine)]
        )
        self.maps = nn.Conv2d(fine, 1 + len(MAP_LEVELS), 1)
        self.across = nn.Conv2d(fine, 1, 1)
        nn.init.zeros_(self.maps.weight)

    def descend(self, view: torch.Tensor) -> list[torch.Tensor]:
        skips = [self.down[0](view.contiguous(memory_format=torch.channels_last))]
        for stage in self.down[1:]:
            skips.append(stage(functional.max_pool2d(skips[-1], 2)))
        return skips

    def ascend(self, joint: torch.Tensor, skips: list[torch.Tensor]) -> torch.Tensor:
        features = _middle(joint)
        for up_block, skip in zip(self.up, reversed(skips), strict=True):
            features = up_block(features, _middle(skip))
        return features


class Btrfly(nn.Module):
    """Takes a (batch, view, slab, row, column) stack of projections. `width` sets its size."""

    def __init__(self, width: int):
        super().__init__()
        self.arms = nn.ModuleList([_Arm(width), _Arm(width)])
        self.body = blocks(2, 8 * width, 8 * width)
        self.bottleneck = nn.Sequential(
            nn.MaxPool2d(2), blocks(2, 8 * width, 12 * width, 12 * width), nn.Dropout2d(0.15)
        )
        self.rise = UpBlock(2, 12 * width, 8 * width)
        self.rows = nn.Sequential(
            nn.Dropout2d(0.1),
            Block(2, 20 * width, 6 * width, 1, padding=0),
            Block(2, 6 * width, 6 * width, (5, 1), padding=(2, 0)),
            Block(2, 6 * width, 6 * width, (5, 1), padding=(6, 0), dilation=(3, 1)),
            nn.Conv2d(6 * width, 4 + len(Role), 1),
        )

    def forward(self, views: torch.Tensor) -> BtrflyOutput:
        arms: list[_Arm] = list(self.arms)  # type: ignore[arg-type]
        skips = [arm.descend(view) for arm, view in zip(arms, views.unbind(1), strict=True)]
        deepest = torch.cat([skip[-1] for skip in skips], 1)
        joint = self.body(functional.max_pool2d(deepest, 2))
        joint = self.rise(self.bottleneck(joint), joint)
        wings = [arm.ascend(joint, skip) for arm, skip in zip(arms, skips, strict=True)]
        pairs = list(zip(arms, wings, strict=True))
        maps = torch.stack([arm.maps(wing).permute(0, 2, 3, 1) for arm, wing in pairs], 1)
        across = torch.stack([arm.across(wing)[:, 0] for arm, wing in pairs], 1)

        # Full-width features join in, because the ribs lie outside the wings' columns.
        by_row = [functional.avg_pool2d(_middle(wing), (1, OUTPUT_COLUMNS // 2)) for wing in wings]
        for features in (deepest, joint):
            widest = functional.max_pool2d(features, (1, features.shape[-1]))
            by_row.append(widest.repeat_interleave(views.shape[-2] // widest.shape[-2], -2))
        rows = self.rows(torch.cat(by_row, 1))[..., 0].float()
        return BtrflyOutput(maps.float(), across.float(), rows[:, 4:], *rows[:, :4].unbind(1))
