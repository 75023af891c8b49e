"""An evaluation's figures as text."""

from collections.abc import Mapping
from statistics import mean
from typing import Any

from vertebra_labeler.shared.reports.tables import format_table

_SCAN_COLUMNS = {
    "dice": "Dice",
    "precision": "precision",
    "recall": "recall",
    "supervoxels": "supervoxels",
    "median_bone_supervoxel_mm3": "median in bone, mm3",
}


def format_report(report: Mapping[str, Any]) -> str:
    scans = report["scans"]
    means = {key: mean(scan[key] for scan in scans.values()) for key in _SCAN_COLUMNS}
    overall = {name: _rounded(figures) for name, figures in (scans | {"mean": means}).items()}
    stages = {
        row: {name: scan["stages"][row] for name, scan in scans.items()}
        for row in next(iter(scans.values()))["stages"]
    }
    stages = {row: dice | {"mean": mean(dice.values())} for row, dice in stages.items()}
    ranked = {
        row: auc | {"dice": report["comparisons"].get(row)} for row, auc in report["auc"].items()
    }
    columns = {"count": "AUC by count", "volume": "AUC by volume"}
    parts = [
        format_table(overall, _SCAN_COLUMNS, 3),
        "Dice by stage:\n" + format_table(stages, {name: name for name in [*scans, "mean"]}, 3),
        format_table(ranked, columns | ({"dice": "mean Dice"} if report["comparisons"] else {}), 3),
    ]
    levels = [dice for scan in report["vertebrae"].values() for dice in scan.values()]
    if levels:
        lines = [
            f"  {name}: " + ", ".join(f"{level} {dice:.2f}" for level, dice in scan.items())
            for name, scan in report["vertebrae"].items()
        ]
        parts.append(
            "\n".join([f"Vertebrae: mean Dice {mean(levels):.3f} over {len(levels)}", *lines])
        )
    return "\n\n".join(parts)


def _rounded(figures: Mapping[str, Any]) -> dict[str, Any]:
    return {
        key: round(figures[key]) if "supervoxel" in key else figures[key] for key in _SCAN_COLUMNS
    }
