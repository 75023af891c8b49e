"""How plainly the Btrfly saw a spine. It sees one plainly only at about a human's proportions."""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from vertebra_labeler.centre_line import PIXEL_MM
from vertebra_labeler.decoding.search import find_numbering
from vertebra_labeler.evidence import Evidence, unchecked_rows
from vertebra_labeler.shared.base.vertebra_geometry import adult_pitch

# These were set on the corpus's training split. True scans have a clarity of about 0.9, and scans
# with one spacing halved or doubled have 0.2 to 0.6.
_PLAIN_SCORE = 0.62
_ADULT_SPREAD = 0.2  # Adults' sizes lie within this of the average, as a logarithm.
_SIZE_PENALTY = 0.6  # For each unit of that logarithm beyond it.
_LUCK_OF_ONE_VERTEBRA = 0.6


class Sighting(NamedTuple):
    """What one look at a scan showed. Clarity is 0 if that was fewer than two vertebrae."""

    clarity: float = 0.0  # From 0 to 1.
    size: float = 1.0  # The vertebrae's pitch, over an average adult's at the same levels.
    vertebrae: int = 0

    @property
    def score(self) -> float:
        """The clarity, less a penalty for a size that is not an adult's."""
        return max(self.clarity - _SIZE_PENALTY * self._beyond_adults, 0)

    @property
    def safe_score(self) -> float:
        """The score, less what luck may have added to a mean over so few vertebrae."""
        return self.score - _LUCK_OF_ONE_VERTEBRA / max(self.vertebrae, 1)

    @property
    def is_adult(self) -> bool:
        return self._beyond_adults == 0

    @property
    def is_plain_adult(self) -> bool:
        """Whether it shows that the scan's spacing is about right."""
        return self.safe_score >= _PLAIN_SCORE and self.is_adult

    @property
    def _beyond_adults(self) -> float:
        return max(abs(math.log(self.size)) - _ADULT_SPREAD, 0)


def sighting_of(evidence: Evidence) -> Sighting:
    """Clarity is how far the centres stand out from the discs, times the level maps' height."""
    # Dropping the points that have no body would hide how badly the spine was seen.
    numbering = find_numbering(replace(evidence, **unchecked_rows(evidence.depth)))
    if len(numbering) < 2:
        return Sighting(vertebrae=len(numbering))
    centres = evidence.along(np.array(list(numbering.values())))
    discs = (centres[1:] + centres[:-1]) / 2
    at_centres, at_discs = (
        np.mean(1 / (1 + np.exp(-evidence.at(along, evidence.centre))))
        for along in (centres, discs)
    )
    height = np.sqrt(evidence.at(centres, evidence.levels).max(1)).mean()
    clarity = np.clip((at_centres - at_discs) * height, 0, 1)
    pitches = np.maximum(np.diff(centres), PIXEL_MM)  # A line that folds can give less.
    size = np.median(pitches / [adult_pitch(level) for level in numbering][:-1])
    return Sighting(float(clarity), float(size), len(numbering))
