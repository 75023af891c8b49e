"""Masking a corpus's held-out scans from their raw files, and scoring the result."""

from collections import defaultdict
from pathlib import Path
from typing import Any

import numpy as np

from bone_masking.mask_files.preview import draw_preview
from bone_masking.masker import Masker
from bone_masking.nets.networks import NETWORKS
from bone_masking.supervoxels.grid import on_grid
from bone_masking.training.corpus import list_cases
from bone_masking.training.run import load_examples
from bone_masking.training.supervoxel_samples import draw_samples
from vertebra_labeler.errors import UserError
from vertebra_labeler.reading import read_scan, read_volume
from vertebra_labeler.shared.base.corpus import Case
from vertebra_labeler.shared.base.corpus_names import BONE_FILE, SCAN_FILE, VERTEBRAE_FILE
from vertebra_labeler.shared.base.extras import require_extra
from vertebra_labeler.shared.base.files import replacing
from vertebra_labeler.shared.base.progress import ProgressBar
from vertebra_labeler.shared.base.volume import Array
from vertebra_labeler.shared.nets.loading import LoadedNetworks

from .ranking import area_under, curves
from .scoring import ScanScore, score_scan, score_vertebrae


def evaluate_corpus(
    data: Path,
    model: Path | None = None,
    cross_validation: bool = False,
    compare: bool = False,
    plots: Path | None = None,
    previews: Path | None = None,
    review: Path | None = None,
    device: str = "auto",
) -> dict[str, Any]:
    """The figures that `report.format_report` prints."""
    if compare or plots:
        require_extra("training", "--compare" if compare else "--plots", "sklearn", "matplotlib")
    jobs = _held_out(data, model, cross_validation, device)
    progress = ProgressBar("evaluating", len(jobs))
    scores, maskers, vertebrae = {}, {}, {}
    for case, masker in jobs:
        folder = case.folder(data)
        has_bone, has_vertebrae = ((folder / name).exists() for name in (BONE_FILE, VERTEBRAE_FILE))
        if has_bone or has_vertebrae or previews:
            scan = read_scan(folder / SCAN_FILE)
        if has_bone:
            reference = on_grid(read_volume(folder / BONE_FILE), scan) > 0
            centres = masker.labeller.label(scan).centres
            scores[case.name] = score_scan(masker, scan, reference, centres)
            maskers[case.name] = masker
        if has_vertebrae or previews:
            mask = masker.mask(scan, vertebrae=True)
        if has_vertebrae:
            vertebrae[case.name] = score_vertebrae(mask, read_volume(folder / VERTEBRAE_FILE))
        if previews:
            with replacing(previews / f"{case.name}.png") as scratch:
                draw_preview(scan, mask).save(scratch)
        progress.advance(case.name)
    if not scores:
        raise UserError(f"no held-out case of {data} has a {BONE_FILE}: name some in cases.csv")

    truths = [score.truth for score in scores.values()]
    first = next(iter(scores.values()))
    logits = {
        row: [s.logits[row] for s in scores.values()] for row in first.logits if "CRF" not in row
    }
    weights = {
        f"{name} classifier": dict(zip(linear.names, linear.weights.tolist(), strict=False))
        for name, linear in jobs[0][1].classifier.classifiers.items()
        if name in ("whole", "upper", "lower", "prior")
    }
    others: dict[str, list[Array]] = {}
    if compare:
        others, weights["mRMR merit"] = _compared(data, review, scores, maskers, device)
    rocs = {row: curves(values, truths) for row, values in (logits | others).items()}
    if plots:
        from .plots import plot_curves, plot_weights

        plot_curves(plots / "roc.png", rocs)
        plot_weights(plots / "weights.png", weights)
    return {
        "scans": {name: score.figures for name, score in scores.items()},
        "auc": {row: {k: area_under(*c) for k, c in both.items()} for row, both in rocs.items()},
        "comparisons": {
            row: float(np.mean([t.dice(v > 0) for t, v in zip(truths, values, strict=True)]))
            for row, values in others.items()
        },
        "vertebrae": vertebrae,
        "weights": weights,
    }


def _held_out(
    data: Path, model: Path | None, cross_validation: bool, device: str
) -> list[tuple[Case, Masker]]:
    cases = [case for case in list_cases(data) if case.group != "shapes"]
    if not cross_validation:
        masker = Masker(model, device)
        jobs = [(case, masker) for case in cases if case.split == "validation"]
    elif model is None:
        raise UserError(
            "--cross-validation needs --model, a folder that holds a model for each case"
        )
    else:
        jobs = [(c, Masker(model / c.name, device)) for c in cases if (model / c.name).is_dir()]
    if not jobs:
        raise UserError(
            f"{model} has no folder named after a case"
            if cross_validation
            else f"{data} has no validation case: name some in cases.csv"
        )
    for case, masker in jobs:
        if case.name in masker.classifier.trained_on:
            raise UserError(f"the model in {masker.folder} was trained on {case.name}")
    return jobs


def _compared(
    data: Path,
    review: Path | None,
    scores: dict[str, ScanScore],
    maskers: dict[str, Masker],
    device: str,
) -> tuple[dict[str, list[Array]], dict[str, float]]:
    """Each comparison's scores for each scan, and an mRMR ranking."""
    from bone_masking.paper.comparisons import fit_comparisons

    examples, fitted, results = load_examples(data, review), {}, defaultdict(list)
    for name, masker in maskers.items():
        if masker not in fitted:
            held_out = {other for other in maskers if maskers[other] is masker}
            training = [
                e for e in examples if e.case.split == "train" and e.case.name not in held_out
            ]
            network = LoadedNetworks(masker.folder, NETWORKS, device, True)["bone"]
            fitted[masker] = fit_comparisons(draw_samples(network, training, []))
        for row, scorer in fitted[masker][0].items():
            results[row].append(scorer(scores[name].features.columns))
    return results, fitted[masker][1]
