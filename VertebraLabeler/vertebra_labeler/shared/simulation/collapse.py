"""A vertebral fracture, as a warp that moves a scan and its outlines together."""

from dataclasses import dataclass

import numpy as np
import torch

from vertebra_labeler.shared.base.volume import Array
from vertebra_labeler.shared.nets.devices import to_tensor

_LEAST_HEIGHT = 0.15  # Of the whole one. What is left where wedge and hollow add up.
_ROUGHNESS_WAVES = 3


@dataclass(frozen=True)
class Collapse:
    """How one body gives way. Each loss is a share of its height, for the (upper, lower) endplate.

    Its neighbours follow a crush and a wedge, while the discs swell to fill a hollow.
    """

    centre: Array
    frame: Array  # Its (left, posterior, up) as rows.
    half_height: float
    half_depth: float
    disc: float
    crush: Array
    wedge: Array  # At the front wall.
    lean: Array  # At the left wall, which the right one gains.
    hollow: Array
    hollow_at: Array  # (left, posterior), in half-depths.
    hollow_radius: float
    waves: Array  # (endplate, wave, 3): small bumps, as wave numbers each way and a phase.

    @classmethod
    def drawn(
        cls, centre: Array, frame: Array, pitch: float, is_broken: bool, random: np.random.Generator
    ) -> "Collapse":
        """A fracture of any kind and grade, or else only a slight change of shape."""
        crush, wedge, hollow = random.uniform(-0.07, 0.07, (3, 2))
        if is_broken:
            upper_share = random.choice([1.0, 0.7, 0.5, 0.3, 0.0], p=[0.3, 0.25, 0.25, 0.1, 0.1])
            shares = np.array([upper_share, 1 - upper_share])
            mix = random.dirichlet([0.3, 0.7, 0.7]) * random.uniform(0.2, 0.85)
            crush, wedge, hollow = np.outer(mix, shares)
        return cls(
            centre,
            frame,
            half_height=0.4 * pitch,
            half_depth=0.52 * pitch,
            disc=0.22 * pitch,
            crush=crush,
            wedge=wedge,
            lean=random.normal(0, 0.035, 2),
            hollow=hollow,
            hollow_at=random.normal(0, 0.15, 2),
            hollow_radius=random.uniform(0.7, 1.2),
            waves=random.uniform(-4, 4, (2, _ROUGHNESS_WAVES, 3)),
        )

    @property
    def loss(self) -> float:
        """The share of its height that the body's middle loses."""
        return float((self.crush + self.wedge / 2 + self.hollow).sum())

    def source_of(self, points: torch.Tensor) -> torch.Tensor:
        """Where the points of the collapsed spine lay before."""
        frame, centre = to_tensor(self.frame), to_tensor(self.centre)
        across, back, up = (frame @ (points - centre).reshape(-1, 3).T).unbind()
        (upper_follow, upper_drop), (lower_follow, lower_drop) = (
            self._drops(plate, across / self.half_depth, back / self.half_depth) for plate in (0, 1)
        )
        half, height = self.half_height, 2 * self.half_height
        excess = ((upper_drop + lower_drop) / (1 - _LEAST_HEIGHT)).clamp(min=1)
        top, bottom = half - height * upper_drop / excess, height * lower_drop / excess - half
        roof = torch.maximum(half + self.disc - height * upper_follow / excess, top + 1)
        floor = torch.minimum(height * lower_follow / excess - half - self.disc, bottom - 1)
        above, below = (up - roof).clamp(min=0), (floor - up).clamp(min=0)
        source_up = above - below - half - self.disc
        for low, high, length in (
            (floor, bottom, self.disc),
            (bottom, top, height),
            (top, roof, self.disc),
        ):
            source_up += length * ((up - low) / (high - low)).clamp(0, 1)
        # With this the neighbours turn about a wedge, where they would otherwise shear.
        back = back + self._slopes[0] * above + self._slopes[1] * below
        return (torch.stack([across, back, source_up], 1) @ frame + centre).reshape(points.shape)

    def moved(self, centres: Array) -> Array:
        """About where the centres of this body and of the others lie after the collapse."""
        up = (centres - self.centre) @ self.frame[2]
        upper, lower = 2 * self.half_height * (self.crush + self.wedge / 2)
        upper_hollow, lower_hollow = self.half_height * self.hollow
        own = (lower + lower_hollow - upper - upper_hollow) / 2
        reach = self.half_height + self.disc
        rise = np.interp(up, [-reach, 0, reach], [lower, own, -upper])
        forward = np.maximum(np.abs(up) - reach, 0) * np.where(up > 0, *self._slopes)
        return centres + np.outer(rise, self.frame[2]) - np.outer(forward, self.frame[1])

    @property
    def _slopes(self) -> Array:
        return self.wedge * self.half_height / self.half_depth

    def _drops(
        self, plate: int, across: torch.Tensor, back: torch.Tensor
    ) -> tuple[torch.Tensor, torch.Tensor]:
        """How far the neighbour sinks towards the body's middle, and how far the endplate does."""
        follow = (
            self.crush[plate]
            + self.wedge[plate] * ((1 - back) / 2).clamp(0, 1.1)
            + self.lean[plate] * across.clamp(-2, 2)
        )
        radius = torch.hypot((across - self.hollow_at[0]) / 1.25, back - self.hollow_at[1])
        hollow = (torch.pi / 2 * (radius / self.hollow_radius).clamp(max=1)).cos().square()
        bumps = sum((x * across + y * back + phase).sin() for x, y, phase in self.waves[plate])
        roughness = 0.008 + 0.03 * max(self.loss, 0)
        return follow, follow + self.hollow[plate] * hollow + roughness * bumps
