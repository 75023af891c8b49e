"""ROC curves of supervoxel scores, by count and by volume."""

from dataclasses import dataclass

import numpy as np

from vertebra_labeler.shared.base.volume import Array


def roc_curve(scores: Array, positives: Array, negatives: Array) -> tuple[Array, Array]:
    """False and true positive rates. Each score stands for so much of either class."""
    ranks = np.unique(-scores, return_inverse=True)[1]
    false, true = (np.r_[0, np.bincount(ranks, side).cumsum()] for side in (negatives, positives))
    return false / max(false[-1], 1e-9), true / max(true[-1], 1e-9)


def area_under(false: Array, true: Array) -> float:
    return float(np.diff(false) @ (true[1:] + true[:-1]) / 2)


@dataclass(frozen=True)
class Truth:
    """How many of each supervoxel's voxels are bone, on the scan's own grid."""

    bone: Array
    other: Array
    missed: int  # Bone in no supervoxel.
    voxel_mm3: float

    def dice(self, chosen: Array) -> float:
        both = self.bone[chosen].sum()
        return float(
            2 * both / max(both + self.other[chosen].sum() + self.bone.sum() + self.missed, 1)
        )

    def oracle_labels(self) -> Array:
        """The choice with the highest Dice: supervoxels whose share of bone is over half of it."""
        share = self.bone / np.maximum(self.bone + self.other, 1)
        chosen = share > 0.5
        for _ in range(5):
            chosen = share > self.dice(chosen) / 2
        return chosen


def curves(scores: list[Array], truths: list[Truth]) -> dict[str, tuple[Array, Array]]:
    """ROC curves, pooled over scans. A supervoxel has the label of most of its voxels."""
    pooled = np.concatenate(scores)
    bone = np.concatenate([truth.bone * truth.voxel_mm3 for truth in truths])
    other = np.concatenate([truth.other * truth.voxel_mm3 for truth in truths])
    mostly, size = bone > other, bone + other
    return {
        "count": roc_curve(pooled, mostly * 1.0, ~mostly * (size > 0) * 1.0),
        "volume": roc_curve(pooled, mostly * size, ~mostly * size),
    }
