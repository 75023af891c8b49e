"""The whole pipeline, from a scan to named centres."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from os import PathLike
from pathlib import Path

import numpy as np

from .centre_line import CentreLine
from .decoding import decode
from .decoding.search import find_numbering
from .detection.clarity import sighting_of
from .detection.localising import LINE_MARGIN_MM, Spine, localise
from .detection.model import NETWORKS, SHIPPED_MODEL
from .detection.observing import DEFAULT_THRESHOLD, observe, observe_upright
from .detection.projections import spine_region
from .detection.spacing import NO_STRETCH, fit_spacing, stretched
from .errors import ScanError
from .evidence import Evidence
from .labelling import Labelling
from .shared.base.centre_checks import check_centres
from .shared.base.model_files import digest_of
from .shared.base.scan_checks import check_scan
from .shared.base.volume import Centres, Volume, unit
from .shared.nets.loading import LoadedNetworks

__all__ = ["Labeller"]

_BACK_TO_FRONT_COSINE = -0.7  # Over 135 degrees, so that lying on one side is no fault.


class Labeller:
    """A loaded model. Keep one to label many scans.

    Args:
        model: The folder of a trained model. The default is the shipped one.
        device: "auto", "cpu", "cuda" or "mps". On "auto", the CPU takes over if a GPU fails.
        reduced_precision: Whether to compute in bfloat16 on hardware where that is faster.

    Raises:
        UserError: The model or the device cannot be used.

    Example:
        >>> from vertebra_labeler.reading import read_scan
        >>> labeller = Labeller(device="cpu")
        >>> labeller.label(read_scan("Resources/SpineAndBoneChestCT.nii.gz")).anchors
        ('first rib', 'last rib')
    """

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
        """Finds and names the vertebrae of a scan.

        Args:
            scan: A CT in Hounsfield units, with its axes in any order.
            threshold: The height, from 0 to 1, below which the level maps are ignored.

        Raises:
            ScanError: The scan's values or spacing do not fit its anatomy.
        """
        evidence = self.gather_evidence(scan, threshold)
        return decode(evidence) if evidence else Labelling(model=self.digest)

    def label_at(self, scan: Volume, thresholds: Sequence[float]) -> list[Labelling]:
        """The result of `label` at each threshold."""
        return [self.label(scan, threshold) for threshold in thresholds]

    def find_spine(self, scan: Volume) -> Spine | None:
        """Where the localiser sees the spine, or None if it sees none."""
        return localise(self.networks["localiser"], scan)

    def gather_evidence(
        self, scan: Volume, threshold: float = DEFAULT_THRESHOLD
    ) -> Evidence | None:
        """The first half of `label`: what the networks see, or None if the scan has no spine."""
        with _naming_the_scan():
            check_scan(scan)
            return self.networks.compute(lambda: self._checked_evidence(scan, threshold))

    def check(self, scan: Volume, centres: Centres | None = None) -> None:
        """Makes the checks of `label`, more quickly, and checks any given centres.

        Args:
            scan: A CT in Hounsfield units, with its axes in any order.
            centres: The LPS millimetres of vertebral bodies' centres, by level.

        Raises:
            ScanError: The scan's values or spacing do not fit its anatomy.
            UserError: The centres are out of order, far from the spine or another patient's.
        """
        if centres:
            check_centres(scan, centres, self._plain_centres(scan))
            return
        with _naming_the_scan():
            check_scan(scan)
            self.networks.compute(lambda: fit_spacing(self.networks, scan.reoriented()))

    def _plain_centres(self, scan: Volume) -> Centres:
        """The labeller's own centres, or none unless it sees them plainly."""
        evidence = self.gather_evidence(scan)
        if evidence and sighting_of(evidence).is_plain_adult:
            return decode(evidence).centres
        return {}

    def _checked_evidence(self, scan: Volume, threshold: float) -> Evidence | None:
        """The evidence under the header's spacing or, for a small patient, in an enlarged scan."""
        evidence = self._evidence(scan, threshold)
        if evidence and sighting_of(evidence).is_plain_adult:
            return evidence
        scan = scan.reoriented()
        fit = fit_spacing(self.networks, scan)
        if fit.stretch == NO_STRETCH:
            return evidence and replace(evidence, spacing_in_doubt=fit.in_doubt)
        seen = stretched(scan, fit.stretch)
        evidence = self._evidence(seen, threshold)
        return evidence and evidence.transformed(lambda points: scan.to_lps(seen.to_index(points)))

    def _evidence(self, scan: Volume, threshold: float) -> Evidence | None:
        btrfly = self.networks["btrfly"]
        spine = self.find_spine(scan)
        if spine is None:
            return None
        line = spine.line()
        region = spine_region(scan, line.points)
        line, first = observe_upright(btrfly, region, line, threshold)
        # A second look, along the centres just found, no longer depends on the localiser's errors.
        line = _refitted(line.turned(-first.twist), first.evidence)
        evidence = observe(btrfly, region, line, threshold).evidence
        return replace(evidence, header_fault=_header_fault(line), model=self.digest)


@contextmanager
def _naming_the_scan() -> Iterator[None]:
    try:
        yield
    except ScanError as error:
        raise ScanError(f"cannot use this scan: {error}") from error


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
