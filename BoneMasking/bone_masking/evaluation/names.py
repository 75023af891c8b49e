"""How well a mask names the bones of a reference."""

from typing import Any

import numpy as np

from bone_masking.bone_mask import NAMED_SEGMENTS
from bone_masking.kinds import SIDE_OF_LABEL
from vertebra_labeler.shared.base.volume import Array, Volume

from .quality import LEAST_BONE_MM3


def score_names(labels: Volume, reference: Array) -> dict[str, dict[str, Any]]:
    """For each named reference bone of 1 mL or more: its Dice, and what most of it is called.

    Both have a mask's fixed numbers. A bone that is not masked at all is called nothing.
    """
    either = (labels.voxels > 0) | (reference > 0)
    pairs = reference[either].astype(np.intp) * 256 + labels.voxels[either]
    counts = np.bincount(pairs, minlength=256 * 256).reshape(256, 256)
    scores = {}
    for label, segment in NAMED_SEGMENTS.items():
        true, found = counts[label].sum(), counts[:, label].sum()
        if true * labels.spacing.prod() >= LEAST_BONE_MM3:
            called = int(np.r_[0, counts[label, 1:]].argmax())
            scores[segment.name] = {
                "dice": float(2 * counts[label, label] / (true + found)),
                "called": NAMED_SEGMENTS[called].name if called in NAMED_SEGMENTS else None,
                "wrong_side": bool(SIDE_OF_LABEL[called] * SIDE_OF_LABEL[label] < 0),
            }
    return scores
