"""What the image says of each supervoxel of a canvas, and which of them touch."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from bone_masking.supervoxels.channels import compressed
from bone_masking.supervoxels.graph import Graph
from vertebra_labeler.shared.base.volume import Array

_PLANES = 16  # So many are measured at once, which keeps the temporary arrays small.
# Looking a voxel up is quicker than compressing it, and negative values index from the end.
_DENSITIES = compressed(np.arange(1 << 16).astype(np.int16)).astype(float)


@dataclass(frozen=True, eq=False)
class Measures:
    graph: Graph
    sizes: Array  # In working voxels.
    density: Array  # The mean, on the compressed scale.
    spread: Array  # Its standard deviation.

    @classmethod
    def of(cls, hounsfield: Array, labels: Array, count: int, fine: int) -> "Measures":
        """Measures `count` supervoxels, of which the first `fine` may be small or thin."""
        sizes, sums, squares = np.zeros((3, count))
        for first in range(0, len(labels), _PLANES):
            owners = labels[first : first + _PLANES].ravel().astype(np.intp)
            values = _DENSITIES.take(hounsfield[first : first + _PLANES].ravel())
            sizes += np.bincount(owners, minlength=count)
            sums += np.bincount(owners, values, count)
            squares += np.bincount(owners, np.square(values, out=values), count)
        return cls(_touching(labels, count, fine), *_columns(sizes, sums, squares))

    def with_new(
        self, kept: Array, first: int, hounsfield: Array, owners: Array, beside: Array
    ) -> "Measures":
        """The `kept` supervoxels' measures, with those of new fine ones put in at `first`.

        For each voxel of the new ones, `owners` says which of them it is in, and a row of `beside`
        has the number, among all, of the supervoxel across one of its faces.
        """
        values = _DENSITIES.take(hounsfield)
        new = _columns(*(np.bincount(owners, values**power) for power in range(3)))
        olds = self.sizes, self.density, self.spread
        columns = [np.insert(old[kept], first, add) for old, add in zip(olds, new, strict=True)]
        added, count, graph = len(new[0]), len(columns[0]), self.graph.among(kept)
        seen_twice = (beside >= first) & (beside < first + added)
        faces = Graph(
            count,
            np.r_[graph.first + added * (graph.first >= first), np.tile(first + owners, 6)],
            np.r_[graph.second + added * (graph.second >= first), beside.ravel()],
            np.r_[graph.area, np.where(seen_twice, 0.5, 1).ravel()].astype(np.float32),
        )
        return Measures(faces.contracted(np.arange(count, dtype=np.int32)), *columns)

    def arrays(self) -> dict[str, Array]:
        graph = self.graph
        edges = {"first": graph.first, "second": graph.second, "area": graph.area}
        return edges | {"sizes": self.sizes, "density": self.density, "spread": self.spread}

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, Array]) -> "Measures":
        graph = Graph(len(arrays["sizes"]), arrays["first"], arrays["second"], arrays["area"])
        return cls(graph, arrays["sizes"], arrays["density"], arrays["spread"])


def _columns(sizes: Array, sums: Array, squares: Array) -> list[Array]:
    """Sizes, densities and spreads, from sums over the voxels of each supervoxel."""
    density = sums / sizes
    spread = np.sqrt(np.maximum(squares / sizes - density**2, 0))
    return [column.astype(np.float32) for column in (sizes, density, spread)]


def _touching(labels: Array, count: int, fine: int) -> Graph:
    """Every face of a fine supervoxel counts. One face in four is enough for the others."""
    firsts, seconds, areas = [], [], []

    def add(first: Array, second: Array, wanted: Array, area: int) -> None:
        wanted &= first != second
        firsts.append(first[wanted])
        seconds.append(second[wanted])
        areas.append(np.full(len(firsts[-1]), area, np.float32))

    is_fine = labels < fine
    for axis in range(3):
        for step in (1, 2):
            near, far = (
                tuple(part if each == axis else slice(None, None, step) for each in range(3))
                for part in (slice(-1), slice(1, None))
            )
            either = is_fine[near] | is_fine[far]
            add(labels[near], labels[far], either if step == 1 else ~either, step**2)
    faces = Graph(count, *map(np.concatenate, (firsts, seconds, areas)))
    return faces.contracted(np.arange(count, dtype=np.int32))
