"""The whole measuring pipeline, from a scan to the numbers of its vertebrae."""

import math
from collections.abc import Collection, Sequence
from dataclasses import replace
from os import PathLike
from pathlib import Path

import numpy as np

from .constraints import Constraints, as_position
from .decoding.count import Count
from .errors import UserError
from .labeller import Labeller
from .labelling import Labelling, Vertebra
from .measuring.bodies import Body
from .measuring.examining import examine, reason_not_to_look, unmeasured
from .measuring.gaps import runs_of, spine_of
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

_SAME_BODY_MM = 8  # Less than the shortest step from one body to the next.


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
        self._outline_digest = digest_of(folder)
        self.digest = f"{self._labeller.digest}+{self._outline_digest}"

    def load(self) -> str:
        """Reads the networks now, and not at the first scan. Returns the digests of both models."""
        self._labeller.load()
        self._networks.compute(lambda: self._networks["outline"])
        return self.digest

    def measure(
        self, scan: Scan, centres: Labelling | Centres | None = None, doubtful: Collection[str] = ()
    ) -> Measurements:
        """Labels a scan, unless its centres are given, and measures each vertebra.

        Args:
            scan: What `open_scan` gave.
            centres: This scan's labelling, which keeps its doubts, or the LPS millimetres of
                vertebral bodies' centres by level.
            doubtful: Those of the levels in such a mapping whose names are not sure.

        Raises:
            ScanError: The scan's values or spacing do not fit its anatomy.
            UserError: The centres are out of order, far from the spine or another patient's.
        """
        volume = scan.volume.reoriented()
        if centres is None:
            labelling = self._labeller.label(volume)
            sites = sites_of(labelling)
        elif isinstance(centres, Labelling):
            check_centres(volume, centres.centres)
            labelling = centres
            sites = sites_of(labelling)
        else:
            found = self._labeller.plainly_seen(volume)
            labelling = _as_labelling(volume, centres, doubtful, found)
            sites = _sites_by_name(labelling, found)
        bodies = dict(zip(sites_of(labelling), self.bodies(volume, sites), strict=True))
        return assess(replace(labelling, note=scan.note), bodies, scan)

    def bodies(self, scan: Volume, sites: Sequence[Site]) -> list[Body]:
        """The body at each site. `assess` turns them into measurements, under any names."""
        return self._networks.compute(lambda: [self._body(scan, site) for site in sites])

    def _body(self, scan: Volume, site: Site) -> Body:
        if reason := reason_not_to_look(scan, site):
            body = unmeasured(site, reason)
        else:
            body = examine(scan, site, outline(self._networks["outline"], scan, site))
        return replace(body, model=self._outline_digest)


def _as_labelling(
    scan: Volume, centres: Centres, doubtful: Collection[str], found: Labelling
) -> Labelling:
    """Given centres, checked against the spine that was found, which also shows its sides."""
    check_centres(scan, centres, found.centres)
    if not centres:
        if found.vertebrae:
            raise UserError(
                "no centre is given, though the scan has a spine: leave the centres out"
            )
        return found
    numbering = {n: as_position(np.array(centres[n], float)) for n in ALL_LEVELS if n in centres}
    cut = [each.position for each in found.vertebrae if each.partial]
    vertebrae = []
    for level, place in numbering.items():
        is_cut = any(math.dist(place, other) < _SAME_BODY_MM for other in cut)
        vertebrae.append(Vertebra(level, place, math.nan, level not in doubtful, is_cut))
    labelling = Labelling(
        tuple(vertebrae),
        evidence=found.evidence,
        model=found.model,
        basis="The levels are those of the given centres.",
    )
    spine = spine_of(labelling)
    ranks = [spine.index(level) for level in numbering]
    count = Count(numbering, spine[ranks[0] : ranks[-1] + 1])
    return replace(labelling, counts=count.counts(Constraints()))


def _sites_by_name(given: Labelling, found: Labelling) -> list[Site]:
    """The sites of given centres, whose names say which of them are neighbours.

    A centre without any takes the size and slope of the vertebra that was found there.
    """
    found_sites = sites_of(found)
    sites = []
    for run in runs_of(given.centres, spine_of(given)):
        vertebrae = tuple(each for each in given.vertebrae if each.level in run)
        own = sites_of(replace(given, vertebrae=vertebrae))
        sites += own if len(own) > 1 else [own[0].shaped_like(found_sites)]
    return sites
