"""Where to look for a body. A site has no level, so a rename leaves its measurements valid."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from vertebra_labeler.constraints import Position
from vertebra_labeler.labelling import Labelling
from vertebra_labeler.shared.base.volume import LEFT, SUPERIOR, Array, Volume, unit

_LONE_STEP = -25.0 * SUPERIOR  # A mid-thoracic vertebra's, for one that has no neighbour.
_STEP_RANGE_MM = (3.0, 55.0)
_LONGEST_STEP = 1.6  # Times the steps around it. A longer one has skipped a vertebra.
_PITCH_RANGE_MM = (10.0, 45.0)
_REACH_MM = 80.0  # Nothing further than this from a centre is looked at.
_DECIMALS = 2


class Site(NamedTuple):
    """All that measuring a body depends on, besides the scan. It can be a dictionary's key.

    Attributes:
        centre: The body's centre, in LPS millimetres.
        above: The next centre towards the head. A missing neighbour mirrors the other one.
        below: The next centre towards the feet.
        left: Roughly, the direction of the patient's left.
    """

    centre: Position
    above: Position
    below: Position
    left: Position

    @classmethod
    def of(cls, vectors: Sequence[Sequence[float]] | Array) -> "Site":
        """A site from its four vectors, rounded so that a copy read from a file equals it."""
        return cls(*(tuple(row) for row in np.round(vectors, _DECIMALS).tolist()))

    @property
    def pitch(self) -> float:
        """The millimetres from one centre to the next here, which say how large the body is."""
        return float(
            np.clip(np.linalg.norm(np.subtract(self.above, self.below)) / 2, *_PITCH_RANGE_MM)
        )

    @property
    def frame(self) -> Array:
        """A first guess at the body's (left, posterior, superior) axes, as rows."""
        return frame_of(np.subtract(self.above, self.below), np.array(self.left))

    def shaped_like(self, others: Sequence["Site"]) -> "Site":
        """This site with the neighbours of whichever other one is in its body, if any is."""
        for other in others:
            if math.dist(self.centre, other.centre) < other.pitch / 2:
                return other._replace(centre=self.centre)
        return self


def frame_of(up: Array, left: Array) -> Array:
    """(left, posterior, superior) axes at right angles, of which the last is exactly `up`."""
    posterior = unit(np.cross(up, left))
    return np.stack([np.cross(posterior, unit(up)), posterior, unit(up)])


def sites_of(labelling: Labelling) -> list[Site]:
    """Each vertebra's site. Moving a point changes its own site and its two neighbours'."""
    left = unit(labelling.evidence.left.mean(0)) if labelling.evidence else LEFT
    return sites_along(np.array([each.position for each in labelling.vertebrae]), left)


def sites_along(centres: Array, left: Array = LEFT) -> list[Site]:
    """The site of each of these centres, which run from the head down."""
    steps = np.diff(centres, axis=0)
    sites = []
    for index, centre in enumerate(centres):
        usable = [steps[at] for at in (index - 1, index) if _joins_neighbours(steps, at)]
        usable = usable or [_LONE_STEP]
        sites.append(Site.of(np.array([centre, centre - usable[0], centre + usable[-1], left])))
    return sites


def _joins_neighbours(steps: Array, index: int) -> bool:
    if not 0 <= index < len(steps):
        return False
    lengths = np.linalg.norm(steps, axis=1)
    usual = np.median(lengths[max(index - 2, 0) : index + 3])
    shortest, longest = _STEP_RANGE_MM
    return bool(shortest < lengths[index] < min(longest, _LONGEST_STEP * usual))


def surroundings(scan: Volume, sites: Sequence[Site]) -> Volume:
    """A view of the only part of a scan that measuring these sites looks at."""
    return scan.around([site.centre for site in sites], _REACH_MM)
