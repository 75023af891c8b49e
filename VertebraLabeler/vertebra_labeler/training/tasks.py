"""Training a model from a corpus folder or its cache."""

import functools
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
from torch import nn

from ..centre_line import CentreLine
from ..decoding import decode
from ..devices import pick_device
from ..errors import UserError
from ..evaluation.scoring import score_scan, summarise
from ..localising import LINE_MARGIN_MM
from ..observing import observe
from ..progress import ProgressBar
from ..volume import LEFT, SUPERIOR
from . import btrfly_samples, localiser_task
from .btrfly_loss import btrfly_loss, median_frequency_weights
from .cache import Example, decoded, read_cache
from .corpus import list_cases
from .loop import Task, fit
from .settings import DEFAULT_SETTINGS, Settings


def load_examples(data: Path) -> list[Example]:
    if not data.is_dir():
        return read_cache(data)
    from .preparation import prepare  # Needs SimpleITK, which training from a cache does without.

    cases = list_cases(data)
    progress, examples = ProgressBar("preparing", len(cases)), []
    for case in cases:
        examples.append(prepare(data, case))
        progress.advance(case.name)
    return examples


def train(
    data: Path,
    model: Path,
    settings: Mapping[str, Settings] = DEFAULT_SETTINGS,
    fold: int | None = None,
    device: str = "auto",
) -> None:
    """Trains the networks that `settings` names. A `fold` replaces the validation split."""
    target = pick_device(device)
    examples = load_examples(data)
    training = [example for example in examples if not example.case.is_held_out(fold)]
    held_out = [e for e in examples if e.case.is_held_out(fold) and e.case.levels_sure]
    if not any(example.centres for example in training):
        raise UserError(f"{data} has no labelled case to train on: all of them are held out")
    for name, chosen in settings.items():
        task = {"localiser": _localiser_task, "btrfly": _btrfly_task}[name](training, held_out)
        fit(task, chosen, model, target)


def _localiser_task(training: Sequence[Example], held_out: Sequence[Example]) -> Task:
    parts = (localiser_task.draw, localiser_task.vary, localiser_task.loss, localiser_task.validate)
    return Task("localiser", training, held_out, localiser_task.weights(training), *parts)


def _btrfly_task(training: Sequence[Example], held_out: Sequence[Example]) -> Task:
    training, held_out = ([e for e in examples if e.centres] for examples in (training, held_out))
    loss = functools.partial(btrfly_loss, level_weights=median_frequency_weights(training))
    parts = (btrfly_samples.draw, btrfly_samples.vary, loss, _validate_btrfly)
    return Task("btrfly", training, held_out, btrfly_samples.weights(training), *parts)


def _validate_btrfly(network: nn.Module, examples: Sequence[Example]) -> dict[str, float]:
    """Labels along the true centre line, so that the figure is the Btrfly's alone."""
    scores = []
    for example in examples:
        assert example.spine is not None
        region = decoded(example.spine)
        line = CentreLine.through(example.points, LEFT, -SUPERIOR, LINE_MARGIN_MM)
        scores.append(
            score_scan(decode(observe(network, region, line).evidence), example.centres, region)
        )
    figures = summarise(scores)["all"]
    return {
        "identified %": figures["identified_percent"] or 0,
        "mm": figures["distance_all_mm"] or np.nan,
        "false points %": figures["false_points_percent"] or 0,
    }
