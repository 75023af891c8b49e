"""The small network that painting runs over supervoxels, and over voxels. It needs no torch."""

import functools
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from scipy import sparse

from bone_masking.supervoxels.graph import Graph
from vertebra_labeler.shared.base.model_files import reading_part
from vertebra_labeler.shared.base.volume import Array

WEIGHTS = Path(__file__).with_name("weights")
_ALIKE = 0.3  # A step in compressed density that weakens a link to a third.


@dataclass(frozen=True)
class Question:
    """The network's input: which of some nodes are bone?"""

    nodes: Array  # The numbers of the supervoxels or voxels that are asked about.
    traits: Array  # A row for each.
    averages: Sequence[Any]  # Sparse matrices, each of which averages over some kind of neighbour.

    def answered_by(self, weights: Mapping[str, Array]) -> Array:
        """The logit of bone for each node."""
        return answer(weights, self.traits, [matrix.dot for matrix in self.averages])


def averaging(graph: Graph, weights: Array, totals: Array) -> Any:
    """The matrix that sums over each node's neighbours by weight, and divides by its total."""
    rows, columns = np.r_[graph.first, graph.second], np.r_[graph.second, graph.first]
    shares = (np.tile(weights, 2) / totals[rows]).astype(np.float32)
    matrix = sparse.csr_matrix((shares, (rows, columns)), (graph.count, graph.count))
    matrix.eliminate_zeros()
    return matrix


def likeness(graph: Graph, density: Array) -> Array:
    """A weight for each edge: 2 where its ends have the same compressed density, and else less."""
    return 2 * np.exp(-np.abs(density[graph.first] - density[graph.second]) / _ALIKE)


def answer(weights: Mapping[str, Any], traits: Any, averages: Sequence[Callable]) -> Any:
    """The logit of bone for each row of traits. It takes numpy's arrays or torch's."""
    state = (traits @ weights["traits"] + weights["traits bias"]).clip(min=0)
    for layer in range(sum(name.endswith(" own") for name in weights)):
        message = state @ weights[f"{layer} own"] + weights[f"{layer} bias"]
        for number, average in enumerate(averages):
            message += average(state) @ weights[f"{layer} neighbours {number}"]
        state = state + message.clip(min=0) @ weights[f"{layer} out"]
    return state @ weights["logit"]


@functools.cache
def shipped_weights(part: str) -> dict[str, Array]:
    with reading_part(WEIGHTS, part) as (_, tensors):
        return tensors
