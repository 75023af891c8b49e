"""The patch around one vertebra that the vertebra network looks at."""

from dataclasses import dataclass

import numpy as np
import torch

from bone_masking.bone_names import SACRUM_LEVEL
from vertebra_labeler.shared.base.levels import ALL_LEVELS
from vertebra_labeler.shared.base.vertebra_geometry import vertebra_frames
from vertebra_labeler.shared.base.volume import Array, Centres, Volume
from vertebra_labeler.shared.nets.devices import to_tensor
from vertebra_labeler.shared.nets.resampling import grid_points
from vertebra_labeler.shared.nets.unet import CELL, cells_as_channels

_SHAPE = (48, 64, 64)
_CENTRE_VOXEL = np.array([27.5, 17.5, 31.5])  # The arch lies behind the body, and hangs down.
_SACRUM_CENTRE_VOXEL = np.array([33.5, 23.5, 31.5])
_SACRUM_SPACING_MM = 2.7
_USUAL_PITCH_MM = {"C": 17.0, "T": 24.0, "L": 34.0, "S": 28.0}


@dataclass(frozen=True)
class Patch:
    """A grid along one vertebra's own axes, and the centres that say which vertebra is meant."""

    grid: Volume
    level: str
    centre: Array
    above: Array
    below: Array

    @classmethod
    def around(cls, level: str, centres: Centres) -> "Patch":
        above, centre, below = _with_neighbours(level, centres)
        frame = vertebra_frames(np.array([above, centre, below]))[1]
        pitch = np.clip(np.linalg.norm(above - below) / 2, 10, 45)
        spacing = 1.1 + 0.02 * pitch  # From 1.4 mm in the neck to 1.8 mm in the lumbar spine.
        origin = _CENTRE_VOXEL
        if level == SACRUM_LEVEL:
            spacing = _SACRUM_SPACING_MM
            origin = _SACRUM_CENTRE_VOXEL
        affine = np.eye(4)
        affine[:3, :3] = frame[::-1].T * spacing
        affine[:3, 3] = centre - affine[:3, :3] @ origin
        return cls(Volume(np.empty(_SHAPE, bool), affine), level, centre, above, below)

    def guides(self) -> torch.Tensor:
        """For each cell: where it lies, how near each centre is, and which level this is."""
        cells = np.diag([CELL, CELL, CELL, 1.0])
        cells[:3, 3] = (CELL - 1) / 2
        index = grid_points(Volume(np.empty(self.grid.shape // CELL), cells))
        offsets = [
            (index - to_tensor(self.grid.to_index(point))) / 16
            for point in (self.centre, self.above, self.below)
        ]
        up, back, across = offsets[0].unbind(-1)
        nearness = [(-4 * offset.square().sum(-1)).exp() for offset in offsets]
        rank = 2 * ALL_LEVELS.index(self.level) / len(ALL_LEVELS) - 1
        end = {"C1": 1.0, "C2": 0.5, "S1": -0.5, SACRUM_LEVEL: -1.0}.get(self.level, 0.0)
        constants = [torch.full_like(up, value) for value in (rank, end)]
        return torch.stack([up, back - 1, across.abs() - 1, *nearness, *constants])


def network_input(scaled_scan: torch.Tensor, guides: torch.Tensor) -> torch.Tensor:
    return torch.cat([cells_as_channels(scaled_scan[None, None])[0], guides])


def _with_neighbours(level: str, centres: Centres) -> tuple[Array, Array, Array]:
    """The centres above, at and below a level.

    A neighbour that is missing, or too far off to be one, mirrors the other.
    """
    points, index = list(centres.values()), list(centres).index(level)
    centre, usual = points[index], _USUAL_PITCH_MM[level[0]]
    steps = {
        side: side * (points[index + side] - centre)
        for side in (-1, 1)
        if 0 <= index + side < len(points)
        and 3 < np.linalg.norm(points[index + side] - centre) < 1.7 * usual
    }
    down = next(iter(steps.values()), np.array([0, 0, -usual]))
    return centre - steps.get(-1, down), centre, centre + steps.get(1, down)
