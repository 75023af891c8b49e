"""Posing a whole scan differently: scoliosis, kyphosis and rotation."""

import numpy as np
import torch
from scipy.spatial.transform import Rotation

from vertebra_labeler.shared.base.volume import Array

_TILT_REACH_MM = 70


def rotation(pitch: float, tilt: float, roll: float) -> Array:
    """The matrix that turns by these degrees about the left, posterior and superior axes."""
    return Rotation.from_euler("xyz", [pitch, tilt, roll], degrees=True).as_matrix()


def unbent(
    offsets: torch.Tensor, axis: int, cobb: float, period: float, phase: float
) -> torch.Tensor:
    """Where points of a body bent into a wave along `axis` (0 left, 1 posterior) came from.

    `offsets` are from a point on the spine. The steepest vertebrae are `cobb` degrees apart.
    """
    angle = offsets[..., 2] * (2 * np.pi / period) + phase
    steepest = np.tan(np.radians(cobb / 2))
    across = offsets[..., axis] - steepest * period / (2 * np.pi) * angle.sin()
    source = offsets.clone()
    source[..., axis] = across
    # Vertebrae tilt with the curve. Far from the spine the tilt fades, or the body would fold.
    source[..., 2] += steepest * angle.cos() * _TILT_REACH_MM * (across / _TILT_REACH_MM).tanh()
    return source
