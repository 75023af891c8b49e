"""Finding the likeliest spine. A vertebra whose body is not seen is counted, but gets no point."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from vertebra_labeler.centre_line import PIXEL_MM
from vertebra_labeler.constraints import UNCONSTRAINED, Constraints, Pin, as_position
from vertebra_labeler.evidence import Evidence
from vertebra_labeler.labelling import Numbering
from vertebra_labeler.shared.base.levels import counts_of
from vertebra_labeler.shared.base.volume import Array
from vertebra_labeler.wording import FIRST_RIB, LAST_RIB, SACRUM

from .anchors import find_anchors
from .count import Count
from .scores import Candidates, closed_candidates, open_candidates
from .weights import FITTED, Weights

_PEAK_WIDTH_PITCHES = 0.2  # It takes in a centre's peak, and not its neighbours'.


def find_numbering(
    evidence: Evidence, constraints: Constraints = UNCONSTRAINED, weights: Weights = FITTED
) -> Numbering:
    """The names and positions of the likeliest spine, without their confidences."""
    count = _best_count(evidence, open_candidates(evidence, constraints, weights))
    if not count.numbering or any(pin.level for pin in constraints.pins):
        return count.numbering
    anchors = find_anchors(evidence, count).agreeing.values()

    def is_plain(letter: str, *ends: str) -> bool:
        """Whether a region is seen from end to end, without which no variant stands."""
        return {*ends} <= {*anchors} and not any(level[0] == letter for level in count.unseen)

    thoracic, lumbar = counts_of(count.levels)
    if thoracic != 12 and not constraints.thoracic and not is_plain("T", FIRST_RIB, LAST_RIB):
        return find_numbering(evidence, replace(constraints, thoracic=12), weights)
    if lumbar != 5 and not constraints.lumbar and not is_plain("L", LAST_RIB, SACRUM):
        return find_numbering(evidence, replace(constraints, lumbar=5), weights)
    return count.numbering


def renumber(evidence: Evidence, constraints: Constraints, others: Sequence[Pin]) -> Numbering:
    """Names for the pins and `others`, with no point added or moved."""
    return _best_count(evidence, closed_candidates(evidence, constraints, others)).numbering


def _best_count(evidence: Evidence, candidates: Candidates) -> Count:
    if not candidates.seen.any():
        return Count({}, ())
    numbering = {}
    levels = []
    for state, index in candidates.lattice.best_path():
        levels.append(candidates.lattice.states[state].level)
        if pin := candidates.pins[index]:
            numbering[levels[-1]] = pin.position
        elif candidates.seen[index]:
            along = _peak_near(evidence, candidates.along[index])
            # The peak may lie just past the last row that has a body.
            if evidence.shows_body(along).all():
                numbering[levels[-1]] = as_position(evidence.at(along, evidence.points)[0].round(2))
    return Count(numbering, tuple(levels))


def _peak_near(evidence: Evidence, along: float) -> Array:
    """The sub-pixel centre: the centroid of the level-agnostic peak, kept inside the scan."""
    rows = np.arange(len(evidence.points)) * PIXEL_MM
    peak = along
    for _ in range(3):  # Re-centring the window frees the result from the row it started on.
        window = np.exp(-0.5 * ((rows - peak) / (_PEAK_WIDTH_PITCHES * evidence.pitch)) ** 2)
        peak = np.average(rows, weights=window / (1 + np.exp(-evidence.centre)) ** 2)
        # A faint vertebra must not slide onto its neighbour's peak.
        peak = np.clip(peak, along - PIXEL_MM, along + PIXEL_MM)
    inside = rows[evidence.depth > 0]
    if len(inside):
        peak = np.clip(peak, inside[0], inside[-1])
    return np.array([peak])
