"""Turning a corpus's files into training examples."""

import json
import zlib
from pathlib import Path

import numpy as np

from ..errors import UserError
from ..markups import read_centres
from ..networks.localiser import VOXEL_MM
from ..projections import spine_region
from ..reading import read_scan, read_volume
from ..resampling import resampled
from ..volume import Centres, Volume
from .cache import Example, encoded
from .corpus import CENTRES_FILE, SCAN_FILE, Case
from .mask_centres import body_centres
from .synthesis import render_anatomy, render_spine, unclipped


def prepare(corpus: Path, case: Case) -> Example:
    scan, centres = _scan_and_centres(corpus, case)
    scan = scan.without_empty_slices()
    for level, point in centres.items():
        if scan.depth_of(point).min() < -15:
            raise UserError(f"case {case.name}: {level} lies outside the scan")
    overview = resampled(scan, VOXEL_MM)
    overview = overview.around(overview.to_lps(np.argwhere(overview.voxels > -500)), 8)
    spine = encoded(spine_region(scan, np.array(list(centres.values())))) if centres else None
    return Example(case, centres, encoded(overview), spine)


def _scan_and_centres(corpus: Path, case: Case) -> tuple[Volume, Centres]:
    folder = case.folder(corpus)
    anatomy = folder / "anatomy.nii.gz"
    random = np.random.default_rng(zlib.crc32(case.name.encode()))

    def rendered(centres: Centres) -> Volume:
        names = json.loads((corpus / "anatomy_labels.json").read_bytes())
        return render_anatomy(read_volume(anatomy), names, centres, random)

    if case.group == "shapes":
        vertebrae = read_volume(folder / "vertebrae.nii.gz")
        centres = body_centres(vertebrae)
        scan = rendered(centres) if anatomy.exists() else render_spine(vertebrae, centres, random)
        return scan, centres
    scan = read_scan(folder / SCAN_FILE)
    centres = read_centres(folder / CENTRES_FILE) if case.group == "scans" else {}
    if anatomy.exists() and scan.voxels.max() < 500:
        scan = unclipped(scan, rendered(centres))
    return scan, centres
