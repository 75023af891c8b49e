"""Turning a corpus's files into training examples."""

import json
import zlib
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from torch import nn

from bone_masking.nets.bone import bone_logits
from bone_masking.supervoxels.grid import VOXEL_MM, on_grid, regridded, solid_part, working_scan
from vertebra_labeler.errors import UserError
from vertebra_labeler.reading import read_scan, read_volume
from vertebra_labeler.shared.base.corpus import Case
from vertebra_labeler.shared.base.corpus_names import (
    ANATOMY_FILE,
    BONE_FILE,
    SCAN_FILE,
    VERTEBRAE_FILE,
)
from vertebra_labeler.shared.base.volume import Volume
from vertebra_labeler.shared.fitting.cache import encoded
from vertebra_labeler.shared.simulation.mask_centres import body_centres
from vertebra_labeler.shared.simulation.synthesis import render_spine

from . import tissues
from .corpus import centres_of
from .examples import Example, Tissue
from .review import Correction
from .synthesis import is_clipped, synthetic_scan, unclipped_scan


def prepare(
    corpus: Path, case: Case, corrections: Sequence[Correction] | None, teacher: nn.Module | None
) -> Example | None:
    """None for a scan without masks, unless it has been reviewed and a teacher can label it."""
    folder = case.folder(corpus)
    random = np.random.default_rng(zlib.crc32(case.name.encode()))
    anatomy, vertebrae, bone = (
        read_volume(folder / name) if (folder / name).exists() else None
        for name in (ANATOMY_FILE, VERTEBRAE_FILE, BONE_FILE)
    )
    names = json.loads((corpus / "anatomy_labels.json").read_bytes()) if anatomy else {}
    if vertebrae:
        vertebrae = _at_least(vertebrae, 1.0)
    if case.group == "shapes":
        assert vertebrae
        centres = body_centres(vertebrae)
        if not anatomy:
            scan = render_spine(vertebrae, centres, random)
            return Example(case, "synthetic", centres, encoded(scan), None, vertebrae)
        scan = synthetic_scan(anatomy, names, centres, random)
        known = scan.with_voxels(tissues.from_anatomy(anatomy, names))
        return Example(case, "synthetic", centres, encoded(scan), known, vertebrae)

    if not (bone or vertebrae or (teacher and corrections is not None)):
        return None
    whole = read_scan(folder / SCAN_FILE)
    for mask in filter(None, (bone, vertebrae)):
        if not mask.voxels.any() or whole.depth_of(mask.to_lps(mask.shape / 2)).min() < 0:
            raise UserError(f"case {case.name} has a mask that is empty or lies outside its scan")
    scan = solid_part(whole)
    scan = regridded(scan, np.round(scan.shape * np.minimum(scan.spacing / VOXEL_MM, 1)))
    source = "reference"
    if bone and anatomy:
        anatomy = scan.with_voxels(on_grid(anatomy, scan))
        labels = tissues.from_rough_anatomy(scan, anatomy, names)
    elif bone:
        share = on_grid(bone.with_voxels((bone.voxels > 0) * np.uint8(100)), scan, order=1)
        labels = (share >= 50) * np.uint8(Tissue.BONE)
    elif vertebrae:
        labels = tissues.from_vertebrae(scan, scan.with_voxels(on_grid(vertebrae, scan)))
    else:
        assert teacher
        working = working_scan(scan)
        logits = working.with_voxels(bone_logits(teacher, working.voxels))
        source, labels = "model", tissues.from_logits(scan, on_grid(logits, scan, 1, "nearest"))
    for correction in corrections or ():
        correction.apply(scan, labels)
    if anatomy and is_clipped(scan):
        scan = unclipped_scan(scan, labels, tissues.named(anatomy, names, "lung"), random)
    centres = centres_of(folder) or (body_centres(vertebrae) if vertebrae else {})
    return Example(case, source, centres, encoded(scan), scan.with_voxels(labels), vertebrae)


def _at_least(labels: Volume, spacing: float) -> Volume:
    steps = np.maximum(spacing // labels.spacing, 1).astype(int)
    voxels = labels.voxels[tuple(slice(None, None, step) for step in steps)]
    return Volume(voxels.astype(np.uint8), labels.affine * [*steps, 1])
