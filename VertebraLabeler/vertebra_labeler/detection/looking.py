"""From a scan, with its spacing taken as it stands, to the evidence along its spine."""

from dataclasses import replace

import numpy as np

from vertebra_labeler.centre_line import CentreLine
from vertebra_labeler.decoding.search import find_numbering
from vertebra_labeler.evidence import Evidence
from vertebra_labeler.shared.base.volume import Volume, unit
from vertebra_labeler.shared.nets.loading import LoadedNetworks

from .bodies import with_bodies
from .localising import LINE_MARGIN_MM, localise
from .observing import DEFAULT_THRESHOLD, observe, observe_upright
from .projections import spine_region

_BACK_TO_FRONT_COSINE = -0.7  # Over 135 degrees, so that lying on one side is no fault.


def look_at(
    networks: LoadedNetworks, scan: Volume, threshold: float = DEFAULT_THRESHOLD
) -> Evidence | None:
    """What the networks see, or None if the localiser finds no spine."""
    btrfly = networks["btrfly"]
    spine = localise(networks["localiser"], scan)
    if spine is None:
        return None
    line = spine.line()
    region = spine_region(scan, line.points)
    line, first = observe_upright(btrfly, region, line, threshold)
    # A second look, along the centres just found, no longer depends on the localiser's errors.
    line = _refitted(line.turned(-first.twist), first.evidence)
    evidence = observe(btrfly, region, line, threshold).evidence
    evidence = with_bodies(networks["body"], region, line, evidence)
    return replace(evidence, header_fault=_header_fault(line))


def _refitted(line: CentreLine, evidence: Evidence) -> CentreLine:
    """A line through the centres that the evidence shows, if there are enough of them."""
    centres = np.array(list(find_numbering(evidence).values()))
    if len(centres) < 3:
        return line
    down = unit(line.points[-1] - line.points[0])
    return CentreLine.through(centres, unit(line.left.mean(0)), down, 1.5 * LINE_MARGIN_MM)


def _header_fault(line: CentreLine) -> str:
    """How the pose in the scan's header differs from the one that the anatomy shows."""
    faults = {
        "upside down": line.points[-1, 2] > line.points[0, 2],
        "back to front": unit(line.posterior.mean(0))[1] < _BACK_TO_FRONT_COSINE,
    }
    return " and ".join(name for name, found in faults.items() if found)
