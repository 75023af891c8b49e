"""Labelling a corpus's held-out scans from their raw files, and scoring the result."""

import itertools
import math
import zlib
from collections import defaultdict
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from ..corrections import Draft
from ..errors import ConstraintError, UserError
from ..files import replacing
from ..labeller import Labeller
from ..labelling import Labelling
from ..markups import read_centres
from ..observing import DEFAULT_THRESHOLD
from ..preview import draw_preview
from ..progress import ProgressBar
from ..reading import read_scan
from ..training.corpus import CENTRES_FILE, SCAN_FILE, Case, list_cases
from ..training.settings import FOLDS
from ..volume import Centres, Volume
from .scoring import ScanScore, calibration, score_scan, summarise
from .stress import stressed


def evaluate_corpus(
    data: Path,
    model: Path | None = None,
    cross_validation: bool = False,
    stress: bool = False,
    previews: Path | None = None,
    threshold: float = DEFAULT_THRESHOLD,
    device: str = "auto",
) -> dict[str, Any]:
    """The figures that `report.format_report` prints."""
    jobs = _held_out(data, model, cross_validation, device)
    progress = ProgressBar("evaluating", len(jobs))
    scores, altered, wrong, spineless = [], defaultdict(list), {}, {}
    for case, labeller in jobs:
        scan = read_scan(case.folder(data) / SCAN_FILE)
        labelling = labeller.label(scan, threshold)
        if previews:
            with replacing(previews / f"{case.name}.png") as scratch:
                draw_preview(scan, labelling).save(scratch)
        if case.group == "limbs":
            spineless[case.name] = len(labelling.vertebrae)
        else:
            truth = read_centres(case.folder(data) / CENTRES_FILE)
            scan = scan.without_empty_slices()
            scores.append(_score(labelling, truth, scan, case.levels_sure))
            if case.levels_sure and not scores[-1].wholly_right:
                wrong[case.name] = labelling.summary()
            if stress and case.levels_sure:
                for name, (copy, centres) in stressed(scan, truth, zlib.crc32(case.name.encode())):
                    altered[name].append(_score(labeller.label(copy, threshold), centres, copy))
        progress.advance(case.name)
    return {
        "figures": summarise(scores),
        "wrong_scans": wrong,
        "labels_on_scans_without_a_spine": spineless,
        "stress": {name: summarise(group)["all"] for name, group in altered.items()},
        "calibration": calibration([*scores, *itertools.chain(*altered.values())]),
    }


def _held_out(
    data: Path, model: Path | None, cross_validation: bool, device: str
) -> list[tuple[Case, Labeller]]:
    cases = [case for case in list_cases(data) if case.group != "shapes"]
    models: dict[int | None, Path | None] = {None: model}
    if cross_validation:
        if model is None:
            raise UserError(
                "--cross-validation needs --model, a folder that holds fold1, fold2 and fold3"
            )
        models = {fold: model / f"fold{fold}" for fold in range(1, FOLDS + 1)}
    labellers = {fold: Labeller(folder, device) for fold, folder in models.items()}
    jobs = [
        (case, labellers[fold]) for fold in labellers for case in cases if case.is_held_out(fold)
    ]
    if not jobs:
        raise UserError(f"{data} has no validation case: name some in cases.csv")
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
