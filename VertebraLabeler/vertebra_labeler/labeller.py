"""The whole pipeline, from a scan to named centres."""

from collections.abc import Sequence
from dataclasses import replace
from os import PathLike
from pathlib import Path

import numpy as np

from .centre_line import CentreLine
from .decoding import decode, find_numbering
from .detection.localising import LINE_MARGIN_MM, Spine, localise
from .detection.model import NETWORKS, SHIPPED_MODEL
from .detection.observing import DEFAULT_THRESHOLD, Observation, observe
from .detection.projections import spine_region
from .evidence import Evidence
from .labelling import Labelling
from .shared.base.model_files import digest_of
from .shared.base.volume import Volume, unit
from .shared.nets.loading import LoadedNetworks

_UPRIGHT_LOGIT = 1.0  # Below this, the other poses are tried.
_OTHER_POSE_MARGIN = 2.0
_BACK_TO_FRONT_COSINE = -0.7


class Labeller:
    """A loaded model. Keep one to label many scans."""

    network_name = "btrfly"

    def __init__(
        self,
        model: str | PathLike[str] | None = None,
        device: str = "auto",
        reduced_precision: bool = True,
    ):
        folder = Path(model or SHIPPED_MODEL)
        self.networks = LoadedNetworks(folder, NETWORKS, device, reduced_precision)
        self.digest = digest_of(folder)

    def load(self) -> str:
        """Reads the networks now, and not at the first scan. Returns the model's digest."""
        self.networks.compute(lambda: [self.networks[n] for n in ("localiser", self.network_name)])
        return self.digest

    def label(self, scan: Volume, threshold: float = DEFAULT_THRESHOLD) -> Labelling:
        evidence = self.gather_evidence(scan, threshold)
        return decode(evidence) if evidence else Labelling(model=self.digest)

    def label_at(self, scan: Volume, thresholds: Sequence[float]) -> list[Labelling]:
        return [self.label(scan, threshold) for threshold in thresholds]

    def find_spine(self, scan: Volume) -> Spine | None:
        return localise(self.networks["localiser"], scan)

    def gather_evidence(
        self, scan: Volume, threshold: float = DEFAULT_THRESHOLD
    ) -> Evidence | None:
        """None when the scan has no spine. On device "auto", the CPU takes over if a GPU fails."""
        return self.networks.compute(lambda: self._gather_evidence(scan, threshold))

    def _gather_evidence(self, scan: Volume, threshold: float) -> Evidence | None:
        btrfly = self.networks["btrfly"]
        spine = self.find_spine(scan)
        if spine is None:
            return None
        line = spine.line()
        region = spine_region(scan, line.points)

        def look(line: CentreLine) -> Observation:
            return observe(btrfly, region, line, threshold)

        first = look(line)
        if first.upright < _UPRIGHT_LOGIT:
            poses = (line.upended(), line.turned(np.pi), line.upended().turned(np.pi))
            other, observation = max(
                ((pose, look(pose)) for pose in poses), key=lambda pair: pair[1].upright
            )
            if observation.upright > max(first.upright + _OTHER_POSE_MARGIN, 0):
                line, first = other, observation

        # A second look, along the centres just found, no longer depends on the localiser's errors.
        line = _refitted(line.turned(-first.twist), first.evidence)
        return replace(look(line).evidence, header_fault=_header_fault(line), model=self.digest)


def _refitted(line: CentreLine, evidence: Evidence) -> CentreLine:
    centres = np.array(list(find_numbering(evidence).values()))
    if len(centres) < 3:
        return line
    down = unit(line.points[-1] - line.points[0])
    return CentreLine.through(centres, unit(line.left.mean(0)), down, 1.5 * LINE_MARGIN_MM)


def _header_fault(line: CentreLine) -> str:
    faults = {
        "upside down": line.points[-1, 2] > line.points[0, 2],
        "back to front": unit(line.posterior.mean(0))[1] < _BACK_TO_FRONT_COSINE,
    }
    return " and ".join(name for name, found in faults.items() if found)
