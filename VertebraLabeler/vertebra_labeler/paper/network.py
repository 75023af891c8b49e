"""The Btrfly with the paper's widths, and its baseline of two separate networks."""

from collections.abc import Mapping
from typing import Any

import torch
from torch import nn
from torch.nn import functional

from vertebra_labeler.shared.base.levels import MAP_LEVELS
from vertebra_labeler.shared.nets.layers import Block


class _Up(nn.Module):
    """Doubles the resolution with a transposed convolution, and joins the skip connection."""

    def __init__(self, inputs: int, skipped: int, outputs: int):
        super().__init__()
        self.widen = nn.ConvTranspose2d(inputs, inputs, 4, 2, 1)
        self.blend = Block(2, inputs + skipped, outputs)

    def forward(self, coarse: torch.Tensor, skip: torch.Tensor) -> torch.Tensor:
        return self.blend(torch.cat([self.widen(coarse), skip], 1))


class _Body(nn.Module):
    """The coarse levels, where the Btrfly joins its two views."""

    def __init__(self, width: int, dropout: float):
        super().__init__()

        def stage(inputs: int, outputs: int) -> nn.Module:
            return nn.Sequential(Block(2, inputs, outputs), nn.Dropout(dropout))

        self.first = stage(width, width)
        self.second = stage(width, 2 * width)
        self.bottleneck = stage(2 * width, 4 * width)
        self.up = nn.ModuleList(
            [_Up(4 * width, 2 * width, 2 * width), _Up(2 * width, width, 2 * width)]
        )

    def forward(self, features: torch.Tensor) -> torch.Tensor:
        first = self.first(functional.max_pool2d(features, 2))
        second = self.second(functional.max_pool2d(first, 2))
        deepest = self.bottleneck(functional.max_pool2d(second, 2))
        return self.up[1](self.up[0](deepest, second), first)


class _Arm(nn.Module):
    """One view's way into the body, and out of it to the level maps."""

    def __init__(self, width: int, projections: int, body_width: int):
        super().__init__()
        # Two projections each pass through a convolution of their own before they join.
        entries = projections if projections > 1 else 0
        self.entries = nn.ModuleList(Block(2, 1, width) for _ in range(entries))
        inputs = width * entries if entries else 1
        self.down = nn.ModuleList(
            [Block(2, inputs, width), Block(2, width, 2 * width), Block(2, 2 * width, 4 * width)]
        )
        self.up = nn.ModuleList(
            [
                _Up(2 * body_width, 4 * width, 8 * width),
                _Up(8 * width, 2 * width, 4 * width),
                _Up(4 * width, width, 2 * width),
            ]
        )
        self.maps = nn.Conv2d(2 * width, 1 + len(MAP_LEVELS), 1)
        # It starts by calling everything background, which is nearly right.
        nn.init.zeros_(self.maps.weight)
        self.maps.bias = nn.Parameter(torch.eye(1 + len(MAP_LEVELS))[0].clone())

    def descend(self, view: torch.Tensor) -> list[torch.Tensor]:
        if len(self.entries):
            view = torch.cat([entry(view[:, [n]]) for n, entry in enumerate(self.entries)], 1)
        skips = [self.down[0](view).contiguous(memory_format=torch.channels_last)]
        for stage in self.down[1:]:
            skips.append(stage(functional.max_pool2d(skips[-1], 2)))
        return skips

    def ascend(self, features: torch.Tensor, skips: list[torch.Tensor]) -> torch.Tensor:
        for up, skip in zip(self.up, reversed(skips), strict=True):
            features = up(features, skip)
        return self.maps(features).permute(0, 2, 3, 1)


class PaperBtrfly(nn.Module):
    """From (batch, view, projection, row, column) to (batch, view, row, column, channel) maps."""

    def __init__(self, settings: Mapping[str, Any]):
        super().__init__()
        self.projection: str = settings["projection"]
        width = settings["width"]
        count = 2 if settings["separate_views"] else 1
        self.bodies = nn.ModuleList(
            _Body(8 * width // count, settings["dropout"]) for _ in range(count)
        )
        projections = 2 if self.projection == "localised+mean" else 1
        self.arms = nn.ModuleList(_Arm(width, projections, 8 * width // count) for _ in range(2))

    def forward(self, views: torch.Tensor) -> torch.Tensor:
        arms: list[_Arm] = list(self.arms)  # type: ignore[arg-type]
        skips = [arm.descend(view) for arm, view in zip(arms, views.unbind(1), strict=True)]
        if len(self.bodies) == 1:
            features = [self.bodies[0](torch.cat([skip[-1] for skip in skips], 1))] * 2
        else:
            features = [body(skip[-1]) for body, skip in zip(self.bodies, skips, strict=True)]
        maps = [
            arm.ascend(joint, skip) for arm, joint, skip in zip(arms, features, skips, strict=True)
        ]
        return torch.stack(maps, 1).float()
