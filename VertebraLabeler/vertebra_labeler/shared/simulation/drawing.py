"""Drawing rods and blobs into a volume, in the patient's coordinates."""

import itertools

import numpy as np

from vertebra_labeler.shared.base.volume import Array, Volume


def draw_tube(volume: Volume, path: Array, radius: float, value: float) -> None:
    """Fills, in place, all that lies within `radius` of the polyline, with partial-volume edges."""
    edge = float(volume.spacing.mean())
    for start, end in itertools.pairwise(path):
        box = volume.around([start, end], radius + edge / 2)
        offsets = box.points() - start
        axis = end - start
        along = np.clip(offsets @ axis / max(axis @ axis, 1e-6), 0, 1)
        distance = np.linalg.norm(offsets - along[..., None] * axis, axis=-1)
        cover = np.clip((radius - distance) / edge + 0.5, 0, 1)
        box.voxels[...] += cover * (value - box.voxels)
