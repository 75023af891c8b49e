"""The best path and the marginal probabilities over (state, candidate position) pairs."""

import functools
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from vertebra_labeler.errors import ConstraintError
from vertebra_labeler.shared.base.volume import Array

from .spine_states import State

IMPOSSIBLE = -1e9  # Finite, so that sums and differences of scores stay numbers.
# Scores this far below the best add nothing, and their products would underflow slowly.
_NEGLIGIBLE = -600
_NEGLIGIBLE_STEP = -100


def _log_sum(scores: Array) -> float:
    """The logarithm of the sum of the scores' exponentials."""
    top = scores.max()
    return float(top + np.log(_exp(scores - top, _NEGLIGIBLE).sum()))


def _exp(scores: Array, least: float) -> Array:
    return np.exp(np.maximum(scores, least)) * (scores > least)


def _log_product(scores: Array, matrix: Array) -> Array:
    """The logarithm of the scores' exponentials times the matrix."""
    top = scores.max()
    sums = _exp(scores - top, _NEGLIGIBLE) @ matrix
    return np.log(sums, out=np.full_like(sums, IMPOSSIBLE), where=sums > 0) + top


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
        sources = np.maximum(self._sources, 0)
        best = self._forward(np.maximum, lambda above: (above[sources] + self.steps).max(0))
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
        return _log_sum(self._sums() + self.last)

    def marginals(self) -> Array:
        """The probability that the spine has each state at each candidate."""
        before = self._sums()
        after = self.last.copy()
        for index, state in reversed(list(enumerate(self.states))):
            onward = _log_product(after[index] + self.nodes[index], self._odds.T) + state.enter
            for parent in state.parents:
                after[parent] = np.logaddexp(after[parent], onward)
        return np.exp(before + after - _log_sum(before + self.last))

    @property
    def _sources(self) -> Array:
        """The candidate that each of `steps` comes from; negative if there is none."""
        return np.arange(self.nodes.shape[1]) - np.arange(len(self.steps))[:, None] - 1

    @functools.cached_property
    def _odds(self) -> Array:
        """The steps' exponentials as a (from, to) matrix, which makes their sums one product."""
        backs, targets = np.nonzero(self._sources >= 0)
        odds = np.zeros((self.nodes.shape[1],) * 2)
        odds[targets - backs - 1, targets] = _exp(self.steps[backs, targets], _NEGLIGIBLE_STEP)
        return odds

    def _sums(self) -> Array:
        return self._forward(np.logaddexp, lambda above: _log_product(above, self._odds))

    def _forward(self, combine: np.ufunc, step: Callable[[Array], Array]) -> Array:
        """For each (state, candidate), the combined score of all paths that lead to it.

        `step` takes the scores of one vertebra to those of arriving at the next.
        """
        scores = self.first + self.nodes
        for index, state in enumerate(self.states):
            if state.parents:
                above = functools.reduce(combine, (scores[parent] for parent in state.parents))
                arriving = step(above) + state.enter + self.nodes[index]
                scores[index] = combine(scores[index], arriving)
        if (scores + self.last).max() < IMPOSSIBLE / 2:
            raise ConstraintError("no possible spine fits these corrections")
        return scores
