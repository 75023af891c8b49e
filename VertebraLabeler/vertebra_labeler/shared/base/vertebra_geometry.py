"""Each vertebra's axes and size, from the centres of a spine."""

import numpy as np

from .levels import ALL_LEVELS
from .volume import LEFT, SUPERIOR, Array, unit

_LONE_PITCH_MM = 25.0  # A mid-thoracic vertebra's, for one that has no neighbour.
# From each level's centre to the next one's, at a few levels. These are the medians of 1,240 adults
# in ImFusion's VID dataset, which has no sacrum.
_ADULT_PITCH_MM = {"C1": 17, "C6": 17, "T1": 21, "T4": 21, "T8": 24, "T12": 32, "L2": 36, "L5": 36}


def vertebra_frames(points: Array) -> Array:
    """The (left, posterior, superior) axes of each vertebra of a supine spine."""
    up = unit(-np.gradient(points, axis=0)) if len(points) > 1 else np.array([SUPERIOR])
    posterior = unit(np.cross(up, LEFT))
    return np.stack([np.cross(posterior, up), posterior, up], 1)


def vertebra_pitches(points: Array) -> Array:
    """Each vertebra's pitch: the millimetres between its centre and a neighbour's."""
    if len(points) < 2:
        return np.full(len(points), _LONE_PITCH_MM)
    return np.linalg.norm(np.gradient(points, axis=0), axis=1)


def adult_pitch(level: str) -> float:
    """The millimetres from this level's centre to the next one's, in an average adult."""
    ranks = [ALL_LEVELS.index(known) for known in _ADULT_PITCH_MM]
    return float(np.interp(ALL_LEVELS.index(level), ranks, list(_ADULT_PITCH_MM.values())))
