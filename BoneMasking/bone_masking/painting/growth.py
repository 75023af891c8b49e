"""Growing regions by joining each to the neighbour with which it shares most cross-section.

Two halves of a bone share all of it, whatever their densities. Two bones share little at a joint.
"""

import numpy as np

from bone_masking.supervoxels.graph import Graph, components, largest_by
from vertebra_labeler.shared.base.volume import Array

_LARGE_VOXELS = 560
_WIDER_POWER = 1.3


class Growth:
    def __init__(self, graph: Graph, sizes: Array, middles: Array, **traits: Array):
        """A region's trait is the mean of its members', or their largest if it is an integer."""
        self.graph = graph
        self.groups = np.arange(graph.count)  # The region that each of the first ones is now in.
        self.sizes = sizes.astype(float)
        squares = np.square(middles).sum(1) + self.sizes ** (2 / 3) / 4  # As if each were a cube.
        self._moments = [squares, *middles.T]
        self._traits = traits

    def ends(self, trait: str) -> tuple[Array, Array]:
        """For each edge, a trait of its two regions."""
        values = self._traits[trait]
        return values[self.graph.first], values[self.graph.second]

    def of_smaller(self, trait: str) -> Array:
        """For each edge, a trait of the smaller of its regions."""
        return self._traits[trait][self._smaller()]

    def shares(self) -> Array:
        """For each edge, its area as a share of the cross-section of the thinner region.

        Once both are large, the wider one counts too. Or a rib would join its vertebra.
        """
        squares, *middles = self._moments
        lengths = np.sqrt(12 * (squares - np.square(middles).sum(0)))
        sections = self.sizes / lengths
        one, other = sections[self.graph.first], sections[self.graph.second]
        thinner, smaller = np.minimum(one, other), self.sizes[self._smaller()]
        power = _WIDER_POWER * smaller / (smaller + _LARGE_VOXELS)
        return self.graph.area / thinner * (thinner / np.maximum(one, other)) ** power

    def join(self, strengths: Array, least: float, below: float = np.inf) -> bool:
        """Joins each region under a size along its strongest edge. Returns whether any joined.

        Only the smaller of two may ask to join, or a large region would reach out over a joint.
        """
        first, second, smaller = self.graph.first, self.graph.second, self._smaller()
        best = np.zeros(self.graph.count)
        np.maximum.at(best, first, strengths)
        np.maximum.at(best, second, strengths)
        chosen = (strengths > least) & (strengths == best[smaller]) & (self.sizes[smaller] < below)
        if chosen.any():
            self._contract(components(first[chosen], second[chosen], self.graph.count))
        return bool(chosen.any())

    def _smaller(self) -> Array:
        first, second = self.graph.first, self.graph.second
        return np.where(self.sizes[first] <= self.sizes[second], first, second)

    def _contract(self, parents: Array) -> None:
        sizes = np.bincount(parents, self.sizes)

        def combined(values: Array) -> Array:
            if np.issubdtype(values.dtype, np.integer):
                return largest_by(parents, values, len(sizes), 0)
            return np.bincount(parents, values * self.sizes) / sizes

        self._moments = [combined(values) for values in self._moments]
        self._traits = {name: combined(values) for name, values in self._traits.items()}
        self.graph, self.groups = self.graph.contracted(parents), parents[self.groups]
        self.sizes = sizes
