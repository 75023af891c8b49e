"""Labelling a corpus's held-out scans from their raw files, and scoring the result."""

import itertools
import math
import zlib
from collections import defaultdict
from collections.abc import Collection
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from vertebra_labeler.cli.models import load_labeller
from vertebra_labeler.corrections import Draft
from vertebra_labeler.datasets.layouts import list_sources
from vertebra_labeler.datasets.preparation import read_source
from vertebra_labeler.datasets.source import Source
from vertebra_labeler.detection.observing import DEFAULT_THRESHOLD
from vertebra_labeler.errors import ConstraintError, UserError
from vertebra_labeler.labeller import Labeller
from vertebra_labeler.labelling import Labelling
from vertebra_labeler.outputs.preview import draw_preview
from vertebra_labeler.shared.base.corpus_names import FOLDS
from vertebra_labeler.shared.base.extras import require_extra
from vertebra_labeler.shared.base.files import replacing
from vertebra_labeler.shared.base.progress import ProgressBar
from vertebra_labeler.shared.base.volume import Centres, Volume

from .analysis import analyse_scan, summarise_analyses
from .predictions import read_prediction
from .scoring import (
    ScanScore,
    calibration,
    identified_over_distance,
    precision_and_recall,
    score_scan,
    summarise,
)
from .stress import stressed


def evaluate_corpus(
    data: Path,
    model: Path | None = None,
    cross_validation: bool = False,
    stress: bool = False,
    previews: Path | None = None,
    threshold: float = DEFAULT_THRESHOLD,
    device: str = "auto",
    split: str = "validation",
    only: Collection[str] = (),
    analysis: bool = False,
    predictions: Path | None = None,
) -> dict[str, Any]:
    """The figures that `report.format_report` prints. Cases named in `only` replace the split."""
    if predictions and (model or cross_validation or stress or analysis):
        raise UserError("--predictions scores files, so it cannot go with options that run a model")
    if analysis:
        require_extra("training", "--analysis", "sklearn")
    jobs = _held_out(data, model, cross_validation, device, split, only)
    progress = ProgressBar("evaluating", len(jobs))
    scores, altered, wrong, spineless, analyses = [], defaultdict(list), {}, {}, []
    for source, labeller in jobs:
        case = source.case
        try:
            scan, truth = read_source(source)
        except UserError as error:
            raise UserError(f"case {case.name}: {error}") from error
        labelling = (
            read_prediction(predictions, source) if predictions else labeller.label(scan, threshold)
        )
        if previews:
            with replacing(previews / f"{case.name}.png") as scratch:
                draw_preview(scan, labelling).save(scratch)
        if case.group == "limbs":
            spineless[case.name] = len(labelling.vertebrae)
        elif truth:
            scan = scan.without_empty_slices()
            scores.append(_score(labelling, truth, scan, case.levels_sure))
            if case.levels_sure and not scores[-1].wholly_right:
                wrong[case.name] = labelling.summary()
            if analysis:
                analyses.append(analyse_scan(case.name, labeller, scan, truth, case.levels_sure))
            if stress and case.levels_sure:
                for name, (copy, centres) in stressed(scan, truth, zlib.crc32(case.name.encode())):
                    altered[name].append(_score(labeller.label(copy, threshold), centres, copy))
        progress.advance(case.name)
    return {
        "figures": summarise(scores),
        "by_scan": precision_and_recall(scores),
        "identified_over_distance": identified_over_distance(scores),
        "analysis": summarise_analyses(analyses) if analyses else None,
        "wrong_scans": wrong,
        "labels_on_scans_without_a_spine": spineless,
        "stress": {name: summarise(group)["all"] for name, group in altered.items()},
        "calibration": calibration([*scores, *itertools.chain(*altered.values())]),
    }


def _held_out(
    data: Path,
    model: Path | None,
    cross_validation: bool,
    device: str,
    split: str,
    only: Collection[str],
) -> list[tuple[Source, Labeller]]:
    sources = [source for source in list_sources(data) if source.scan]
    if not cross_validation:
        labeller = load_labeller(model, device)
        jobs = [
            (s, labeller)
            for s in sources
            if (s.case.name in only if only else s.case.split == split)
        ]
    elif model is None:
        raise UserError(
            "--cross-validation needs --model, a folder that holds fold1, fold2 and fold3"
        )
    else:
        labellers = {n: load_labeller(model / f"fold{n}", device) for n in range(1, FOLDS + 1)}
        jobs = [(s, labellers[s.case.fold]) for s in sources if s.case.split != "test"]
    if not jobs:
        raise UserError(f"{data} has no {split} case: name some in cases.csv")
    return jobs


def _score(
    labelling: Labelling, truth: Centres, scan: Volume, levels_sure: bool = True
) -> ScanScore:
    score = score_scan(labelling, truth, scan, levels_sure)
    fixable = not score.wholly_right and _one_rename_fixes(labelling, truth, scan)
    return replace(score, one_rename_fixes=fixable)


def _one_rename_fixes(labelling: Labelling, truth: Centres, scan: Volume) -> bool:
    """Whether giving some wrongly named point its true name makes the scan wholly right."""
    if labelling.evidence is None or not truth:
        return False
    draft = Draft.start(labelling.evidence)
    for mark in draft.marks:
        name = min(truth, key=lambda level: math.dist(truth[level], mark.position))
        with suppress(ConstraintError):
            if (
                name != mark.level
                and score_scan(draft.renamed(mark.level, name).labelling, truth, scan).wholly_right
            ):
                return True
    return False
