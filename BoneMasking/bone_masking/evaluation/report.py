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
_QUALITY_COLUMNS = {
    "cortex": "worst bone's cortex %",
    "open": "discs open",
    "discs": "of",
    "stray_ml": "strays, mL",
    "crumbs": "crumbs",
}
_NAME_COLUMNS = {
    "right": "bones named rightly",
    "bones": "of",
    "wrong_side": "wrong side",
    "dice": "mean Dice by bone",
}
_ENOUGH_CORTEX = 0.97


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
        format_table(overall, _SCAN_COLUMNS, 4),
        *_quality(report["quality"]),
        "Dice by stage:\n" + format_table(stages, {name: name for name in [*scans, "mean"]}, 3),
        format_table(ranked, columns | ({"dice": "mean Dice"} if report["comparisons"] else {}), 3),
    ]
    levels = [dice for scan in report["vertebrae"].values() for dice in scan.values()]
    if levels:
        lines = [
            f"  {name}, mean {mean(scan.values()):.4f}: "
            + ", ".join(f"{level} {dice:.2f}" for level, dice in scan.items())
            for name, scan in report["vertebrae"].items()
        ]
        parts.append(
            "\n".join([f"Vertebrae: mean Dice {mean(levels):.3f} over {len(levels)}", *lines])
        )
    if report["names"]:
        parts.append(_names(report["names"]))
    return "\n\n".join(parts)


def _names(scans: Mapping[str, Mapping[str, Any]]) -> str:
    """The table of named bones, and the bones that are called something else."""

    def row(bones: list[tuple[str, Any]]) -> dict[str, float]:
        return {
            "right": sum(bone["called"] == name for name, bone in bones),
            "bones": len(bones),
            "wrong_side": sum(bone["wrong_side"] for _, bone in bones),
            "dice": mean(bone["dice"] for _, bone in bones),
        }

    rows = {name: row(list(scan.items())) for name, scan in scans.items()}
    rows["all"] = row([bone for scan in scans.values() for bone in scan.items()])
    misnamed = [
        f"  {case}: {name} is called {bone['called'] or 'nothing'}"
        for case, scan in scans.items()
        for name, bone in scan.items()
        if bone["called"] != name
    ]
    return "\n".join([format_table(rows, _NAME_COLUMNS, 4), *misnamed])


def _quality(scans: Mapping[str, Any]) -> list[str]:
    """The tables of what Dice hides, with the bones and discs that fall short."""
    rows = {
        name: {
            "cortex": min((100 * share for share in scan["cortex"].values()), default=None),
            "open": sum(scan["discs"].values()),
            "discs": len(scan["discs"]),
            "stray_ml": scan["stray_ml"],
            "crumbs": scan["crumbs"],
        }
        for name, scan in scans.items()
    }
    opened, discs = (sum(row[key] for row in rows.values()) for key in ("open", "discs"))
    lines = [f"Discs open: {opened} of {discs}"]
    for name, scan in scans.items():
        if closed := [disc for disc, is_open in scan["discs"].items() if not is_open]:
            lines.append(f"  {name}: closed at {', '.join(closed)}")
        if short := [f"{bone} {v:.1%}" for bone, v in scan["cortex"].items() if v < _ENOUGH_CORTEX]:
            lines.append(f"  {name}: cortex kept of {', '.join(short)}")
    parts = [format_table(rows, _QUALITY_COLUMNS, 2), "\n".join(lines)]
    if steady := {name: scan["steadiness"] for name, scan in scans.items() if scan["steadiness"]}:
        columns = {name: name for name in next(iter(steady.values()))}
        parts.append("Share of cortex that stays masked:\n" + format_table(steady, columns, 4))
    return parts


def _rounded(figures: Mapping[str, Any]) -> dict[str, Any]:
    return {
        key: round(figures[key]) if "supervoxel" in key else figures[key] for key in _SCAN_COLUMNS
    }
