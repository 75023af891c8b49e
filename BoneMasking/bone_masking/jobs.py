"""Bone masking's jobs for the worker. Large results go into a file beside the scan's."""

from __future__ import annotations

from dataclasses import astuple
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from vertebra_labeler.shared.base.corpus_names import BONE_FILE, NAMED_BONES_FILE, VERTEBRAE_FILE
from vertebra_labeler.shared.base.model_files import kept_loaded
from vertebra_labeler.shared.running.training_cases import stage_case
from vertebra_labeler.shared.running.worker_jobs import Matrix, Progress, load_scan, take_array

from .bone_mask import BoneMask, relabelled
from .bone_names import LABEL_OF_LEVEL, OTHER_BONE_LABEL
from .mask_files import write_mask
from .painting.making import start_canvas, write_canvas

if TYPE_CHECKING:
    from .masker import Masker


def mask(
    progress: Progress,
    voxels: str,
    affine: Matrix,
    model: str | None,
    device: str,
    vertebrae: bool,
    bones: bool,
    centres: dict[str, list[float]] | None,
    doubtful: list[str],
    to_paint: bool,
) -> dict[str, Any]:
    """Masks the scan. Returns the path of its labels, with its segments, summary and model.

    With `to_paint`, the scan's canvas is begun in the background.
    """
    progress(0.1)
    scan = load_scan(voxels, affine)
    masker = _masker(model, device)
    progress(0.4)
    points = None if centres is None else {level: np.array(p) for level, p in centres.items()}
    result = masker.mask(scan, vertebrae, points, doubtful, bones=bones)
    decided = masker.take_decided()
    if to_paint:
        start_canvas(scan, decided, masker)
    progress(0.9)
    path = Path(voxels).with_name("labels.npy")
    np.save(path, result.labels.voxels)
    ribs = [(side, level, indices.tolist()) for side, level, indices in result.unnumbered_ribs]
    return {
        "labels": str(path),
        "segments": list(map(astuple, result.segments)),
        "unnumbered_ribs": ribs,
        "summary": result.summary(),
        "model": result.model,
    }


def make_canvas(
    progress: Progress, voxels: str, affine: Matrix, model: str | None, device: str
) -> dict[str, str]:
    """Cuts the whole scan into supervoxels. Returns the paths of their `text` and `whole` file."""
    progress(0.05)
    scan = load_scan(voxels, affine)
    return write_canvas(progress, scan, _masker(model, device), Path(voxels).parent)


def stage_training_case(
    progress: Progress, voxels: str, affine: Matrix, labels: str, all_named: bool, corpus: str
) -> list[str]:
    """Prepares a case with a reviewed mask. Returns the fields of its `StagedCase`.

    `labels` has each segment's `training_label`. With `all_named`, they cover every kind of bone.
    """
    scan = load_scan(voxels, affine)
    named = scan.with_voxels(take_array(labels)).reoriented()
    progress(0.2)
    masks = {BONE_FILE: (named.voxels > 0).view(np.uint8)}
    has_names = any(((plane > 0) & (plane < OTHER_BONE_LABEL)).any() for plane in named.voxels)
    if all_named or has_names:
        vertebrae = {label: label for label in LABEL_OF_LEVEL.values()}
        masks[VERTEBRAE_FILE] = relabelled(named.voxels, vertebrae)
        masks[NAMED_BONES_FILE] = named.voxels if all_named else np.zeros(0, np.uint8)
    case = stage_case(Path(corpus), scan, masks, Path(voxels).with_name("case"))
    for name, mask in masks.items():
        if mask.any():
            write_mask(case.files / name, BoneMask(named.with_voxels(mask)))
        else:  # An empty file deletes the case's earlier one, whose names may since have changed.
            (case.files / name).touch()
    return [str(folder) for folder in case]


def _masker(model: str | None, device: str) -> Masker:
    from .masker import Masker

    return kept_loaded(Masker, Path(model) if model else None, device)
