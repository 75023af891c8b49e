"""Linear classifiers over standardised features: a sparse Bayesian one, and an SVM."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import expit

from bone_masking.supervoxels.features import Columns
from vertebra_labeler.shared.base.volume import Array

# Of scores and targets between 0 and 1: a loss's values, slopes and curvatures.
Loss = Callable[[Array, Array], tuple[Array, Array, Array]]

_PRUNING_PRECISION = 1e4
_EVIDENCE_ROUNDS = 40


def logistic(scores: Array, targets: Array) -> tuple[Array, Array, Array]:
    chances = expit(scores)
    return np.logaddexp(0, scores) - targets * scores, chances - targets, chances * (1 - chances)


def squared_hinge(scores: Array, targets: Array) -> tuple[Array, Array, Array]:
    below, above = np.maximum(1 - scores, 0), np.maximum(1 + scores, 0)
    return (
        targets * below**2 + (1 - targets) * above**2,
        2 * ((1 - targets) * above - targets * below),
        2 * (targets * (below > 0) + (1 - targets) * (above > 0)),
    )


@dataclass(frozen=True)
class Linear:
    names: tuple[str, ...]
    means: Array
    scales: Array
    weights: Array  # One for each name, then the bias.

    @classmethod
    def standardising(cls, columns: Columns) -> "Linear":
        table = np.array(list(columns.values()), float)
        scales = np.maximum(table.std(1), 1e-6)
        return cls(tuple(columns), table.mean(1), scales, np.zeros(len(table) + 1))

    def design(self, columns: Columns) -> Array:
        table = (np.transpose([columns[name] for name in self.names]) - self.means) / self.scales
        return np.c_[table, np.ones(len(table))]

    def scores(self, columns: Columns) -> Array:
        slopes = self.weights[:-1] / self.scales
        scores = np.full(len(columns[self.names[0]]), self.weights[-1] - slopes @ self.means)
        for index in np.flatnonzero(slopes):
            scores += slopes[index] * columns[self.names[index]]
        return scores

    def refitted(
        self, columns: Columns, targets: Array, counts: Array, loss: Loss, precision: float = 1.0
    ) -> "Linear":
        """The most probable weights, under a Gaussian prior that is centred on the present ones."""
        precisions = np.full(len(self.weights), precision)
        problem = _Problem(self.design(columns), targets, counts, loss)
        return replace(self, weights=problem.solve(self.weights, self.weights, precisions)[0])


def fit_sparse_bayesian(columns: Columns, targets: Array, counts: Array) -> Linear:
    """Logistic regression in which the evidence sets each weight's prior, and drops idle features.

    `counts` says how many independent observations each row is worth.
    """
    blank = Linear.standardising(columns)
    design, weights = blank.design(columns), blank.weights.copy()
    precisions, kept = np.ones(len(weights)), np.arange(len(weights))
    for _ in range(_EVIDENCE_ROUNDS):
        problem = _Problem(design[:, kept], targets, counts, logistic)
        weights[kept], hessian = problem.solve(weights[kept], 0 * weights[kept], precisions[kept])
        determined = 1 - precisions[kept] * np.diag(np.linalg.inv(hessian))
        precisions[kept] = np.maximum(determined, 1e-6) / np.maximum(weights[kept] ** 2, 1e-12)
        precisions[-1] = 1e-2  # The bias always stays.
        weights[precisions >= _PRUNING_PRECISION] = 0
        kept = np.flatnonzero(precisions < _PRUNING_PRECISION)
    return replace(blank, weights=weights)


@dataclass(frozen=True)
class _Problem:
    design: Array
    targets: Array
    counts: Array
    loss: Loss

    def solve(self, weights: Array, centre: Array, precisions: Array) -> tuple[Array, Array]:
        """Damped Newton steps to the least loss plus prior. Also gives the Hessian there."""

        def measure(weights: Array) -> tuple[float, Array, Array]:
            values, slopes, curvatures = self.loss(self.design @ weights, self.targets)
            prior = precisions @ (weights - centre) ** 2 / 2
            return self.counts @ values + prior, slopes, curvatures

        cost, slopes, curvatures = measure(weights)
        for _ in range(30):
            gradient = (self.counts * slopes) @ self.design + precisions * (weights - centre)
            hessian = (self.design.T * (self.counts * curvatures)) @ self.design
            hessian += np.diag(precisions)
            step = np.linalg.solve(hessian, gradient)
            if step @ gradient < 1e-3:
                break
            while (trial := measure(weights - step))[0] > cost:
                step /= 2
            weights, (cost, slopes, curvatures) = weights - step, trial
        return weights, hessian
