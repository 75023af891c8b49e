"""Turning a corpus's files into training examples."""

import json
import zlib
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.random import Generator
from torch import nn

from bone_masking.nets.bone import bone_logits
from bone_masking.nets.structures import bones_of, structures_of
from bone_masking.supervoxels.grid import (
    VOXEL_MM,
    on_grid,
    regridded,
    solid_part,
    subsampled,
    working_scan,
)
from vertebra_labeler.errors import UserError
from vertebra_labeler.reading import read_scan, read_volume
from vertebra_labeler.shared.base.corpus import Case, centres_of
from vertebra_labeler.shared.base.corpus_names import (
    ANATOMY_FILE,
    BONE_FILE,
    NAMED_BONES_FILE,
    SCAN_FILE,
    VERTEBRAE_FILE,
)
from vertebra_labeler.shared.base.volume import Array, Volume
from vertebra_labeler.shared.fitting.cache import encoded
from vertebra_labeler.shared.simulation.mask_centres import body_centres
from vertebra_labeler.shared.simulation.synthesis import render_spine

from . import model_labels, model_names, tissues
from .discs import open_discs
from .examples import Example, Tissue
from .review import NO_CONTRAST, Correction
from .synthesis import is_clipped, synthetic_scan, unclipped_scan, wandering


class Teacher(NamedTuple):
    """The networks that label a scan without masks."""

    bone: nn.Module
    naming: nn.Module
    vertebra: nn.Module


def has_masks(corpus: Path, case: Case) -> bool:
    return any((case.folder(corpus) / name).exists() for name in (BONE_FILE, VERTEBRAE_FILE))


def from_masks(corpus: Path, case: Case, corrections: Sequence[Correction]) -> Example:
    """The example of a case that has a mask of its bone or its vertebrae."""
    folder = case.folder(corpus)
    random = np.random.default_rng(zlib.crc32(case.name.encode()))
    anatomy, vertebrae, bone = (
        read_volume(folder / name) if (folder / name).exists() else None
        for name in (ANATOMY_FILE, VERTEBRAE_FILE, BONE_FILE)
    )
    names = json.loads((corpus / "anatomy_labels.json").read_bytes()) if anatomy else {}
    if vertebrae:
        vertebrae = subsampled(vertebrae, 1.0)
        vertebrae = vertebrae.with_voxels(vertebrae.voxels.astype(np.uint8))
    if case.group == "shapes":
        assert vertebrae
        return _synthesised(case, anatomy, names, vertebrae, random)

    whole = read_scan(folder / SCAN_FILE)
    for mask in filter(None, (bone, vertebrae)):
        if not mask.voxels.any() or whole.depth_of(mask.to_lps(mask.shape / 2)).min() < 0:
            raise UserError(f"case {case.name} has a mask that is empty or lies outside its scan")
    scan, structures = _training_grid(whole), None
    bones = np.zeros(scan.shape, np.uint8)
    if (folder / NAMED_BONES_FILE).exists():
        bones = on_grid(read_volume(folder / NAMED_BONES_FILE), scan).astype(np.uint8)
    if bone and anatomy:
        organs = on_grid(anatomy, scan)
        structures, bones = structures_of(organs, names), bones_of(organs, names)
        labels = tissues.from_rough_anatomy(scan, organs, structures)
    elif bone:
        share = on_grid(bone.with_voxels((bone.voxels > 0) * np.uint8(100)), scan, order=1)
        labels = (share >= 50) * np.uint8(Tissue.BONE)
    else:
        assert vertebrae
        labels = tissues.from_vertebrae(scan, on_grid(vertebrae, scan))
    _finish(scan, labels, corrections)
    named = None
    if structures is not None:
        if is_clipped(scan):
            scan = unclipped_scan(scan, structures, labels, random)
        named = scan.with_voxels(tissues.known_structures(structures, labels))
    centres = centres_of(folder) or (body_centres(vertebrae) if vertebrae else {})
    known = scan.with_voxels(labels)
    _rename(scan, bones, corrections)
    reviewed = _known_names(scan, labels, bones)
    return Example(case, "reference", centres, encoded(scan), known, vertebrae, named, reviewed)


def model_labelled(
    corpus: Path, case: Case, corrections: Sequence[Correction], teacher: Teacher | None
) -> Example | None:
    """The example of a scan without masks. Without a teacher, it needs a `no contrast` verdict."""
    if not teacher and all(correction.verdict != NO_CONTRAST for correction in corrections):
        return None
    folder = case.folder(corpus)
    scan, centres = _training_grid(read_scan(folder / SCAN_FILE)), centres_of(folder)
    if teacher:
        working = working_scan(scan)
        logits = working.with_voxels(bone_logits(teacher.bone, working.voxels))
        labels = model_labels.from_logits(scan, on_grid(logits, scan, 1, "nearest"))
    else:
        labels = model_labels.without_teacher(scan)
    _finish(scan, labels, corrections)
    bones = np.zeros(scan.shape, np.uint8)
    if teacher:
        bones = model_names.name_bones(teacher.naming, scan, labels)
    _rename(scan, bones, corrections)
    model_names.drop_strays(scan, labels, bones)
    if teacher:
        model_names.open_joints(teacher.vertebra, scan, labels, bones, centres)
    open_discs(scan, labels, centres)
    known, named = scan.with_voxels(labels), _known_names(scan, labels, bones)
    structures = named and scan.with_voxels(model_names.structures_from(named.voxels))
    return Example(case, "model", centres, encoded(scan), known, None, structures, named)


def _synthesised(
    case: Case, anatomy: Volume | None, names: dict[str, str], vertebrae: Volume, random: Generator
) -> Example:
    centres = body_centres(vertebrae)
    if not anatomy:
        scan = render_spine(vertebrae, centres, random)
        return Example(case, "synthetic", centres, encoded(scan), None, vertebrae)
    structures = structures_of(anatomy.voxels, names)
    # Either bone may give way to a joint, but the same one over a stretch of it.
    yielding = wandering(anatomy.voxels.shape, 8, random)
    labels = tissues.from_anatomy(anatomy.voxels, structures, yielding)
    tissues.mark_narrow_gaps(labels)
    scan = synthetic_scan(anatomy, names, structures, labels, centres, random)
    known, named = map(scan.with_voxels, (labels, tissues.known_structures(structures, labels)))
    bones = _known_names(scan, labels, bones_of(anatomy.voxels, names))
    return Example(case, "synthetic", centres, encoded(scan), known, vertebrae, named, bones)


def _training_grid(scan: Volume) -> Volume:
    """What is not air, in voxels no finer than the working grid's."""
    scan = solid_part(scan)
    return regridded(scan, np.round(scan.shape * np.minimum(scan.spacing / VOXEL_MM, 1)))


def _finish(scan: Volume, labels: Array, corrections: Sequence[Correction]) -> None:
    for correction in corrections:
        correction.apply(scan, labels)
    tissues.mark_narrow_gaps(labels)


def _rename(scan: Volume, bones: Array, corrections: Sequence[Correction]) -> None:
    for correction in corrections:
        correction.rename(scan.with_voxels(bones))


def _known_names(scan: Volume, labels: Array, bones: Array) -> Volume | None:
    """The label of each voxel of bone whose name is known, or None if none is."""
    known = bones * (labels == Tissue.BONE)
    return scan.with_voxels(known) if known.any() else None
