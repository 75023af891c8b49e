"""Labelling a corpus's held-out scans from their raw files, and scoring the result."""

import itertools
import math
import zlib
from collections import defaultdict
from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from vertebra_labeler.corrections import Draft
from vertebra_labeler.datasets.layouts import list_sources
from vertebra_labeler.datasets.preparation import naming_case, read_source
from vertebra_labeler.datasets.source import Source
from vertebra_labeler.detection.observing import DEFAULT_THRESHOLD
from vertebra_labeler.errors import ConstraintError, ScanError, UserError
from vertebra_labeler.labeller import Labeller
from vertebra_labeler.labelling import Labelling
from vertebra_labeler.outputs.preview import draw_preview
from vertebra_labeler.shared.base.corpus import Case
from vertebra_labeler.shared.base.extras import require_extra
from vertebra_labeler.shared.base.files import replacing
from vertebra_labeler.shared.base.progress import ProgressBar
from vertebra_labeler.shared.base.volume import Centres, Volume

from .analysis import ScanAnalysis, analyse_scan, summarise_analyses
from .held_out import scans_of_folds, scans_of_split, without_seen
from .predictions import read_prediction
from .scoring import (
    ScanScore,
    calibration,
    identified_over_distance,
    precision_and_recall,
    summarise,
)
from .stress import Labelled, stressed

Loader = Callable[[Path | None, str], Labeller]  # Takes a model's folder and a device.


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
    load: Loader = Labeller,
) -> dict[str, Any]:
    """The figures that `report.format_report` prints. Cases named in `only` replace the split.

    Scans of subjects that their model was trained on are left out, and named in the figures.
    """
    if predictions and (model or cross_validation or stress or analysis):
        raise UserError("--predictions scores files, so it cannot go with options that run a model")
    if analysis:
        require_extra("training", "--analysis", "sklearn")
    sources = list_sources(data)
    wanted: dict[Path | None, list[Source]] = {}
    if cross_validation:
        wanted.update(scans_of_folds(sources, model).items())
    else:
        wanted[model] = scans_of_split(sources, split, only)
    if not any(wanted.values()):
        raise UserError(f"{data} has no {split} case: name some in cases.csv")
    held_out, seen = (wanted, []) if predictions else _unseen_and_seen(wanted, sources)

    tally = _Tally(left_out=seen)
    progress = ProgressBar("evaluating", sum(map(len, held_out.values())))
    for folder, scans in held_out.items():
        labeller = load(folder, device)
        for source in scans:
            with naming_case(source):
                scan, truth = read_source(source)
                if predictions:
                    labelling = read_prediction(predictions, source)
                else:
                    labelling = labeller.label(scan, threshold)
            if previews:
                with replacing(previews / f"{source.case.name}.png") as scratch:
                    draw_preview(scan, labelling).save(scratch)
            scan = scan.without_empty_slices()
            tally.add_scan(source.case, labelling, truth, scan)
            if analysis and truth:
                tally.add_analysis(source.case, labeller, truth, scan)
            if stress and truth and source.case.levels_sure:
                tally.add_altered_copies(source.case, labeller, truth, scan, threshold)
            progress.advance(source.case.name)
    return tally.report()


def _unseen_and_seen(
    wanted: Mapping[Path | None, Sequence[Source]], dataset: Sequence[Source]
) -> tuple[dict[Path | None, list[Source]], list[str]]:
    """For each model the scans that it may be scored on, and the names of all the others."""
    unseen = {model: without_seen(scans, model, dataset) for model, scans in wanted.items()}
    seen = [s.case.name for model, scans in wanted.items() for s in scans if s not in unseen[model]]
    if seen and not any(scan.labels for scans in unseen.values() for scan in scans):
        raise UserError(
            f"the model was trained on {', '.join(seen)} or their subjects, which leaves no spine "
            "to score: hold out other cases, or rename those that only share a name with its own"
        )
    return unseen, seen


@dataclass
class _Tally:
    """The scores of the scans so far."""

    left_out: list[str]
    scores: list[ScanScore] = field(default_factory=list)
    wrong: dict[str, str] = field(default_factory=dict)
    spineless: dict[str, int] = field(default_factory=dict)
    analyses: list[ScanAnalysis] = field(default_factory=list)
    altered: dict[str, list[ScanScore]] = field(default_factory=lambda: defaultdict(list))

    def add_scan(self, case: Case, labelling: Labelling, truth: Centres, scan: Volume) -> None:
        if case.group == "limbs":
            self.spineless[case.name] = len(labelling.vertebrae)
        elif truth:
            score = _score(labelling, Labelled(scan, truth), case.levels_sure)
            self.scores.append(score)
            if case.levels_sure and not score.wholly_right:
                self.wrong[case.name] = labelling.summary()

    def add_analysis(self, case: Case, labeller: Labeller, truth: Centres, scan: Volume) -> None:
        self.analyses.append(analyse_scan(case.name, labeller, scan, truth, case.levels_sure))

    def add_altered_copies(
        self, case: Case, labeller: Labeller, truth: Centres, scan: Volume, threshold: float
    ) -> None:
        for condition, copy in stressed(scan, truth, zlib.crc32(case.name.encode())):
            try:
                labelling = labeller.label(copy.scan, threshold)
            except ScanError:
                labelling = Labelling()  # A copy that is refused has had none of its levels named.
            self.altered[condition].append(_score(labelling, copy))

    def report(self) -> dict[str, Any]:
        return {
            "figures": summarise(self.scores),
            "by_scan": precision_and_recall(self.scores),
            "identified_over_distance": identified_over_distance(self.scores),
            "analysis": summarise_analyses(self.analyses) if self.analyses else None,
            "wrong_scans": self.wrong,
            "left_out_as_trained_on": self.left_out,
            "labels_on_scans_without_a_spine": self.spineless,
            "stress": {name: summarise(group)["all"] for name, group in self.altered.items()},
            "calibration": calibration([*self.scores, *itertools.chain(*self.altered.values())]),
        }


def _score(labelling: Labelling, truth: Labelled, levels_sure: bool = True) -> ScanScore:
    """A scan's score, with whether one correction would make it wholly right."""
    score = truth.score(labelling, levels_sure)
    fixable = not score.wholly_right and _one_rename_fixes(labelling, truth)
    return replace(score, one_rename_fixes=fixable)


def _one_rename_fixes(labelling: Labelling, truth: Labelled) -> bool:
    """Whether giving some wrongly named point its true name makes the scan wholly right."""
    centres = truth.centres
    if labelling.evidence is None or not centres:
        return False
    draft = Draft.start(labelling.evidence)
    for mark in draft.marks:
        name = min(centres, key=lambda level: math.dist(centres[level], mark.position))
        if name == mark.level:
            continue
        with suppress(ConstraintError):
            if truth.score(draft.renamed(mark.level, name).labelling).wholly_right:
                return True
    return False
