"""Masks with errors in them, and their truth, for painting's networks to learn from."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from scipy import ndimage

from bone_masking.masker import Masker, SupervoxelScan
from bone_masking.nets.bone import bone_logits
from bone_masking.painting.tiling import Tiling
from bone_masking.stages import DEFAULT_STAGES
from bone_masking.supervoxels.grid import box_of, working_scan
from vertebra_labeler.reading import read_scan
from vertebra_labeler.shared.base.volume import Array, Volume

from .seeded_errors import SURE_LOGIT, Seeder

# Training cases with contrast and without, thin slices and thick, from the head to the feet.
CASES = (
    *("ACRIN-FLT-Breast_001", "ACRIN-FLT-Breast_013", "C3L-00189", "C3N-00247", "CRLM-CT-1004"),
    *("HCC_002", "HCC_009", "KiTS-00000", "LIDC-IDRI-0002", "LIDC-IDRI-0004", "LIDC-IDRI-0005"),
    *("LungFCP-01-0001", "4D-Lung_113_HM10395", "CMB-CRC-MSB-01068", "Pelvic-Ref-003", "s0521"),
    *("verse005", "OpenKBP_pt_112", "STS_001", "STS_015", "VHF_head", "VHF_left_leg"),
    "VHF_pelvis_hands",
)
_GAINS = (0.7, 1.3)  # A weaker model misses bone in a fainter scan, and adds some in a denser one.
_MOST_PLANES = 170  # Of a scan, which bounds the time.
_BONE_ML_PER_ERROR = 30
_FLESH_HU = -200


@dataclass(frozen=True)
class MistakenMask:
    tiling: Tiling
    bone: Array  # The truth for each of its voxels.


def mistaken_masks(
    data: Path, masker: Masker, weaker: Masker, random: np.random.Generator
) -> Iterator[MistakenMask]:
    """Two for each case: a weaker model's own, and one with many seeded and borrowed errors."""
    for number, name in enumerate(CASES):
        scan = read_scan(next(data.glob(f"*/{name}/ct.nii.gz")))
        working = _middle_part(working_scan(scan))
        parsed = masker.parse(working)
        _, chosen = masker.decide(parsed, DEFAULT_STAGES, {})
        seeder = Seeder(parsed, chosen, random)
        tiling = _tiling(weaker, weaker.parse(working))
        yield MistakenMask(tiling, seeder.mended(tiling.automatic[tiling.labels]))

        gain = _GAINS[number % len(_GAINS)]
        altered = np.where(working.voxels > 0, gain * working.voxels, working.voxels)
        seeder.borrow_errors(bone_logits(weaker.networks["bone"], altered.astype(np.int16)))
        count = round(seeder.bone.sum() * working.spacing.prod() / 1000 / _BONE_ML_PER_ERROR)
        errors = seeder.false(count) + seeder.missed(count + 1)
        sureness = random.uniform(1.5, 2 * SURE_LOGIT, len(errors)).clip(max=SURE_LOGIT)
        seeded = seeder.parsed_with(zip(errors, sureness, strict=True))
        yield MistakenMask(_tiling(masker, seeded), seeder.bone)


def _tiling(masker: Masker, parsed: SupervoxelScan) -> Tiling:
    decision = masker.decide(parsed, DEFAULT_STAGES, {})
    return Tiling.of(parsed.channels.scan, parsed.channels, parsed.supervoxels, decision)


def _middle_part(working: Volume) -> Volume:
    """The middle planes of the patient, without the table."""
    first = max(len(working.voxels) - _MOST_PLANES, 0) // 2
    part = working.cropped((first, 0, 0), (first + _MOST_PLANES, *working.shape[1:]))
    pieces = ndimage.label(ndimage.minimum_filter(part.voxels[::4, ::4, ::4] > _FLESH_HU, 3))[0]
    start, stop = box_of(pieces == np.bincount(pieces[pieces > 0]).argmax(), 3)
    part = part.cropped(4 * start, 4 * stop)
    return part.with_voxels(part.voxels.copy())
