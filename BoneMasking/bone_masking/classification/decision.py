"""Which supervoxels are bone."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from bone_masking.supervoxels.features import Columns, Features
from vertebra_labeler.shared.base.levels import ALL_LEVELS
from vertebra_labeler.shared.base.model_files import reading_part, write_part
from vertebra_labeler.shared.base.volume import Array, Centres

from .context import affinities, crf_labels, pooled
from .linear import Linear

SHIPPED_MODEL = Path(__file__).parents[1] / "weights"
_REJECTED_LOGIT = -12.0
_ZONE_LEVEL = "C6"
_LINEAR_PARTS = ("means", "scales", "weights")


def above_neck(features: Features, centres: Centres) -> Array | None:
    """Whether each supervoxel lies above C6, or None if the centres cannot say."""
    if _ZONE_LEVEL in centres:
        return features.middles[:, 2] > centres[_ZONE_LEVEL][2]
    if not centres:
        return None
    upper_neck = ALL_LEVELS[: ALL_LEVELS.index(_ZONE_LEVEL)]
    return np.full(len(features.sizes), all(level in upper_neck for level in centres))


@dataclass(frozen=True)
class SupervoxelClassifier:
    """The linear classifiers that together say which supervoxels are bone.

    `classifiers` always has "whole", "pooling" and "pairwise". It has "upper", "lower" and "prior"
    if training was asked for those stages, and its cases could teach them.
    """

    classifiers: dict[str, Linear]
    crf_strength: float
    trained_on: tuple[str, ...] = ()

    def unary(self, features: Features, centres: Centres) -> Array:
        """Each supervoxel's logit from its own features, by its zone's classifier if known."""
        upper = above_neck(features, centres)
        logits = self.classifiers["whole"].scores(features.columns)
        for zone, side in (("upper", True), ("lower", False)):
            if upper is not None and zone in self.classifiers:
                logits[upper == side] = self.classifiers[zone].scores(features.columns)[
                    upper == side
                ]
        return logits

    def decide(
        self,
        features: Features,
        stages: Collection[str],
        centres: Centres,
        prior: Columns | None,
        rejected: Array,
    ) -> tuple[Array, Array]:
        """Each supervoxel's logit, and its label."""
        logits = self.unary(features, centres if "zones" in stages else {})
        if "prior" in stages and prior and "prior" in self.classifiers:
            rejected = rejected | (self.classifiers["prior"].scores(prior) < 0)
        logits[rejected] = _REJECTED_LOGIT
        affinity = affinities(self.classifiers["pairwise"], features)
        if "pooling" in stages:
            logits = self.classifiers["pooling"].scores(pooled(features, logits, affinity))
            logits[rejected] = _REJECTED_LOGIT
        if "crf" not in stages:
            return logits, logits > 0
        fixed = np.where(rejected, -np.inf, logits)
        return logits, crf_labels(features, fixed, affinity, self.crf_strength)

    def parts(self) -> tuple[dict[str, Any], dict[str, Array]]:
        """Its stored form: a description that JSON can hold, and the arrays."""
        description = {
            "features": {name: linear.names for name, linear in self.classifiers.items()},
            "crf_strength": self.crf_strength,
            "trained_on": self.trained_on,
        }
        return description, {
            f"{name}.{part}": getattr(linear, part)
            for name, linear in self.classifiers.items()
            for part in _LINEAR_PARTS
        }

    @classmethod
    def from_parts(
        cls, description: Mapping[str, Any], arrays: Mapping[str, Array]
    ) -> "SupervoxelClassifier":
        classifiers = {
            name: Linear(
                tuple(names), *(arrays[f"{name}.{p}"].astype(float) for p in _LINEAR_PARTS)
            )
            for name, names in description["features"].items()
        }
        return cls(classifiers, description["crf_strength"], tuple(description["trained_on"]))


def save_classifier(folder: Path, classifier: SupervoxelClassifier) -> None:
    write_part(folder, "classifiers", *classifier.parts(), "F32")


def load_classifier(folder: Path) -> SupervoxelClassifier:
    with reading_part(folder, "classifiers") as parts:
        return SupervoxelClassifier.from_parts(*parts)


def folder_with(network: str, model: Path) -> Path:
    """The model's folder, or the shipped one's if the model was trained without that network."""
    return model if (model / f"{network}.json").exists() else SHIPPED_MODEL
