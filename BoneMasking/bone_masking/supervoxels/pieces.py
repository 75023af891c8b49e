"""Giving a labelled mask's small pieces to the label that they lie against."""

import numpy as np

from vertebra_labeler.shared.base.volume import Array

from .graph import components, voxel_graph

_ROUNDS = 3  # A crumb may lie against another crumb.


def absorb_small_pieces(labels: Array, least_voxels: Array, is_cut: Array) -> None:
    """Relabels, in place, each small piece as the larger one that it shares most faces with.

    `least_voxels` says, for each label, how large a piece must be to stay. A piece that touches
    nothing stays, and so does one with a voxel in `is_cut`, as it may go on beyond the array.
    """
    inside = labels > 0
    _, graph = voxel_graph(inside)
    values = labels[inside]
    sizes = np.where(is_cut[inside], np.inf, 1.0)
    owners = np.arange(graph.count)
    for _ in range(_ROUNDS):
        alike = values[graph.first] == values[graph.second]
        pieces = components(graph.first[alike], graph.second[alike], graph.count)
        graph, sizes, owners = graph.contracted(pieces), np.bincount(pieces, sizes), pieces[owners]
        values = values[np.unique(pieces, return_index=True)[1]]

        order = np.argsort(graph.area)  # The widest contact is written last, and so it wins.
        first, second = graph.first[order], graph.second[order]
        swap = sizes[first] > sizes[second]
        smaller, larger = np.where(swap, second, first), np.where(swap, first, second)
        joins = sizes[smaller] < least_voxels[values[smaller]]
        values[smaller[joins]] = values[larger[joins]]
    labels[inside] = values[owners]
