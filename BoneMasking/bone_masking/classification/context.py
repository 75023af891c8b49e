"""A supervoxel's neighbours as evidence: pooling, and the CRF."""

import numpy as np
from scipy.special import expit

from bone_masking.supervoxels.features import Columns, Features
from bone_masking.supervoxels.graph import Graph, components
from bone_masking.supervoxels.graph_cut import best_labels
from vertebra_labeler.shared.base.volume import Array

from .linear import Linear

_SVM_SHARPNESS = 3.0  # Puts the SVM's margins at 5% and 95%.
_LARGEST_LOG_VOLUME = 8  # About 10 mL. A larger piece is no more surely bone.


def affinities(pairwise: Linear, features: Features) -> Array:
    """For each edge, the chance that its two supervoxels have one label."""
    return expit(_SVM_SHARPNESS * pairwise.scores(features.of_pairs()))


def pair_targets(graph: Graph, bone_share: Array, known: Array) -> tuple[Array, Array]:
    """For each edge: whether its two labels agree, and its area if both are known."""
    bone = bone_share > 0.5
    same = bone[graph.first] == bone[graph.second]
    return same.astype(float), graph.area * (known[graph.first] & known[graph.second])


def bone_pieces(features: Features, bone: Array) -> Array:
    """The number of each supervoxel's connected piece of bone. Any other is a piece by itself."""
    graph = features.graph
    joined = bone[graph.first] & bone[graph.second]
    return components(graph.first[joined], graph.second[joined], graph.count)


def pooled(features: Features, logits: Array, affinity: Array) -> Columns:
    """The scores around each supervoxel: of all neighbours, and of those that are like it."""
    graph, chances = features.graph, expit(logits)
    alike = graph.neighbour_means(chances, graph.area * affinity)
    pieces = bone_pieces(features, logits > 0)
    voxels = np.bincount(pieces, features.sizes * (logits > 0))
    piece_size = np.log1p(voxels)[pieces].clip(max=_LARGEST_LOG_VOLUME)
    return {
        "own logit": logits,
        "mean of neighbours": graph.neighbour_means(chances, graph.area),
        "mean of like neighbours": alike,
        "mean of their like neighbours": graph.neighbour_means(alike, graph.area * affinity),
        "most of a neighbour": graph.largest_around(chances),
        "least of a neighbour": -graph.largest_around(-chances),
        "log volume of the bone it touches": graph.largest_around(piece_size),
    }


def crf_labels(features: Features, logits: Array, affinity: Array, strength: float) -> Array:
    """The labels that best suit both the logits, by volume, and the affinities, by area.

    Infinite logits are obeyed.
    """
    costs = strength * affinity * features.graph.area
    return best_labels(features.graph, logits * features.sizes, costs)
