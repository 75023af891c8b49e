"""Trains painting's two networks to undo errors in masks: the second opinion, then its tracing.

Usage: python -m bone_masking.training.second_opinion DATA WEAKER_MODEL FOLDER
"""

import sys
from dataclasses import asdict
from pathlib import Path

import numpy as np

from bone_masking.masker import Masker
from bone_masking.painting import opinion, tracing
from vertebra_labeler.shared.base.model_files import write_part
from vertebra_labeler.shared.base.volume import Array

from .graph_fitting import Example, Recipe, fit
from .mistaken_masks import CASES, MistakenMask, mistaken_masks

OPINION_RECIPE = Recipe(layers=6, width=24, steps=3500, crop_nodes=2500)
TRACING_RECIPE = Recipe(layers=5, width=16, steps=3000, crop_nodes=2500)
_LARGEST_WEIGHT = 100  # In voxels. A large supervoxel of soft tissue counts no more.


def opinion_example(mask: MistakenMask) -> Example:
    tiling = mask.tiling
    question = opinion.question_about(tiling, tiling.automatic)
    asked, sizes = question.nodes, tiling.measures.sizes
    bone = (np.bincount(tiling.labels[mask.bone], minlength=tiling.count) / sizes)[asked]
    counts = sizes[asked].clip(max=_LARGEST_WEIGHT) / _LARGEST_WEIGHT
    mistaken = np.flatnonzero(tiling.automatic[asked] != (bone > 0.5))
    return Example(question, bone, counts, tiling.find_boxes()[asked].mean(1), mistaken)


def tracing_example(mask: MistakenMask, opinions: Array) -> Example:
    """It learns from crops round missed bone, so it outlines what may be bone as if it were."""
    tiling = mask.tiling
    region = tracing.zone_to_trace(tiling, opinions).take(tiling.labels)
    question = tracing.question_about_voxels(tiling, opinions, region)
    bone = mask.bone[region].astype(np.float32)
    return Example(question, bone, np.ones_like(bone), np.argwhere(region), np.flatnonzero(bone))


def main(data: Path, weaker_model: Path, folder: Path) -> None:
    masker, weaker, random = Masker(), Masker(weaker_model), np.random.default_rng(0)
    masks = list(mistaken_masks(data, masker, weaker, random))
    sources = {"trained_on": CASES, "masks_from": masker.digest, "errors_from": weaker.digest}
    examples = [opinion_example(mask) for mask in masks]
    weights = fit(examples, OPINION_RECIPE, random)
    write_part(folder, opinion.PART, sources | asdict(OPINION_RECIPE), weights, "F32")
    examples = [
        tracing_example(mask, opinion.second_opinion(mask.tiling, mask.tiling.automatic, weights))
        for mask in masks
    ]
    weights = fit([each for each in examples if len(each.mistaken)], TRACING_RECIPE, random)
    write_part(folder, tracing.PART, sources | asdict(TRACING_RECIPE), weights, "F32")


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
