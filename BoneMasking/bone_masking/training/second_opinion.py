"""Trains painting's second opinion to undo errors that were put in the shipped model's masks.

Usage: python -m bone_masking.training.second_opinion DATA WEAKER_MODEL FOLDER
"""

import sys
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch
from scipy import ndimage
from scipy.spatial import KDTree
from torch.nn import functional

from bone_masking.masker import Masker
from bone_masking.nets.bone import bone_logits
from bone_masking.painting.canvas import Canvas
from bone_masking.painting.opinion import LAYERS, PART, Question, answer, question_about
from bone_masking.stages import DEFAULT_STAGES
from bone_masking.supervoxels.grid import box_of, working_scan
from vertebra_labeler.reading import read_scan
from vertebra_labeler.shared.base.model_files import write_part
from vertebra_labeler.shared.base.volume import Array, Volume
from vertebra_labeler.shared.nets.devices import to_array, to_tensor

from .seeded_errors import SURE_LOGIT, Seeder

# Training cases with contrast and without, thin slices and thick, from the head to the feet.
CASES = (
    *("ACRIN-FLT-Breast_001", "C3L-00189", "CRLM-CT-1004", "HCC_002", "KiTS-00000"),
    *(
        "LIDC-IDRI-0002",
        "LIDC-IDRI-0004",
        "LIDC-IDRI-0005",
        "Pelvic-Ref-003",
        "C3N-00247",
        "s0521",
        "verse005",
    ),
    *("OpenKBP_pt_112", "STS_001", "STS_015", "VHF_head", "VHF_left_leg", "VHF_pelvis_hands"),
)
_GAINS = (0.7, 1.3)  # A weaker model misses bone in a fainter scan, and adds some in a denser one.
_MOST_PLANES = 170  # Of a scan, which bounds the time.
_BONE_ML_PER_ERROR = 40
_FLESH_HU = -200
_WIDTH = 24
_STEPS = 3500
_LEARNING_RATE = 6e-3
_CROPS, _CROP_SUPERVOXELS = 3, 2500  # In a step.
_LARGEST_WEIGHT = 100  # In voxels. A large supervoxel of soft tissue counts no more.


@dataclass(frozen=True)
class Example:
    question: Question
    bone: Array  # The share of each supervoxel that is bone.
    sizes: Array
    middles: Array


def examples_of(
    masker: Masker, weaker: Masker, scan: Volume, random: np.random.Generator
) -> Iterator[Example]:
    """Copies of a scan whose masks have many errors: a weaker model's own, and seeded ones."""
    working = _middle_part(working_scan(scan))
    parsed = masker.parse(working)
    _, chosen = masker.decide(parsed, DEFAULT_STAGES, {})
    count = parsed.features.sizes[chosen].sum() * working.spacing.prod() / 1000 / _BONE_ML_PER_ERROR
    for gain in _GAINS:
        seeder = Seeder(parsed, chosen, random)
        altered = np.where(working.voxels > 0, gain * working.voxels, working.voxels)
        seeder.borrow_errors(bone_logits(weaker.networks["bone"], altered.astype(np.int16)))
        errors = seeder.false(round(count)) + seeder.missed(round(count) + 1)
        sureness = random.uniform(1.5, 2 * SURE_LOGIT, len(errors)).clip(max=SURE_LOGIT)
        seeded = seeder.parsed_with(zip(errors, sureness, strict=True))
        decision = masker.decide(seeded, DEFAULT_STAGES, {})
        canvas = Canvas.build(working, seeded.channels, seeded.supervoxels, decision)
        question = question_about(canvas, canvas.automatic)
        asked, sizes = question.supervoxels, canvas.measures.sizes
        bone = np.bincount(canvas.labels[seeder.bone], minlength=canvas.count) / sizes
        yield Example(question, bone[asked], sizes[asked], canvas.boxes[asked].mean(1))


def _middle_part(working: Volume) -> Volume:
    """The middle planes of the patient, without the table."""
    first = max(len(working.voxels) - _MOST_PLANES, 0) // 2
    part = working.cropped((first, 0, 0), (first + _MOST_PLANES, *working.shape[1:]))
    pieces = ndimage.label(ndimage.minimum_filter(part.voxels[::4, ::4, ::4] > _FLESH_HU, 3))[0]
    start, stop = box_of(pieces == np.bincount(pieces[pieces > 0]).argmax(), 3)
    part = part.cropped(4 * start, 4 * stop)
    return part.with_voxels(part.voxels.copy())


class _Averaging(torch.autograd.Function):
    """A product with one of scipy's sparse matrices, which are quicker than torch's on a CPU."""

    @staticmethod
    def forward(context: Any, matrix: Any, state: torch.Tensor) -> torch.Tensor:
        context.matrix = matrix
        return to_tensor(matrix @ to_array(state))

    @staticmethod
    def backward(context: Any, *gradients: torch.Tensor) -> tuple[None, torch.Tensor]:
        return None, to_tensor(context.matrix.T @ to_array(gradients[0]))


def _first_weights(traits: int) -> dict[str, torch.Tensor]:
    def matrix(rows: int, gain: float) -> torch.Tensor:
        return gain * torch.randn(rows, _WIDTH) / rows**0.5

    weights = {"traits": matrix(traits, 1), "traits bias": torch.zeros(_WIDTH)}
    for layer in range(LAYERS):
        for name in ("own", "neighbours", "like neighbours"):
            weights[f"{layer} {name}"] = matrix(_WIDTH, 0.7)
        weights[f"{layer} bias"] = torch.zeros(_WIDTH)
        weights[f"{layer} out"] = matrix(_WIDTH, 0.3)
    weights["logit"] = matrix(1, 0.1)[0]
    return {name: tensor.requires_grad_() for name, tensor in weights.items()}


def _loss(weights: dict[str, torch.Tensor], example: Example, crop: Array) -> torch.Tensor:
    """Over a crop whose supervoxels are in order from its middle. Its border lacks context."""
    question = example.question
    near, like = (m[crop][:, crop] for m in (question.neighbours, question.like_neighbours))
    logits = answer(
        weights,
        to_tensor(question.traits[crop]),
        lambda state: _Averaging.apply(near, state),
        lambda state: _Averaging.apply(like, state),
    )
    inner = crop[: len(crop) * 2 // 3]
    counts = to_tensor(example.sizes[inner].clip(max=_LARGEST_WEIGHT) / _LARGEST_WEIGHT)
    targets = to_tensor(example.bone[inner])
    return functional.binary_cross_entropy_with_logits(logits[: len(inner)], targets, counts)


def fit(examples: Sequence[Example], steps: int, random: np.random.Generator) -> dict[str, Array]:
    """Trains on crops round supervoxels that the mask has wrong."""
    torch.manual_seed(0)
    weights = _first_weights(examples[0].question.traits.shape[1])
    optimiser = torch.optim.AdamW(weights.values(), weight_decay=0.02, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, _LEARNING_RATE, steps, pct_start=0.1)
    wrong = [np.flatnonzero((e.question.traits[:, 0] > 0) != (e.bone > 0.5)) for e in examples]
    shares = np.sqrt([len(each) for each in wrong])
    trees = [KDTree(example.middles) for example in examples]
    for _ in range(steps):
        optimiser.zero_grad()
        for number in random.choice(len(examples), _CROPS, p=shares / shares.sum()):
            example = examples[number]
            middle = random.normal(example.middles[random.choice(wrong[number])], 8)
            crop = trees[number].query(middle, min(_CROP_SUPERVOXELS, len(example.bone)))[1]
            _loss(weights, example, crop).backward()
        torch.nn.utils.clip_grad_norm_(weights.values(), 0.3)
        optimiser.step()
        schedule.step()
    return {name: to_array(tensor) for name, tensor in weights.items()}


def main(data: Path, weaker_model: Path, folder: Path) -> None:
    masker, weaker, random = Masker(), Masker(weaker_model), np.random.default_rng(0)
    scans = (read_scan(next(data.glob(f"*/{name}/ct.nii.gz"))) for name in CASES)
    examples = [example for scan in scans for example in examples_of(masker, weaker, scan, random)]
    description: dict[str, Any] = {
        "trained_on": CASES,
        "steps": _STEPS,
        "masks_from": masker.digest,
    }
    description["errors_from"] = weaker.digest
    write_part(folder, PART, description, fit(examples, _STEPS, random), "F32")


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
