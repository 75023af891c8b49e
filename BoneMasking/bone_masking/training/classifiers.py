"""Fitting every stage of the decision."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from bone_masking.classification.context import affinities, crf_labels, pair_targets, pooled
from bone_masking.classification.decision import SupervoxelClassifier, above_neck
from bone_masking.classification.linear import Linear, fit_sparse_bayesian, squared_hinge
from bone_masking.supervoxels.features import Columns
from vertebra_labeler.errors import UserError
from vertebra_labeler.shared.base.volume import Array

from .supervoxel_samples import SupervoxelSample, joined

# Neighbouring supervoxels say much the same, so all of them count as this many observations.
_OBSERVATIONS = 20_000
_MOST_ROWS = 120_000
_FEWEST_ROWS = 200
_PRIOR_SENSITIVITY = 0.995  # Some bone lies outside every atlas, so more would reject nothing.
_CRF_STRENGTHS = (0.03, 0.1, 0.2, 0.4, 0.8)


def fit_classifier(
    tables: Sequence[SupervoxelSample], trained_on: Sequence[str]
) -> SupervoxelClassifier:
    if not tables or not _teaches(*_truth(tables)):
        raise UserError(
            "the training scans show too little bone, or too little else, to learn from"
        )
    columns, (shares, sizes) = joined([t.features.columns for t in tables]), _truth(tables)
    classifiers = {"whole": fit_unary(columns, shares, sizes), "pairwise": _fit_pairwise(tables)}
    zones = np.concatenate([_zones(table) for table in tables])
    for name, zone in (("upper", 1), ("lower", 0)):
        if _teaches(shares, sizes * (zones == zone)):
            classifiers[name] = fit_unary(columns, shares, sizes * (zones == zone))
    if (with_prior := [t for t in tables if t.prior]) and _teaches(*_truth(with_prior)):
        classifiers["prior"] = _fit_prefilter(with_prior)

    links = [affinities(classifiers["pairwise"], table.features) for table in tables]
    pools = [
        pooled(table.features, classifiers["whole"].scores(table.features.columns), affinity)
        for table, affinity in zip(tables, links, strict=True)
    ]
    classifiers["pooling"] = fit_unary(joined(pools), shares, sizes)

    def wrong_voxels(strength: float) -> float:
        labels = [
            crf_labels(table.features, classifiers["pooling"].scores(pool), affinity, strength)
            for table, pool, affinity in zip(tables, pools, links, strict=True)
        ]
        return float(np.abs(np.concatenate(labels) - shares) @ sizes)

    return SupervoxelClassifier(
        classifiers, min(_CRF_STRENGTHS, key=wrong_voxels), tuple(trained_on)
    )


def fit_unary(columns: Columns, shares: Array, sizes: Array) -> Linear:
    rows = _some_rows(sizes)
    counts = sizes[rows] * min(_OBSERVATIONS, len(rows)) / sizes[rows].sum()
    return fit_sparse_bayesian({n: v[rows] for n, v in columns.items()}, shares[rows], counts)


def _truth(tables: Sequence[SupervoxelSample]) -> tuple[Array, Array]:
    return (
        np.concatenate([table.bone_share for table in tables]),
        np.concatenate([table.known_voxels for table in tables]),
    )


def _teaches(shares: Array, sizes: Array) -> bool:
    bone = shares[sizes > 0] > 0.5
    return min(bone.sum(), (~bone).sum()) >= _FEWEST_ROWS


def _zones(table: SupervoxelSample) -> Array:
    upper = above_neck(table.features, table.centres)
    return np.full(len(table.bone_share), -1) if upper is None else upper.astype(int)


def _some_rows(sizes: Array) -> Array:
    return np.random.default_rng(0).permutation(np.flatnonzero(sizes))[:_MOST_ROWS]


def _fit_pairwise(tables: Sequence[SupervoxelSample]) -> Linear:
    pairs = [pair_targets(t.features.graph, t.bone_share, t.known_voxels > 0) for t in tables]
    same, areas = map(np.concatenate, zip(*pairs, strict=True))
    rows = _some_rows(areas)
    columns = {n: v[rows] for n, v in joined([t.features.of_pairs() for t in tables]).items()}
    counts = areas[rows] * _OBSERVATIONS / areas[rows].sum()
    return Linear.standardising(columns).refitted(columns, same[rows], counts, squared_hinge)


def _fit_prefilter(tables: Sequence[SupervoxelSample]) -> Linear:
    """Its bias is moved until it passes nearly all of the bone."""
    columns, (shares, sizes) = joined([t.prior for t in tables if t.prior]), _truth(tables)
    prefilter = fit_unary(columns, shares, sizes)
    scores = prefilter.scores(columns)
    order = np.argsort(scores)
    lost = np.cumsum((shares * sizes)[order])
    threshold = scores[order[np.searchsorted(lost, (1 - _PRIOR_SENSITIVITY) * lost[-1])]]
    weights = prefilter.weights.copy()
    weights[-1] -= threshold - 1e-3
    return replace(prefilter, weights=weights)
