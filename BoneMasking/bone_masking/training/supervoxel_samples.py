"""Supervoxels with their features and true labels, for the classifiers to learn from."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from torch import nn

from bone_masking.classification.prior import prior_features
from bone_masking.masker import parse
from bone_masking.supervoxels.features import Columns, Features
from bone_masking.supervoxels.grid import VOXEL_MM, on_grid, working_scan
from vertebra_labeler.shared.base.progress import ProgressBar
from vertebra_labeler.shared.base.volume import Array, Centres, Volume
from vertebra_labeler.shared.fitting.cache import decoded

from .augmentation import DRY_SHARE, in_air, varied
from .bone_task import source_weights
from .examples import Example, Tissue

_ALTERED_SHARE = 0.6
_BLOCK_VOXELS = 5e6
_BLOCKS_PER_CASE, _MOST_BLOCKS = 4, 48


@dataclass(frozen=True)
class SupervoxelSample:
    features: Features
    bone_share: Array
    known_voxels: Array
    centres: Centres
    prior: Columns | None


def joined(samples: Sequence[Columns]) -> Columns:
    return {name: np.concatenate([sample[name] for sample in samples]) for name in samples[0]}


def draw_samples(
    network: nn.Module, examples: Sequence[Example], atlases: Sequence[Volume], seed: int = 0
) -> list[SupervoxelSample]:
    """The supervoxels of blocks of the scans. Most are altered, as new scans will be."""
    examples = [
        example for example in examples if example.tissues and example.source != "synthetic"
    ]
    random, count = np.random.default_rng(seed), min(_BLOCKS_PER_CASE * len(examples), _MOST_BLOCKS)
    shares = np.cumsum(source_weights(examples))
    chosen = np.searchsorted(shares, (np.arange(count) + 0.5) / count * shares[-1])
    progress, samples = ProgressBar("describing", count), []
    for index in chosen:
        samples.append(_sample(network, examples[index], atlases, random))
        progress.advance(examples[index].case.name)
    return [sample for sample in samples if sample.known_voxels.any()]


def _sample(
    network: nn.Module, example: Example, atlases: Sequence[Volume], random: np.random.Generator
) -> SupervoxelSample:
    assert example.tissues
    whole = example.scan
    slices = int(_BLOCK_VOXELS * VOXEL_MM**3 / whole.spacing.prod() / whole.voxels[0].size) + 8
    first = int(random.integers(max(whole.shape[0] - slices, 0) + 1))
    box = (first, 0, 0), (first + slices, *whole.shape[1:])
    scan, tissues = decoded(whole.cropped(*box)), example.tissues.cropped(*box).voxels
    luck, seen = random.random(), scan
    if luck < _ALTERED_SHARE:
        seen = (in_air if luck < DRY_SHARE else varied)(scan, tissues, random)
    parsed = parse(network, working_scan(seen))
    voxels, owners = parsed.supervoxels.members()
    truth = on_grid(scan.with_voxels(tissues), parsed.channels.scan, mode="nearest").ravel()[voxels]
    # The network already favours cortex. Doing so again would add its blurred rim to the mask.
    known = np.bincount(owners, truth != Tissue.UNKNOWN)
    share = np.bincount(owners, truth == Tissue.BONE) / np.maximum(known, 1)
    prior = prior_features(atlases, example.centres, parsed.channels, parsed.supervoxels)
    return SupervoxelSample(parsed.features, share, known, example.centres, prior)
