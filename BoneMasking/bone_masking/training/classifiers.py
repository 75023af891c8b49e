"""Fitting every stage of the decision."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from bone_masking.classification.context import affinities, crf_labels, pair_targets, pooled
from bone_masking.classification.decision import SupervoxelClassifier, above_neck
from bone_masking.classification.linear import Linear, fit_sparse_bayesian, logistic, squared_hinge
from bone_masking.supervoxels.features import Columns
from vertebra_labeler.errors import UserError
from vertebra_labeler.shared.base.volume import Array

from .supervoxel_samples import SupervoxelSample, joined

# Neighbouring supervoxels say much the same, so all of them count as this many observations.
_OBSERVATIONS = 20_000
# New cases count for a tenth of that, against a prior that holds each weight within about 0.1.
_FINE_TUNING_OBSERVATIONS = 2_000
_FINE_TUNING_PRECISION = 100.0
_MOST_ROWS = 120_000
_FEWEST_ROWS = 200
_PRIOR_SENSITIVITY = 0.995  # Some bone lies outside every atlas, so more would reject nothing.
_CRF_STRENGTHS = (0.03, 0.1, 0.2, 0.4, 0.8)


def fit_classifier(
    samples: Sequence[SupervoxelSample], trained_on: Sequence[str], zones: bool
) -> SupervoxelClassifier:
    """Every stage, from nothing. The prior is fitted if the samples have its features."""
    columns, shares, sizes = _columns_and_truth(samples)
    linears = {"whole": fit_unary(columns, shares, sizes), "pairwise": _fit_pairwise(samples)}
    if zones:
        sample_zones = np.concatenate([_zones(sample) for sample in samples])
        for name, zone in (("upper", 1), ("lower", 0)):
            if _teaches(shares, sizes * (sample_zones == zone)):
                linears[name] = fit_unary(columns, shares, sizes * (sample_zones == zone))
    if (with_prior := [s for s in samples if s.prior]) and _teaches(*_truth(with_prior)):
        linears["prior"] = _fit_prefilter(with_prior)

    links, pools = _neighbourhoods(linears, samples)
    linears["pooling"] = fit_unary(joined(pools), shares, sizes)

    def wrong_voxels(strength: float) -> float:
        labels = [
            crf_labels(sample.features, linears["pooling"].scores(pool), affinity, strength)
            for sample, pool, affinity in zip(samples, pools, links, strict=True)
        ]
        return float(np.abs(np.concatenate(labels) - shares) @ sizes)

    return SupervoxelClassifier(linears, min(_CRF_STRENGTHS, key=wrong_voxels), tuple(trained_on))


def adapt_classifier(
    start: SupervoxelClassifier, samples: Sequence[SupervoxelSample], trained_on: Sequence[str]
) -> SupervoxelClassifier:
    """Moves the deciding weights towards a few new cases, and keeps all that they cannot teach."""
    columns, shares, sizes = _columns_and_truth(samples)

    def adapted(name: str, columns: Columns) -> Linear:
        rows = _some_rows(sizes)
        counts = sizes[rows] * _FINE_TUNING_OBSERVATIONS / sizes[rows].sum()
        chosen = {key: values[rows] for key, values in columns.items()}
        return start.classifiers[name].refitted(
            chosen, shares[rows], counts, logistic, _FINE_TUNING_PRECISION
        )

    linears = start.classifiers | {"whole": adapted("whole", columns)}
    linears["pooling"] = adapted("pooling", joined(_neighbourhoods(linears, samples)[1]))
    names = tuple(dict.fromkeys([*start.trained_on, *trained_on]))
    return SupervoxelClassifier(linears, start.crf_strength, names)


def _columns_and_truth(samples: Sequence[SupervoxelSample]) -> tuple[Columns, Array, Array]:
    """All supervoxels' features, their shares of bone, and their numbers of known voxels."""
    if not samples or not _teaches(*_truth(samples)):
        raise UserError(
            "the training scans show too little bone, or too little else, to learn from"
        )
    return joined([sample.features.columns for sample in samples]), *_truth(samples)


def _neighbourhoods(
    linears: dict[str, Linear], samples: Sequence[SupervoxelSample]
) -> tuple[list[Array], list[Columns]]:
    """Each sample's affinities, and its pooled features."""
    links = [affinities(linears["pairwise"], sample.features) for sample in samples]
    pools = [
        pooled(sample.features, linears["whole"].scores(sample.features.columns), affinity)
        for sample, affinity in zip(samples, links, strict=True)
    ]
    return links, pools


def fit_unary(columns: Columns, shares: Array, sizes: Array) -> Linear:
    rows = _some_rows(sizes)
    counts = sizes[rows] * min(_OBSERVATIONS, len(rows)) / sizes[rows].sum()
    return fit_sparse_bayesian({n: v[rows] for n, v in columns.items()}, shares[rows], counts)


def _truth(samples: Sequence[SupervoxelSample]) -> tuple[Array, Array]:
    return (
        np.concatenate([sample.bone_share for sample in samples]),
        np.concatenate([sample.known_voxels for sample in samples]),
    )


def _teaches(shares: Array, sizes: Array) -> bool:
    bone = shares[sizes > 0] > 0.5
    return min(bone.sum(), (~bone).sum()) >= _FEWEST_ROWS


def _zones(sample: SupervoxelSample) -> Array:
    upper = above_neck(sample.features, sample.centres)
    return np.full(len(sample.bone_share), -1) if upper is None else upper.astype(int)


def _some_rows(sizes: Array) -> Array:
    return np.random.default_rng(0).permutation(np.flatnonzero(sizes))[:_MOST_ROWS]


def _fit_pairwise(samples: Sequence[SupervoxelSample]) -> Linear:
    pairs = [pair_targets(s.features.graph, s.bone_share, s.known_voxels > 0) for s in samples]
    same, areas = map(np.concatenate, zip(*pairs, strict=True))
    rows = _some_rows(areas)
    columns = {n: v[rows] for n, v in joined([s.features.of_pairs() for s in samples]).items()}
    counts = areas[rows] * _OBSERVATIONS / areas[rows].sum()
    return Linear.standardising(columns).refitted(columns, same[rows], counts, squared_hinge)


def _fit_prefilter(samples: Sequence[SupervoxelSample]) -> Linear:
    """The prior's classifier, with its bias moved until it passes nearly all of the bone."""
    columns, (shares, sizes) = joined([s.prior for s in samples if s.prior]), _truth(samples)
    prefilter = fit_unary(columns, shares, sizes)
    scores = prefilter.scores(columns)
    order = np.argsort(scores)
    lost = np.cumsum((shares * sizes)[order])
    threshold = scores[order[np.searchsorted(lost, (1 - _PRIOR_SENSITIVITY) * lost[-1])]]
    weights = prefilter.weights.copy()
    weights[-1] -= threshold - 1e-3
    return replace(prefilter, weights=weights)
