"""Fitting the decoder to what Btrflies see in subjects that they have never learnt from."""

import json
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

from vertebra_labeler.constraints import UNCONSTRAINED
from vertebra_labeler.datasets.layouts import list_sources
from vertebra_labeler.datasets.source import Source
from vertebra_labeler.datasets.store import Handle, opened_store
from vertebra_labeler.decoding.assessment import assess
from vertebra_labeler.decoding.search import find_numbering
from vertebra_labeler.decoding.weights import FITTED, WEIGHTS_FILE, Weights
from vertebra_labeler.detection.model import NETWORKS, SHIPPED_MODEL
from vertebra_labeler.errors import UserError
from vertebra_labeler.evaluation.held_out import scans_of_folds
from vertebra_labeler.evaluation.observations import Observation, observations_of
from vertebra_labeler.evaluation.report import format_conditions
from vertebra_labeler.evaluation.scoring import ScanScore, calibration, summarise
from vertebra_labeler.labelling import Labelling
from vertebra_labeler.shared.base.files import write_text
from vertebra_labeler.shared.base.progress import ProgressBar
from vertebra_labeler.shared.fitting.settings import Recipe, Settings
from vertebra_labeler.shared.fitting.task import Task
from vertebra_labeler.shared.nets.loading import LoadedNetworks

from .btrfly_task import btrfly_task
from .decoder_fit import fit_calibration, fit_weights
from .run import TRAINABLES, train

FORMAT_VERSION = 1


def _quick_task(training: Sequence[Handle], held_out: Sequence[Handle], settings: Settings) -> Task:
    """The Btrfly's task under the optimiser that gets furthest in a short run."""
    return replace(btrfly_task(training, held_out, settings), optimiser="muon")


_TRAINABLES = TRAINABLES | {"btrfly": replace(TRAINABLES["btrfly"], task=_quick_task)}


def calibrate(data: Path, folder: Path, recipe: Recipe, device: str = "auto") -> str:
    """Trains `recipe` for each fold, and fits the decoder to the folds' evidence, all in `folder`.

    Only the training split is fitted to. Returns its figures under the new weights, as text.
    """
    folds = {
        model: [s for s in scans if s.labels and s.case.levels_sure and s.case.split == "train"]
        for model, scans in scans_of_folds(list_sources(data), folder).items()
    }
    if not any(folds.values()):
        raise UserError(f"{data} has no labelled training case to fit the decoder to")
    with opened_store(None) as store:
        for fold, model in enumerate(folds, 1):
            train(data, model, recipe, fold, device, cache=store, trainables=_TRAINABLES)
    observations = _observed(folds, device)
    weights = fit_calibration(observations, fit_weights(observations, FITTED))
    description = {
        "format": FORMAT_VERSION,
        "weights": asdict(weights),
        "fitted_to": sorted(scan.case.name for scans in folds.values() for scan in scans),
    }
    write_text(folder / WEIGHTS_FILE, json.dumps(description, indent=2) + "\n")
    return format_conditions(figures_of(observations, weights))


def _observed(folds: dict[Path, list[Source]], device: str) -> list[Observation]:
    """What each fold's Btrfly sees in its held-out scans, and in their altered copies."""
    progress = ProgressBar("observing", sum(map(len, folds.values())))
    # Names come from the Btrfly alone, so the folds share the shipped model's other networks.
    borrowed = dict.fromkeys(("localiser", "body"), SHIPPED_MODEL)
    observations = []
    for model, scans in folds.items():
        networks = LoadedNetworks(model, NETWORKS, device, True, borrowed)
        for source in scans:
            observations += observations_of(source, networks, model / "evidence")
            progress.advance(source.case.name)
    return observations


def figures_of(observations: Sequence[Observation], weights: Weights) -> dict[str, Any]:
    """The figures of each condition, and the calibration over all, under these weights."""
    scores: dict[str, list[ScanScore]] = defaultdict(list)
    for seen in observations:
        labelling = Labelling()
        if evidence := seen.evidence:
            numbering = find_numbering(evidence, weights=weights)
            labelling = assess(evidence, UNCONSTRAINED, numbering, weights=weights)
        scores[seen.condition].append(seen.truth.score(labelling))
    return {
        "stress": {condition: summarise(group)["all"] for condition, group in scores.items()},
        "calibration": calibration([score for group in scores.values() for score in group]),
    }
