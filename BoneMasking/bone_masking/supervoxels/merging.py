"""Growing regions by joining each to the neighbour that it is most like."""

from dataclasses import dataclass

import numpy as np

from vertebra_labeler.shared.base.volume import Array

from .graph import Graph, components


@dataclass(frozen=True)
class Regions:
    graph: Graph
    sizes: Array  # In voxels.
    traits: Array  # A row for each trait, scaled so that equal differences matter equally.
    sides: Array  # Regions on different sides of an edge never join.

    def grouped(self, parents: Array) -> "Regions":
        graph = self.graph.contracted(parents)
        sizes = np.bincount(parents, self.sizes, graph.count)
        traits = [
            np.bincount(parents, row * self.sizes, graph.count) / sizes for row in self.traits
        ]
        sides = np.empty(graph.count, self.sides.dtype)
        sides[parents] = self.sides
        return Regions(graph, sizes.astype(np.float32), np.array(traits, np.float32), sides)

    def _best_joins(self, size: float) -> Array:
        """Groups in which each region under `size` is with its cheapest neighbour (Ward's cost)."""
        first, second, small = self.graph.first, self.graph.second, self.sizes < size
        usable = (self.sides[first] == self.sides[second]) & (small[first] | small[second])
        first, second = first[usable].astype(np.intp), second[usable].astype(np.intp)
        # Ties would chain even tissue into long strings, so a fixed jitter breaks them.
        cost = np.random.default_rng(0).random(len(first), np.float32) * np.float32(1e-3)
        for row in self.traits:
            cost += np.square(row[first] - row[second])
        inverse = 1 / self.sizes
        cost /= inverse[first] + inverse[second]
        least = np.where(small, np.float32(np.inf), np.float32(-1))
        np.minimum.at(least, first, cost)
        np.minimum.at(least, second, cost)
        chosen = (cost == least[first]) | (cost == least[second])
        return components(first[chosen], second[chosen], self.graph.count)

    def merged(self, *sizes: float) -> tuple["Regions", Array]:
        """A round of joins for each size. Also gives each of these regions' group."""
        regions, parents = self, np.arange(self.graph.count, dtype=np.int32)
        for size in sizes:
            joins = regions._best_joins(size)
            regions, parents = regions.grouped(joins), joins[parents]
        return regions, parents
