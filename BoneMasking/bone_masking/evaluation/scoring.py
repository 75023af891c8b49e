"""Scoring one scan, stage by stage."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import ndimage

from bone_masking.bone_mask import LABEL_OF_LEVEL, SACRUM_LEVEL, BoneMask
from bone_masking.masker import Masker
from bone_masking.stages import DEFAULT_STAGES
from bone_masking.supervoxels.features import Features
from bone_masking.supervoxels.grid import on_grid, working_scan
from bone_masking.supervoxels.refinement import Refiner
from vertebra_labeler.shared.base.volume import Array, Centres, Volume

from .overlap import overlap
from .ranking import Truth

_STAGE_ROWS = {
    "supervoxel classifier": (),
    "classifier + prior": ("prior",),
    "classifier + zones": ("zones",),
    "classifier + pooling": ("pooling",),
    "classifier + CRF": ("crf",),
    "classifier + pooling + CRF": ("pooling", "crf"),
    "all four stages": ("prior", "zones", "pooling", "crf"),
}


@dataclass(frozen=True)
class ScanScore:
    masker: Masker
    figures: dict[str, Any]
    features: Features
    truth: Truth
    logits: dict[str, Array]  # By row of the stages' table.


def score_scan(masker: Masker, scan: Volume, reference: Array, centres: Centres) -> ScanScore:
    """The Dice of each stage, for a reoriented scan, its true mask and the labeller's centres."""
    parsed = masker.parse(working_scan(scan))
    channels, labels, count = parsed.channels, parsed.supervoxels.labels, parsed.supervoxels.count
    refiner = Refiner(scan, channels, labels)
    covered = np.nonzero(refiner.mask(np.ones(count, bool)))
    owners, is_bone = refiner.owners(covered), reference[covered]
    truth = Truth(
        np.bincount(owners, is_bone, count),
        np.bincount(owners, ~is_bone, count),
        int(reference.sum() - is_bone.sum()),
        float(scan.spacing.prod()),
    )
    decisions = {row: masker.decide(parsed, stages, centres) for row, stages in _STAGE_ROWS.items()}
    chosen, best = masker.decide(parsed, DEFAULT_STAGES, centres)[1], truth.oracle_labels()
    nearest = on_grid(channels.scan.with_voxels(np.append(chosen, False)[labels].view("u1")), scan)
    alone = on_grid(channels.scan.with_voxels(channels.logits.astype(np.float32)), scan, 1)
    sizes = parsed.features.sizes[best] * channels.scan.spacing.prod()
    stages = {
        "threshold, islands, closing, filling": overlap(classical_mask(scan), reference)["dice"],
        "network alone, by voxel": overlap(alone > 0, reference)["dice"],
        **{row: truth.dice(labelling) for row, (_, labelling) in decisions.items()},
        "default, without refinement": overlap(nearest > 0, reference)["dice"],
        "best labelling of the supervoxels": truth.dice(best),
    }
    figures = overlap(refiner.mask(chosen), reference) | {
        "supervoxels": count,
        "median_bone_supervoxel_mm3": float(np.median(sizes)) if len(sizes) else 0.0,
        "stages": stages,
    }
    return ScanScore(
        masker, figures, parsed.features, truth, {row: d[0] for row, d in decisions.items()}
    )


def classical_mask(scan: Volume) -> Array:
    pieces, _ = ndimage.label(scan.voxels > 180)
    large = np.bincount(pieces.ravel()) * scan.spacing.prod() > 1000
    closed = ndimage.binary_closing(np.pad(large[pieces] & (pieces > 0), 1))[1:-1, 1:-1, 1:-1]
    return np.array([ndimage.binary_fill_holes(plane) for plane in closed])


def score_vertebrae(mask: BoneMask, reference: Volume) -> dict[str, float]:
    """Dice for each level that the reference has, so a wrong name costs all of it."""
    truth = on_grid(reference, mask.labels)
    return {
        level: overlap(mask.labels.voxels == label, truth == label)["dice"]
        for level, label in LABEL_OF_LEVEL.items()
        if level != SACRUM_LEVEL and label in truth
    }
