"""Ways in which a scan lacks part of the spine: small fields, and regions that were blanked.

Each is a *keep*: a function from (..., 3) LPS points to the millimetres by which they lie inside
the data that is kept, and below zero outside it.
"""

from collections.abc import Callable

import numpy as np
import torch

from vertebra_labeler.shared.base.vertebra_geometry import vertebra_frames, vertebra_pitches
from vertebra_labeler.shared.base.volume import AIR_HU, Array
from vertebra_labeler.shared.nets.devices import to_tensor

Keep = Callable[[torch.Tensor], torch.Tensor]


def half_space(point: Array, inward: Array) -> Keep:
    """Keeps the side of a plane through `point` to which the unit vector `inward` points."""
    return lambda points: points @ to_tensor(inward) - float(point @ inward)


def outside_band(point: Array, normal: Array, millimetres: float) -> Keep:
    """Keeps all but a slab of that thickness around `point`."""
    height = half_space(point, normal)
    return lambda points: height(points).abs() - millimetres / 2


def canal_of(centres: Array) -> Array:
    """The middle of the spinal canal behind each of the centres of a supine spine."""
    behind = 6 + 0.6 * vertebra_pitches(centres)
    return centres + behind[:, None] * vertebra_frames(centres)[:, 1]


def with_tube(keep: Keep, path: Array, radius: float) -> Keep:
    """Also keeps a tube round a path down the body, as radiotherapy's masks do round the cord."""
    path = path[path[:, 2].argsort()]
    heights = np.linspace(path[0, 2] - 100, path[-1, 2] + 100, 512)
    axis = to_tensor(np.stack([np.interp(heights, path[:, 2], path[:, i]) for i in (0, 1)], 1))

    def keep_with_tube(points: torch.Tensor) -> torch.Tensor:
        steps = (points[..., 2] - heights[0]) / (heights[1] - heights[0])
        x, y = axis.T[:, steps.round().long().clamp(0, len(heights) - 1)]
        return keep(points).maximum(radius - torch.hypot(points[..., 0] - x, points[..., 1] - y))

    return keep_with_tube


def blanked(hounsfield: torch.Tensor, depths: torch.Tensor, edge_mm: float) -> torch.Tensor:
    """The values with air where a keep's `depths` are negative, blurred over `edge_mm`."""
    return AIR_HU + (hounsfield - AIR_HU) * (depths / edge_mm + 0.5).clamp(0, 1)
