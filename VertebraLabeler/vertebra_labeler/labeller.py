"""The whole pipeline, from a scan to named centres."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from os import PathLike
from pathlib import Path

from .decoding import decode
from .detection.clarity import sighting_of
from .detection.localising import Spine, localise
from .detection.looking import look_at
from .detection.model import NETWORKS, SHIPPED_MODEL
from .detection.observing import DEFAULT_THRESHOLD
from .detection.spacing import NO_STRETCH, fit_spacing, stretched
from .errors import ScanError
from .evidence import Evidence
from .labelling import Labelling
from .shared.base.centre_checks import check_centres
from .shared.base.model_files import digest_of
from .shared.base.scan_checks import check_scan
from .shared.base.volume import Centres, Volume
from .shared.nets.loading import LoadedNetworks

__all__ = ["Labeller"]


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
        # The check for bodies does not depend on the other networks, so a model may lack its own.
        borrowed = {} if (folder / "body.json").exists() else {"body": SHIPPED_MODEL}
        self.networks = LoadedNetworks(folder, NETWORKS, device, reduced_precision, borrowed)
        self.digest = digest_of(folder)

    def load(self) -> str:
        """Reads the networks now, and not at the first scan. Returns the model's digest."""
        names = ("localiser", self.network_name, "body")
        self.networks.compute(lambda: [self.networks[name] for name in names])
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
            evidence = self.networks.compute(lambda: self._checked_evidence(scan, threshold))
        if evidence is None or not evidence.body_rows.any():
            return None
        return replace(evidence, model=self.digest)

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
            check_centres(scan, centres, self.plainly_seen(scan).centres)
            return
        with _naming_the_scan():
            check_scan(scan)
            self.networks.compute(lambda: fit_spacing(self.networks, scan.reoriented()))

    def plainly_seen(self, scan: Volume) -> Labelling:
        """The labels, or none unless a spine is plain to see. It is not part of the public API."""
        evidence = self.gather_evidence(scan)
        if evidence and sighting_of(evidence).is_plain_adult:
            return decode(evidence)
        return Labelling(model=self.digest)

    def _checked_evidence(self, scan: Volume, threshold: float) -> Evidence | None:
        """The evidence under the header's spacing or, for a small patient, in an enlarged scan."""
        evidence = look_at(self.networks, scan, threshold)
        if evidence and sighting_of(evidence).is_plain_adult:
            return evidence
        scan = scan.reoriented()
        fit = fit_spacing(self.networks, scan)
        if fit.stretch == NO_STRETCH:
            return evidence and replace(evidence, spacing_in_doubt=fit.in_doubt)
        seen = stretched(scan, fit.stretch)
        evidence = look_at(self.networks, seen, threshold)
        return evidence and evidence.transformed(lambda points: scan.to_lps(seen.to_index(points)))


@contextmanager
def _naming_the_scan() -> Iterator[None]:
    try:
        yield
    except ScanError as error:
        raise ScanError(f"cannot use this scan: {error}") from error
