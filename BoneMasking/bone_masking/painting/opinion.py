"""A second opinion on a mask: which supervoxels are bone, given the image and the mask.

A small network passes messages between supervoxels that touch. It learnt from masks with errors,
of most of which the bone network was sure. So it heeds that one's doubt, but can also find a bone
that ends abruptly, cortex left out with the marrow in it, or a blob that has no cortex.
"""

import functools
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from scipy import sparse

from bone_masking.supervoxels.channels import compressed
from bone_masking.supervoxels.graph import Graph
from bone_masking.supervoxels.grid import SOLID_HU
from vertebra_labeler.shared.base.model_files import reading_part
from vertebra_labeler.shared.base.volume import Array

from .canvas import SURE_NO_BONE, Canvas

WEIGHTS = Path(__file__).with_name("weights")
PART = "opinion"
LAYERS = 6
_SURE_LOGIT = 4.0  # Models differ too much in how sure they can be for more to count.
_BANDS_HU = (-150, -30, 50, 100, 150, 250, 450)
_DENSE_HU = 100  # Only what is within two supervoxels of this, or of the mask, is asked about.
_ALIKE = 0.3  # A step in compressed density that weakens a link to a third.


@dataclass(frozen=True)
class Question:
    """The network's input."""

    supervoxels: Array  # The numbers of those that are asked about.
    traits: Array  # A row for each.
    neighbours: Any  # A sparse matrix, which averages over those that touch each one.
    like_neighbours: Any  # The same, but with less weight on those of another density.


def question_about(canvas: Canvas, mask: Array) -> Question:
    measures = canvas.measures
    graph, density = measures.graph, measures.density
    asked = mask | (density > compressed(np.array(_DENSE_HU)))
    for _ in range(2):
        asked = asked | (graph.neighbour_sums(asked, graph.area) > 0)
    asked &= mask | (density > compressed(np.array(SOLID_HU)))
    surface = np.maximum(graph.edge_sums(graph.area), 1)
    bands = [np.clip(4 * (density - edge), -1, 1) for edge in compressed(np.array(_BANDS_HU))]
    traits = [
        2.0 * mask - 1,
        (canvas.all_logits / _SURE_LOGIT).clip(-1, 1),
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
    likeness = np.exp(
        -np.abs(density[numbers[inner.first]] - density[numbers[inner.second]]) / _ALIKE
    )
    averages = (
        sparse.diags(1 / surface[numbers]).astype(np.float32) @ _links(inner, weights)
        for weights in (inner.area, 2 * inner.area * likeness)
    )
    return Question(numbers, np.stack([row[numbers] for row in traits], 1, dtype="f4"), *averages)


def _links(graph: Graph, weights: Array) -> Any:
    """The symmetric sparse matrix with a weight for each edge."""
    one_way = sparse.csr_matrix((weights, (graph.first, graph.second)), (graph.count, graph.count))
    return one_way + one_way.T


def answer(
    weights: Mapping[str, Any], traits: Any, neighbours: Callable, like_neighbours: Callable
) -> Any:
    """The logit of bone for each row of traits. It takes numpy's arrays or torch's."""
    state = (traits @ weights["traits"] + weights["traits bias"]).clip(min=0)
    for layer in range(LAYERS):
        message = state @ weights[f"{layer} own"] + weights[f"{layer} bias"]
        message += neighbours(state) @ weights[f"{layer} neighbours"]
        message += like_neighbours(state) @ weights[f"{layer} like neighbours"]
        state = state + message.clip(min=0) @ weights[f"{layer} out"]
    return state @ weights["logit"]


def second_opinion(canvas: Canvas, mask: Array) -> Array:
    """Each supervoxel's logit of bone, given which of them are in the mask."""
    question = question_about(canvas, mask)
    logits = np.full(len(mask), SURE_NO_BONE, np.float32)
    logits[question.supervoxels] = answer(
        _weights(), question.traits, question.neighbours.dot, question.like_neighbours.dot
    )
    return logits


@functools.cache
def _weights() -> dict[str, Array]:
    with reading_part(WEIGHTS, PART) as (_, tensors):
        return tensors
