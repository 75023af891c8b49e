"""Each vertebra's axes and size, from the centres of a spine."""

import numpy as np

from .volume import LEFT, Array, unit


def vertebra_frames(points: Array) -> Array:
    """The (left, posterior, superior) axes of each vertebra of a supine spine."""
    up = -np.gradient(points, axis=0) if len(points) > 1 else np.array([[0.0, 0, 1]])
    up = unit(up)
    posterior = unit(np.cross(up, LEFT))
    return np.stack([np.cross(posterior, up), posterior, up], 1)


def vertebra_pitches(points: Array) -> Array:
    """Each vertebra's distance from its neighbours: a measure of its size."""
    if len(points) < 2:
        return np.full(len(points), 25.0)
    return np.linalg.norm(np.gradient(points, axis=0), axis=1)
