"""The whole measuring pipeline, from a scan to the numbers of its vertebrae."""

import math
from collections.abc import Collection, Sequence
from dataclasses import replace
from os import PathLike
from pathlib import Path

from .decoding import decode
from .detection.clarity import sighting_of
from .labeller import Labeller
from .labelling import Labelling, Vertebra
from .measuring.bodies import Body
from .measuring.examining import examine, reason_not_to_look, unmeasured
from .measuring.measurements import Measurements, assess
from .measuring.outlining import NETWORKS, SHIPPED_WEIGHTS, outline
from .measuring.sites import Site, sites_of
from .reading import Scan
from .shared.base.centre_checks import check_centres
from .shared.base.levels import ALL_LEVELS
from .shared.base.model_files import digest_of
from .shared.base.volume import Centres, Volume
from .shared.nets.loading import LoadedNetworks

__all__ = ["Measurer"]


class Measurer:
    """A loaded labeller and outline network. Keep one to measure many scans.

    Args:
        model: The folder of a trained labeller. If it has an outline network too, that is used.
        device: "auto", "cpu", "cuda" or "mps". On "auto", the CPU takes over if a GPU fails.

    Raises:
        UserError: The model or the device cannot be used.

    Example:
        >>> from vertebra_labeler.reading import read_scan
        >>> chest = read_scan("Resources/SpineAndBoneChestCT.nii.gz")
        >>> slab = chest.cropped((40, 0, 0), (70, 999, 999))
        >>> result = Measurer(device="cpu").measure(Scan(slab))
        >>> any(row.worth_a_look for row in result.vertebrae)
        False
    """

    def __init__(self, model: str | PathLike[str] | None = None, device: str = "auto"):
        self._labeller = Labeller(model, device)
        folder = Path(model) if model and Path(model, "outline.json").exists() else SHIPPED_WEIGHTS
        self._networks = LoadedNetworks(folder, NETWORKS, device, reduced_precision=False)
        self.digest = f"{self._labeller.digest}+{digest_of(folder)}"

    def load(self) -> str:
        """Reads the networks now, and not at the first scan. Returns the digests of both models."""
        self._labeller.load()
        self._networks.compute(lambda: self._networks["outline"])
        return self.digest

    def measure(
        self, scan: Scan, centres: Centres | None = None, doubtful: Collection[str] = ()
    ) -> Measurements:
        """Labels a scan, unless its centres are given, and measures each vertebra.

        Args:
            scan: What `open_scan` gave.
            centres: The LPS millimetres of vertebral bodies' centres, by level.
            doubtful: Those of the given levels whose names are not sure.

        Raises:
            ScanError: The scan's values or spacing do not fit its anatomy.
            UserError: The centres are out of order, far from the spine or another patient's.
        """
        volume = scan.volume.reoriented()
        if centres is None:
            labelling = self._labeller.label(volume)
        else:
            labelling = self._as_labelling(volume, centres, doubtful)
        labelling = replace(labelling, model=self.digest, note=scan.note)
        bodies = self.bodies(volume, sites_of(labelling))
        return assess(labelling, {body.site: body for body in bodies}, scan)

    def bodies(self, scan: Volume, sites: Sequence[Site]) -> list[Body]:
        """The body at each site. `assess` turns them into measurements, under any names."""
        return self._networks.compute(lambda: [self._body(scan, site) for site in sites])

    def _body(self, scan: Volume, site: Site) -> Body:
        if reason := reason_not_to_look(scan, site):
            return unmeasured(site, reason)
        return examine(scan, site, outline(self._networks["outline"], scan, site))

    def _as_labelling(self, scan: Volume, centres: Centres, doubtful: Collection[str]) -> Labelling:
        """The centres, checked against the spine that is seen, which also shows its sides."""
        evidence = self._labeller.gather_evidence(scan)
        if evidence and not sighting_of(evidence).is_plain_adult:
            evidence = None
        check_centres(scan, centres, decode(evidence).centres if evidence else None)
        vertebrae = []
        for level in sorted(centres, key=ALL_LEVELS.index):
            left, posterior, superior = map(float, centres[level])
            position = left, posterior, superior
            vertebrae.append(Vertebra(level, position, math.nan, level not in doubtful))
        basis = "The levels are those of the given centres."
        return Labelling(tuple(vertebrae), evidence=evidence, basis=basis)
