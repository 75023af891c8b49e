"""Masking a corpus's held-out scans from their raw files, and scoring the result."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from bone_masking.mask_files.preview import draw_preview
from bone_masking.masker import Masker
from vertebra_labeler.errors import UserError
from vertebra_labeler.reading import read_scan, read_volume
from vertebra_labeler.shared.base.corpus import Case, centres_of
from vertebra_labeler.shared.base.corpus_names import BONE_FILE, SCAN_FILE, VERTEBRAE_FILE
from vertebra_labeler.shared.base.files import replacing
from vertebra_labeler.shared.base.progress import ProgressBar
from vertebra_labeler.shared.base.volume import Array

from . import quality
from .held_out import held_out_cases
from .names import score_names
from .ranking import area_under, curves
from .references import read_reference
from .scoring import ScanScore, score_scan, score_vertebrae
from .steadiness import steadiness as score_steadiness

# From the scored scans: other classifiers' scores for each of them, and a ranking of features.
Compare = Callable[[Mapping[str, ScanScore]], tuple[dict[str, list[Array]], dict[str, float]]]


@dataclass(frozen=True)
class _CaseScore:
    quality: dict[str, Any]
    bone: ScanScore | None
    vertebrae: dict[str, float] | None
    names: dict[str, dict[str, Any]] | None


def evaluate_corpus(
    data: Path,
    model: Path | None = None,
    cross_validation: bool = False,
    cases: Collection[str] = (),
    steadiness: bool = False,
    comparisons: Compare | None = None,
    plots: Path | None = None,
    previews: Path | None = None,
    device: str = "auto",
) -> dict[str, Any]:
    """The figures that `report.format_report` prints."""
    jobs = held_out_cases(data, model, cross_validation, cases, device)
    if not any((case.folder(data) / BONE_FILE).exists() for case, _ in jobs):
        raise UserError(f"no held-out case of {data} has a {BONE_FILE}: name some in cases.csv")
    progress, scores = ProgressBar("evaluating", len(jobs)), {}
    for case, masker in jobs:
        scores[case.name] = _score_case(data, case, masker, steadiness, previews)
        progress.advance(case.name)
    bones = {name: score.bone for name, score in scores.items() if score.bone}
    return {
        "scans": {name: score.figures for name, score in bones.items()},
        "quality": {name: score.quality for name, score in scores.items()},
        "vertebrae": {name: score.vertebrae for name, score in scores.items() if score.vertebrae},
        "names": {name: score.names for name, score in scores.items() if score.names},
        **_rank_classifiers(bones, comparisons, plots),
    }


def _score_case(
    data: Path, case: Case, masker: Masker, steadiness: bool, previews: Path | None
) -> _CaseScore:
    folder = case.folder(data)
    scan = read_scan(folder / SCAN_FILE)
    reference = read_reference(folder, scan)
    mask = masker.mask(scan, vertebrae=True)
    if previews:
        with replacing(previews / f"{case.name}.png") as scratch:
            draw_preview(scan, mask).save(scratch)

    bone = mask.labels.voxels > 0
    figures: dict[str, Any] = {
        "cortex": {},
        "discs": quality.discs_open(mask.labels, centres_of(folder)),
        "stray_ml": quality.stray_millilitres(scan, bone, reference.organs if reference else None),
        "crumbs": quality.count_crumbs(mask.labels),
        "steadiness": {},
    }
    if steadiness:
        figures["steadiness"] = score_steadiness(
            scan, bone, lambda altered: masker.mask(altered).labels.voxels > 0
        )
    stages = vertebrae = names = None
    if reference:
        figures["cortex"] = quality.cortex_kept(scan, bone, reference.bones, reference.names)
        stages = score_scan(masker, scan, reference.bone, masker.labeller.label(scan).centres)
        if reference.names:
            names = score_names(masker.mask(scan, bones=True).labels, reference.bones)
    if (folder / VERTEBRAE_FILE).exists():
        vertebrae = score_vertebrae(mask, read_volume(folder / VERTEBRAE_FILE))
    return _CaseScore(figures, stages, vertebrae, names)


def _rank_classifiers(
    scores: Mapping[str, ScanScore], comparisons: Compare | None, plots: Path | None
) -> dict[str, Any]:
    """The area under each stage's ROC curve, the comparisons' Dice, and the features' weights."""
    truths, first = [score.truth for score in scores.values()], next(iter(scores.values()))
    logits = {
        row: [s.logits[row] for s in scores.values()] for row in first.logits if "CRF" not in row
    }
    weights = {
        f"{name} classifier": dict(zip(linear.names, linear.weights.tolist(), strict=False))
        for name, linear in first.masker.classifier.classifiers.items()
        if name in ("whole", "upper", "lower", "prior")
    }
    others: dict[str, list[Array]] = {}
    if comparisons:
        others, weights["mRMR merit"] = comparisons(scores)
    rocs = {row: curves(values, truths) for row, values in (logits | others).items()}
    if plots:
        from .plots import plot_curves, plot_weights

        plot_curves(plots / "roc.png", rocs)
        plot_weights(plots / "weights.png", weights)
    return {
        "auc": {row: {k: area_under(*c) for k, c in both.items()} for row, both in rocs.items()},
        "comparisons": {
            row: float(np.mean([t.dice(v > 0) for t, v in zip(truths, values, strict=True)]))
            for row, values in others.items()
        },
        "weights": weights,
    }
