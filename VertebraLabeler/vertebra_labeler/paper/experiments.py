"""Each experiment of the paper: training its networks, scoring them, and the tables and plots."""

import json
import shutil
import tempfile
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from vertebra_labeler.datasets.layouts import list_sources
from vertebra_labeler.evaluation.run import evaluate_corpus
from vertebra_labeler.shared.base.extras import require_extra
from vertebra_labeler.shared.base.files import write_text
from vertebra_labeler.shared.base.levels import REGIONS
from vertebra_labeler.shared.fitting.settings import EXPERIMENTS, Recipe, changed
from vertebra_labeler.shared.reports.tables import format_table
from vertebra_labeler.training.run import train


def reproduce(
    data: Path,
    output: Path,
    recipe: Recipe,
    experiments: Collection[str],
    runs: int,
    localiser: Path | None,
    cache: Path | None,
    **options: Any,
) -> str:
    """Returns the tables. The same call resumes. `localiser` is a model whose localiser to use."""
    require_extra("training", "reproduce", "sklearn", "matplotlib")
    from vertebra_labeler.evaluation.plots import plot_reports

    split = (
        "test"
        if any(source.case.split == "test" for source in list_sources(data))
        else "validation"
    )
    reports: dict[str, dict[str, list[Any]]] = {}
    with tempfile.TemporaryDirectory() as scratch:
        options["cache"] = cache or Path(scratch)
        if localiser is None:
            localiser = output / "models" / "localiser"
            train(data, localiser, {"localiser": recipe["localiser"]}, **options)
        for experiment in experiments:
            for title, changes in EXPERIMENTS[experiment].items():
                settings = changed(recipe["paper"], changes)
                for run in range(runs):
                    # Named after what it is, so that the experiments share their common network.
                    folder = output / "models" / "-".join(map(str, (*_kind(settings), run + 1)))
                    train(
                        data,
                        folder,
                        {"paper": replace(settings, seed=settings.seed + run)},
                        **options,
                    )
                    for path in localiser.glob("localiser.*"):
                        shutil.copyfile(path, folder / path.name)
                    report = evaluate_corpus(
                        data, folder, split=split, analysis=True, device=options["device"]
                    )
                    reports.setdefault(experiment, {}).setdefault(title, []).append(report)
            plot_reports(
                output / experiment,
                {title: found[0] for title, found in reports[experiment].items()},
            )
    text = "\n\n".join(_tables(name, found, split) for name, found in reports.items())
    write_text(output / "results.json", json.dumps(reports, indent=2) + "\n")
    write_text(output / "results.txt", text + "\n")
    return text


def _kind(settings: Any) -> tuple[str, ...]:
    return (
        "separate" if settings.separate_views else "btrfly",
        settings.adversary,
        settings.projection,
    )


def _tables(experiment: str, reports: Mapping[str, Sequence[Any]], split: str) -> str:
    def mean(values: Sequence[float | None]) -> float | None:
        known = [value for value in values if value is not None]
        return float(np.mean(known)) if known else None

    naming, sweeps = {}, {}
    for title, runs in reports.items():
        rates = [run["figures"]["all"]["identified_percent"] or 0 for run in runs]
        naming[title] = {"spread": float(np.std(rates)) if len(runs) > 1 else None} | {
            f"{region} {key}": mean([run["figures"][region][key] for run in runs])
            for region in ("all", *REGIONS)
            for key in ("identified_percent", "distance_all_mm", "distance_spread_mm")
        }
        best = [
            max(run["analysis"]["over_threshold"].items(), key=lambda row: row[1]["f1"] or 0)
            for run in runs
        ]
        sweeps[title] = {"T": mean([float(t) for t, _ in best])} | {
            key: mean([row[key] for _, row in best]) for key in best[0][1]
        }
    columns = {"all identified_percent": "identified %", "spread": "over runs"}
    columns |= {f"{region} identified_percent": region for region in REGIONS}
    for region in ("all", *REGIONS):
        columns |= {
            f"{region} distance_all_mm": f"mm, {region}",
            f"{region} distance_spread_mm": "sd",
        }
    localiser = runs[0]["analysis"]["localiser"]
    return "\n\n".join(
        [
            f"{experiment.capitalize()}, on the {split} split, at T = 0:\n"
            + format_table(naming, columns),
            "At the T with the best F1:\n"
            + format_table(
                sweeps, {"T": "T", "precision": "precision %", "recall": "recall %", "f1": "F1"}
            ),
            f"Localiser: mean IoU {localiser['mean_iou']:.2f}, detection rate "
            f"{localiser['detection_rate']:.2f}",
        ]
    )
