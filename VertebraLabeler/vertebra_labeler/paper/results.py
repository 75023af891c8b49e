"""An experiment's results in the form of the paper's tables, as means over its runs."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from vertebra_labeler.evaluation.scoring import Figures, mean_of_known
from vertebra_labeler.shared.base.levels import REGIONS
from vertebra_labeler.shared.reports.tables import format_table

Report = Mapping[str, Any]  # What `evaluate_corpus` returns.
Reports = Mapping[str, Sequence[Report]]  # Of each run, by the title of the network.
_SWEEP_COLUMNS = {"T": "T", "precision": "precision %", "recall": "recall %", "f1": "F1"}


def format_experiment(name: str, reports: Reports, split: str) -> str:
    naming = {title: _naming_row(runs) for title, runs in reports.items()}
    sweeps = {title: _best_threshold_row(runs) for title, runs in reports.items()}
    first = next(iter(reports.values()))[0]  # They all have one localiser, and the same cases.
    localiser = first["analysis"]["localiser"]
    parts = [
        f"{name.capitalize()}, on the {split} split, at T = 0:\n"
        + format_table(naming, _naming_columns()),
        "At the T with the best F1:\n" + format_table(sweeps, _SWEEP_COLUMNS),
        f"Localiser: mean IoU {localiser['mean_iou']:.2f}, detection rate "
        f"{localiser['detection_rate']:.2f}",
    ]
    if seen := first["left_out_as_trained_on"]:
        parts.append(f"Left out, as the localiser was trained on them: {', '.join(seen)}")
    return "\n\n".join(parts)


def _naming_columns() -> dict[str, str]:
    columns = {"all identified_percent": "identified %", "spread": "over runs"}
    columns |= {f"{region} identified_percent": region for region in REGIONS}
    for region in ("all", *REGIONS):
        columns[f"{region} distance_all_mm"] = f"mm, {region}"
        columns[f"{region} distance_spread_mm"] = "sd"
    return columns


def _naming_row(runs: Sequence[Report]) -> Figures:
    rates = [run["figures"]["all"]["identified_percent"] or 0 for run in runs]
    return {"spread": float(np.std(rates)) if len(runs) > 1 else None} | {
        f"{region} {key}": mean_of_known(run["figures"][region][key] for run in runs)
        for region in ("all", *REGIONS)
        for key in ("identified_percent", "distance_all_mm", "distance_spread_mm")
    }


def _best_threshold_row(runs: Iterable[Report]) -> Figures:
    best = []
    for run in runs:
        rows = [{"T": float(t), **row} for t, row in run["analysis"]["over_threshold"].items()]
        best.append(max(rows, key=lambda row: row["f1"] or 0))
    return {key: mean_of_known(row[key] for row in best) for key in _SWEEP_COLUMNS}
