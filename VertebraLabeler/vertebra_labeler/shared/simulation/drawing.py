"""Drawing rods and blobs into a volume, in the patient's coordinates."""

import itertools

import numpy as np

from vertebra_labeler.shared.base.volume import LEFT, Array, Volume, unit


def draw_tube(volume: Volume, path: Array, radius: float, value: float) -> None:
    """Fills, in place, all that lies within `radius` of the polyline, with partial-volume edges."""
    edge = float(volume.spacing.mean())
    for start, end in itertools.pairwise(path):
        box = volume.around([start, end], radius + edge / 2)
        offsets, axis = box.points() - start, end - start
        along = np.clip(offsets @ axis / max(axis @ axis, 1e-6), 0, 1)
        distance = np.linalg.norm(offsets - along[..., None] * axis, axis=-1)
        cover = np.clip((radius - distance) / edge + 0.5, 0, 1)
        box.voxels[...] += cover * (value - box.voxels)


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
