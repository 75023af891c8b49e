"""Fitting one of painting's graph networks."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import torch
from scipy.spatial import KDTree
from torch.nn import functional

from bone_masking.painting.graph_network import Question, answer
from vertebra_labeler.shared.base.volume import Array
from vertebra_labeler.shared.nets.devices import to_array, to_tensor

_LEARNING_RATE = 6e-3
_CROPS = 3  # In a step.
_CROP_SHIFT = 8  # In working voxels: how far a crop's middle strays from a mistake.


@dataclass(frozen=True)
class Recipe:
    layers: int
    width: int
    steps: int
    crop_nodes: int


@dataclass(frozen=True)
class Example:
    """A question, and what is known of each of its nodes."""

    question: Question
    bone: Array  # The share of it that is bone.
    counts: Array  # Its weight in the loss.
    middles: Array  # On the working grid.
    mistaken: Array  # The rows of those that the mask has wrong.


def fit(
    examples: Sequence[Example], recipe: Recipe, random: np.random.Generator
) -> dict[str, Array]:
    """Trains on crops round what the masks have wrong."""
    torch.manual_seed(0)
    weights = _first_weights(examples[0].question, recipe)
    optimiser = torch.optim.AdamW(weights.values(), weight_decay=0.02, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(
        optimiser, _LEARNING_RATE, recipe.steps, pct_start=0.1
    )
    shares = np.sqrt([len(example.mistaken) for example in examples])
    trees = [KDTree(example.middles) for example in examples]
    for _ in range(recipe.steps):
        optimiser.zero_grad()
        for number in random.choice(len(examples), _CROPS, p=shares / shares.sum()):
            example = examples[number]
            middle = random.normal(example.middles[random.choice(example.mistaken)], _CROP_SHIFT)
            crop = trees[number].query(middle, min(recipe.crop_nodes, len(example.bone)))[1]
            _loss(weights, example, crop).backward()
        torch.nn.utils.clip_grad_norm_(weights.values(), 0.3)
        optimiser.step()
        schedule.step()
    return {name: to_array(tensor) for name, tensor in weights.items()}


class _Averaging(torch.autograd.Function):
    """A product with one of scipy's sparse matrices, which are quicker than torch's on a CPU."""

    @staticmethod
    def forward(context: Any, matrix: Any, transposed: Any, state: torch.Tensor) -> torch.Tensor:
        context.transposed = transposed
        return to_tensor(matrix @ to_array(state))

    @staticmethod
    def backward(context: Any, *gradients: torch.Tensor) -> tuple[None, None, torch.Tensor]:
        return None, None, to_tensor(context.transposed @ to_array(gradients[0]))


def _first_weights(question: Question, recipe: Recipe) -> dict[str, torch.Tensor]:
    width = recipe.width

    def matrix(rows: int, gain: float) -> torch.Tensor:
        return gain * torch.randn(rows, width) / rows**0.5

    weights = {"traits": matrix(question.traits.shape[1], 1), "traits bias": torch.zeros(width)}
    for layer in range(recipe.layers):
        for name in ("own", *(f"neighbours {n}" for n in range(len(question.averages)))):
            weights[f"{layer} {name}"] = matrix(width, 0.7)
        weights[f"{layer} bias"] = torch.zeros(width)
        weights[f"{layer} out"] = matrix(width, 0.3)
    weights["logit"] = matrix(1, 0.1)[0]
    return {name: tensor.requires_grad_() for name, tensor in weights.items()}


def _loss(weights: dict[str, torch.Tensor], example: Example, crop: Array) -> torch.Tensor:
    """Over a crop whose nodes are in order from its middle. Its border lacks context."""
    matrices = (matrix[crop][:, crop] for matrix in example.question.averages)
    averages = [partial(_Averaging.apply, matrix, matrix.T) for matrix in matrices]
    logits = answer(weights, to_tensor(example.question.traits[crop]), averages)
    inner = crop[: len(crop) * 2 // 3]
    return functional.binary_cross_entropy_with_logits(
        logits[: len(inner)], to_tensor(example.bone[inner]), to_tensor(example.counts[inner])
    )
