"""Which regions touch, and sums over regions and their neighbours."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.sparse import csgraph

from vertebra_labeler.shared.base.volume import Array


def largest_by(groups: Array, values: Array, count: int, empty: float = -np.inf) -> Array:
    largest = np.full(count, empty, values.dtype)
    np.maximum.at(largest, groups, values)
    return largest


def components(first: Array, second: Array, count: int) -> Array:
    """For each of `count` nodes, the number of the piece that the links join it to."""
    links = sparse.coo_array((np.ones(len(first)), (first, second)), (count, count))
    return csgraph.connected_components(links, directed=False)[1]


@dataclass(frozen=True)
class Graph:
    """Regions, with an edge for each pair of them that touch."""

    count: int
    first: Array
    second: Array
    area: Array  # The voxel faces that the two share.

    def contracted(self, parents: Array) -> "Graph":
        """The graph of the groups that `parents` puts the regions in."""
        first, second = parents[self.first], parents[self.second]
        apart = np.flatnonzero(first != second)
        first, second, count = first[apart], second[apart], int(parents.max(initial=-1)) + 1
        pairs = np.minimum(first, second), np.maximum(first, second)
        summed = sparse.coo_array((self.area[apart], pairs), (count, count)).tocsr().tocoo()
        return Graph(count, summed.row, summed.col, summed.data)

    def among(self, kept: Array) -> "Graph":
        """The graph of the regions that a mask keeps, numbered in their order."""
        inner, numbers = kept[self.first] & kept[self.second], kept.cumsum() - 1
        ends = numbers[self.first[inner]], numbers[self.second[inner]]
        return Graph(int(kept.sum()), *ends, self.area[inner])

    def pieces(self, values: Array) -> Array:
        """For each region, the number of the connected piece of equal values that it is in."""
        alike = values[self.first] == values[self.second]
        return components(self.first[alike], self.second[alike], self.count)

    def edge_sums(self, values: Array) -> Array:
        return np.bincount(self.first, values, self.count) + np.bincount(
            self.second, values, self.count
        )

    def neighbour_sums(self, values: Array, weights: Array) -> Array:
        return np.bincount(self.first, weights * values[self.second], self.count) + np.bincount(
            self.second, weights * values[self.first], self.count
        )

    def neighbour_means(self, values: Array, weights: Array) -> Array:
        """The weighted mean of each region's neighbours, or its own value if it has none."""
        own = 1e-3
        return (self.neighbour_sums(values, weights) + own * values) / (
            self.edge_sums(weights) + own
        )

    def largest_around(self, values: Array) -> Array:
        """The most that each region or a neighbour has."""
        largest = values.copy()
        np.maximum.at(largest, self.first, values[self.second])
        np.maximum.at(largest, self.second, values[self.first])
        return largest


def voxel_graph(region: Array) -> tuple[Array, Graph]:
    """The flat indices of a mask's voxels, and the faces that they share."""
    voxels = np.flatnonzero(region)
    numbers = np.empty(region.size, np.int32)
    numbers[voxels] = np.arange(len(voxels), dtype=np.int32)
    firsts, seconds = [], []
    for axis in range(3):
        stride = int(np.prod(region.shape[axis + 1 :]))
        goes_on = np.zeros(region.shape, bool)
        np.moveaxis(goes_on, axis, 0)[:-1] = np.moveaxis(region, axis, 0)[1:]
        first = np.flatnonzero(goes_on.ravel()[voxels])
        firsts.append(first.astype(np.int32))
        seconds.append(numbers[voxels[first] + stride])
    first, second = np.concatenate(firsts), np.concatenate(seconds)
    return voxels, Graph(len(voxels), first, second, np.ones(len(first), np.float32))
