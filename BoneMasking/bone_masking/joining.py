"""Which bone newly painted voxels belong to."""

from collections.abc import Callable

import numpy as np
from scipy import sparse
from scipy.sparse import csgraph

from vertebra_labeler.shared.base.volume import Array

_WIDEST_GAP_MM = 3.0  # A painted piece that touches no bone joins one that is this near.
_MOST_VOXELS = 4_000_000  # More is a threshold of the whole body, and would take gigabytes.
_GAP_COST_MM = 10_000.0  # Longer than any path, so that no bone claims paint across a joint.


def joined_labels(painted: Array, labels_at: Callable[[Array], Array], spacing: Array) -> Array:
    """The label of the bone that each painted voxel is nearest to, by a path through the paint.

    A straight line would not do: the middle of a long gap in a rib is nearer to the next rib.

    Args:
        painted: The (N, 3) indices of the voxels, each once.
        labels_at: Gives the labels, before the painting, at any such indices. 0 is no bone.
        spacing: Millimetres from one voxel to the next along each axis.

    Returns:
        A label for each voxel, or 0 where no bone is in reach.
    """
    count = len(painted)
    if count > _MOST_VOXELS:
        return np.zeros(count, int)
    low = painted.min(0) - 1
    shape = painted.max(0) + 2 - low
    flat = np.ravel_multi_index(tuple((painted - low).T), shape)
    order = np.argsort(flat)
    # The graph has a node for each voxel, and then one for each label.
    starts, ends, lengths = [], [], []
    nearest = np.zeros(count, int)
    distance = np.full(count, np.inf)
    for axis in range(3):
        for sign in (1, -1):
            wanted = flat + sign * shape[axis + 1 :].prod()
            neighbour = order[np.searchsorted(flat, wanted, sorter=order) % count]
            is_inner = flat[neighbour] == wanted
            if sign > 0:  # An edge serves both ways.
                starts.append(np.flatnonzero(is_inner).astype(np.int32))
                ends.append(neighbour[is_inner].astype(np.int32))
                lengths.append(np.full(is_inner.sum(), spacing[axis], np.float32))
            rim = np.flatnonzero(~is_inner)
            for steps in range(1, 2 + int(_WIDEST_GAP_MM / spacing[axis])):
                labels = labels_at(painted[rim] + sign * steps * np.eye(3, dtype=int)[axis])
                cost = steps * spacing[axis] + (_GAP_COST_MM if steps > 1 else 0)
                is_nearer = (labels > 0) & (cost < distance[rim])
                nearest[rim[is_nearer]] = labels[is_nearer]
                distance[rim[is_nearer]] = cost
    seeds = np.flatnonzero(nearest)
    if not len(seeds):
        return nearest
    starts.append((count + nearest[seeds]).astype(np.int32))
    ends.append(seeds.astype(np.int32))
    lengths.append(distance[seeds].astype(np.float32))
    graph = sparse.csr_matrix(
        (np.concatenate(lengths), (np.concatenate(starts), np.concatenate(ends))),
        shape=(count + nearest.max() + 1,) * 2,
    )
    _, _, sources = csgraph.dijkstra(
        graph,
        directed=False,
        indices=np.unique(starts[-1]),
        min_only=True,
        return_predecessors=True,
    )
    return np.maximum(sources[:count] - count, 0)
