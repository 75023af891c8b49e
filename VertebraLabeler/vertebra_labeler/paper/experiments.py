"""Each experiment of the paper: training its networks, scoring them, and the tables and plots."""

import json
import shutil
from collections.abc import Callable, Collection
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, cast

from vertebra_labeler.datasets.layouts import list_sources
from vertebra_labeler.datasets.store import opened_store
from vertebra_labeler.evaluation.run import evaluate_corpus
from vertebra_labeler.shared.base.extras import require_extra
from vertebra_labeler.shared.base.files import write_text
from vertebra_labeler.shared.fitting.settings import Recipe, changed
from vertebra_labeler.training.run import train

from .inference import PaperLabeller
from .results import Reports, format_experiment
from .settings import EXPERIMENTS, PaperSettings
from .trainables import ALL_TRAINABLES


def reproduce(
    data: Path,
    output: Path,
    recipe: Recipe,
    experiments: Collection[str],
    runs: int,
    localiser: Path | None,
    cache: Path | None,
    device: str,
    **options: Any,
) -> str:
    """Runs the experiments into `output`, and returns their tables. The same call resumes.

    `localiser` is a model whose localiser to use, and `options` are those of `train`.
    """
    require_extra("training", "reproduce", "sklearn", "matplotlib")
    from vertebra_labeler.evaluation.plots import plot_reports

    has_test_cases = any(source.case.split == "test" for source in list_sources(data))
    split = "test" if has_test_cases else "validation"
    score = partial(
        evaluate_corpus, data, split=split, analysis=True, device=device, load=PaperLabeller
    )
    results: dict[str, Reports] = {}
    with opened_store(cache) as store:

        def fit(model: Path, networks: Recipe) -> None:
            train(
                data,
                model,
                networks,
                cache=store,
                device=device,
                trainables=ALL_TRAINABLES,
                **options,
            )

        if localiser is None:
            localiser = output / "models" / "localiser"
            fit(localiser, {"localiser": recipe["localiser"]})
        for experiment in experiments:
            reports = {}
            for title, changes in EXPERIMENTS[experiment].items():
                settings = changed(cast(PaperSettings, recipe["paper"]), changes)
                reports[title] = [
                    score(_trained(fit, settings, run, localiser, output)) for run in range(runs)
                ]
            results[experiment] = reports
            plot_reports(output / experiment, {title: each[0] for title, each in reports.items()})
    text = "\n\n".join(format_experiment(name, reports, split) for name, reports in results.items())
    write_text(output / "results.json", json.dumps(results, indent=2) + "\n")
    write_text(output / "results.txt", text + "\n")
    return text


def _trained(
    fit: Callable[[Path, Recipe], None],
    settings: PaperSettings,
    run: int,
    localiser: Path,
    output: Path,
) -> Path:
    """Trains one run of a network, and returns the folder of the whole model."""
    # Named after what it is, so that the experiments share their common network.
    views = "separate" if settings.separate_views else "btrfly"
    folder = output / "models" / f"{views}-{settings.adversary}-{settings.projection}-{run + 1}"
    fit(folder, {"paper": replace(settings, seed=settings.seed + run)})
    for path in localiser.glob("localiser.*"):
        shutil.copyfile(path, folder / path.name)
    return folder
