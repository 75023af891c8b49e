"""The evidence of held-out scans and their altered copies, kept on disk for fitting the decoder."""

import json
import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from vertebra_labeler.datasets.preparation import naming_case, read_source
from vertebra_labeler.datasets.source import Source
from vertebra_labeler.detection.looking import look_at
from vertebra_labeler.evidence import Evidence
from vertebra_labeler.shared.base.files import write_text
from vertebra_labeler.shared.base.volume import Volume
from vertebra_labeler.shared.nets.loading import LoadedNetworks

from .stress import Labelled, stressed

UNALTERED = "unaltered"


@dataclass(frozen=True)
class Observation:
    """What the networks saw in one scan, and the truth. Of the scan, only the grid is kept."""

    condition: str
    evidence: Evidence | None
    truth: Labelled


def observations_of(source: Source, networks: LoadedNetworks, folder: Path) -> list[Observation]:
    """Those of a scan and its altered copies. They are made only if `folder` lacks them."""
    path = folder / f"{source.case.name}.json"
    if not path.exists():
        with naming_case(source):
            write_text(path, json.dumps(list(_observed(source, networks))))
    return [_from_stored(**stored) for stored in json.loads(path.read_bytes())]


def _observed(source: Source, networks: LoadedNetworks) -> Iterator[dict[str, object]]:
    def stored(condition: str, truth: Labelled) -> dict[str, object]:
        evidence = networks.compute(lambda: look_at(networks, truth.scan))
        return {
            "condition": condition,
            "evidence": evidence and evidence.to_json(),
            "shape": truth.scan.voxels.shape,
            "affine": truth.scan.affine.tolist(),
            "centres": {level: point.tolist() for level, point in truth.centres.items()},
            "borderline": truth.borderline,
        }

    scan, centres = read_source(source)
    scan = scan.without_empty_slices()
    yield stored(UNALTERED, Labelled(scan, centres))
    for condition, altered in stressed(scan, centres, zlib.crc32(source.case.name.encode())):
        yield stored(condition, altered)


def _from_stored(
    condition: str,
    evidence: str | None,
    shape: list[int],
    affine: list[list[float]],
    centres: dict[str, list[float]],
    borderline: list[str],
) -> Observation:
    grid = Volume(np.broadcast_to(0, shape), np.array(affine))
    points = {level: np.array(point) for level, point in centres.items()}
    truth = Labelled(grid, points, tuple(borderline))
    return Observation(condition, Evidence.from_json(evidence) if evidence else None, truth)
