"""What is known of each voxel of the working grid: its density, and how like bone it is."""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit

from vertebra_labeler.shared.base.volume import Array, Volume

LOGIT_STEP = 1 / 8  # Logits are kept as int8.
NO_BONE = np.int8(-127)
_PROBABILITIES = expit(np.arange(256).astype(np.int8) * LOGIT_STEP).astype(np.float32)


def packed_logits(logits: Array) -> Array:
    steps = np.asarray(logits / np.float32(LOGIT_STEP))
    return np.rint(steps.clip(-127, 127, steps), steps).astype(np.int8)


def probabilities(packed: Array) -> Array:
    return _PROBABILITIES[packed]


def compressed(hounsfield: Array) -> Array:
    """A scale on which a step in soft tissue counts for more than the same step in cortex."""
    return np.arcsinh(hounsfield * np.float32(1 / 150))


@dataclass(frozen=True)
class Channels:
    scan: Volume  # Hounsfield units, as int16.
    logits: Array
