"""How far the decoder trusts each kind of evidence. `vertebra-labeler calibrate` fits it all."""

import json
from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path

import numpy as np

from vertebra_labeler.shared.base.volume import Array

WEIGHTS_FILE = "decoder.json"
_LEAST_DOUBT = 1e-4  # The sums over spines are not believed beyond this.


class Footing(StrEnum):
    """What a vertebra's name rests on. Only an anchored name can be sure."""

    ANCHORED = "anchored"
    VARIANT = "variant"  # It depends on how a variant spine is numbered.
    ESTIMATE = "estimate"  # No unbroken run of bodies leads from it to an anchor.
    CONFLICT = "conflict"  # An anchor, or the scan's header, disagrees with it.


@dataclass(frozen=True)
class Weights:
    """A spine's score is a sum of log probabilities, each times its weight."""

    centre: float  # Of the logit that a vertebra is centred on a row.
    vertebra: float  # What each vertebra adds, so that a faint one can gain its place.
    unseen: float  # What one adds that is counted where no body is seen.
    role: float  # Neighbours are misjudged together, so their roles are not independent votes.
    level: float  # The level maps' errors run along the whole spine.
    gap: float  # Of the cost of a gap that differs from the pitch.
    unnamed: float  # Of each vertebra's length of spine beyond the first or last centre.
    # For each footing, the slope and offset that take a name's logit to its true rate.
    calibration: dict[str, tuple[float, float]]

    def calibrated(self, chances: Array, footings: list[Footing]) -> Array:
        """How often names are right that have these shares of all spines' probability."""
        slope, offset = np.transpose([self.calibration[footing] for footing in footings])
        return 1 / (1 + np.exp(-slope * logit(chances) - offset))


def logit(chances: Array) -> Array:
    """The log odds, kept finite."""
    chances = np.clip(chances, _LEAST_DOUBT, 1 - _LEAST_DOUBT)
    return np.log(chances / (1 - chances))


FITTED = Weights(
    **json.loads((Path(__file__).parents[1] / "weights" / WEIGHTS_FILE).read_bytes())["weights"]
)
