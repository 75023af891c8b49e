"""The best path and the marginal probabilities over (state, candidate position) pairs."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from vertebra_labeler.errors import ConstraintError
from vertebra_labeler.shared.base.volume import Array

from .spine_states import State

IMPOSSIBLE = -1e9  # Finite, so that sums and differences of scores stay numbers.
_NEGLIGIBLE = -60  # Scores this far below the best add nothing, and would underflow slowly.


def _log_sum(scores: Array, axis: int) -> Array:
    """The logarithm of the sum of the scores' exponentials."""
    top = scores.max(axis, keepdims=True)
    return top.squeeze(axis) + np.log(np.exp(np.maximum(scores - top, _NEGLIGIBLE)).sum(axis))


@dataclass(frozen=True)
class Lattice:
    """Log scores of spines. Each is a path through consecutive states at later candidates."""

    states: Sequence[State]
    nodes: Array  # (state, candidate)
    steps: Array  # (back, candidate): of arriving from `back + 1` candidates earlier
    first: Array  # (state, candidate): of starting there
    last: Array  # (state, candidate): of ending there

    def best_path(self) -> list[tuple[int, int]]:
        """The (state, candidate) pairs of the likeliest spine, from the head down."""
        best = self._forward(np.max)
        state, candidate = map(int, np.unravel_index((best + self.last).argmax(), best.shape))
        path = [(state, candidate)]
        while (parents := list(self.states[state].parents)) and candidate:
            earlier = np.arange(candidate - 1, -1, -1)[: len(self.steps)]
            arrivals = best[parents][:, earlier] + self.steps[: len(earlier), candidate]
            if arrivals.max() + self.states[state].enter < self.first[state, candidate]:
                break
            parent, back = np.unravel_index(arrivals.argmax(), arrivals.shape)
            state, candidate = parents[parent], int(earlier[back])
            path.append((state, candidate))
        return path[::-1]

    def log_total(self) -> float:
        """The logarithm of the sum of all spines' exponentiated scores."""
        return float(_log_sum((self._forward(_log_sum) + self.last).ravel(), 0))

    def marginals(self) -> Array:
        """The probability that the spine has each state at each candidate."""
        before = self._forward(_log_sum)
        after = self.last.copy()
        count = self.nodes.shape[1]
        backs = np.arange(len(self.steps))[:, None]
        later = np.minimum(np.arange(count) + backs + 1, count - 1)
        leaving = np.where(
            np.arange(count) + backs + 1 < count, self.steps[backs, later], IMPOSSIBLE
        )
        for index, state in reversed(list(enumerate(self.states))):
            onward = _log_sum((after[index] + self.nodes[index])[later] + leaving, 0) + state.enter
            for parent in state.parents:
                after[parent] = np.logaddexp(after[parent], onward)
        return np.exp(before + after - _log_sum((before + self.last).ravel(), 0))

    def _forward(self, combine: Callable[[Array, int], Array]) -> Array:
        """For each (state, candidate), the combined score of all paths that lead to it."""
        earlier = np.maximum(
            np.arange(self.nodes.shape[1]) - np.arange(len(self.steps))[:, None] - 1, 0
        )
        scores = self.first + self.nodes
        for index, state in enumerate(self.states):
            if state.parents:
                above = combine(scores[list(state.parents)], 0)
                arriving = combine(above[earlier] + self.steps, 0) + state.enter + self.nodes[index]
                scores[index] = combine(np.stack([scores[index], arriving]), 0)
        if (scores + self.last).max() < IMPOSSIBLE / 2:
            raise ConstraintError("no possible spine fits these corrections")
        return scores
