"""A second opinion on a mask: which supervoxels are bone, given the image and the mask.

A small network passes messages between supervoxels that touch. It learnt from masks with errors,
of most of which the bone network was sure. So it heeds that one's doubt, but can also find a bone
that ends abruptly, cortex left out with the marrow in it, or a blob that has no cortex.
"""

import numpy as np

from bone_masking.supervoxels.channels import compressed
from bone_masking.supervoxels.grid import SOLID_HU
from vertebra_labeler.shared.base.volume import Array

from .graph_network import Question, averaging, likeness, shipped_weights
from .tiling import SURE_NO_BONE, Tiling

PART = "opinion"
_SURE_LOGIT = 4.0  # Models differ too much in how sure they can be for more to count.
_BANDS_HU = (-150, -30, 50, 100, 150, 250, 450)
_DENSE_HU = 100  # Only what is within two supervoxels of this, or of the mask, is asked about.


def question_about(tiling: Tiling, mask: Array) -> Question:
    measures = tiling.measures
    graph, density = measures.graph, measures.density
    asked = mask | (density > compressed(np.array(_DENSE_HU)))
    for _ in range(2):
        asked = asked | (graph.neighbour_sums(asked, graph.area) > 0)
    asked &= mask | (density > compressed(np.array(SOLID_HU)))
    surface = np.maximum(graph.edge_sums(graph.area), 1)
    bands = [np.clip(4 * (density - edge), -1, 1) for edge in compressed(np.array(_BANDS_HU))]
    pieces = graph.pieces(mask)
    traits = [
        2.0 * mask - 1,
        mask * (np.log(np.bincount(pieces, tiling.millilitres)[pieces].clip(0.1, 50)) / 2 - 1),
        (tiling.all_logits / _SURE_LOGIT).clip(-1.5, 1),
        density / 2,
        3 * measures.spread,
        np.log(measures.sizes) / 2 - 2,
        np.log(surface / measures.sizes ** (2 / 3)) - 2,
        graph.neighbour_sums(density, graph.area) / surface - density,
        graph.neighbour_sums(density < compressed(np.array(SOLID_HU)), graph.area) / surface,
        graph.largest_around(density) - density,
        *bands,
    ]
    numbers = np.flatnonzero(asked)
    inner = graph.among(asked)
    averages = [
        averaging(inner, weights, surface[numbers])
        for weights in (inner.area, inner.area * likeness(inner, density[numbers]))
    ]
    return Question(numbers, np.stack([row[numbers] for row in traits], 1, dtype="f4"), averages)


def second_opinion(tiling: Tiling, mask: Array, weights: dict[str, Array] | None = None) -> Array:
    """Each supervoxel's logit of bone, given which of them are in the mask."""
    question = question_about(tiling, mask)
    logits = np.full(len(mask), SURE_NO_BONE, np.float32)
    logits[question.nodes] = question.answered_by(weights or shipped_weights(PART))
    return logits
