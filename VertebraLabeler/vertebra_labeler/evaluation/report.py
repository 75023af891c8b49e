"""An evaluation's figures as text."""

from collections.abc import Mapping
from typing import Any

from vertebra_labeler.shared.reports.tables import format_table

_NAMING = {
    "vertebrae": "vertebrae",
    "identified_percent": "identified %",
    "distance_identified_mm": "mm, identified",
    "distance_all_mm": "mm, all",
    "distance_spread_mm": "sd",
}
_TRUST = {
    "false_points_percent": "false points %",
    "shown_sure_percent": "shown sure %",
    "sure_but_wrong_percent": "sure but wrong %",
    "scans_wholly_right": "scans right",
    "scans": "of",
    "scans_fixed_by_one_rename": "fixed by one rename",
}
_BY_SCAN = {"precision": "precision %", "recall": "recall %", "f1": "F1"}
_CALIBRATION = {"points": "points", "confidence_percent": "mean %", "right_percent": "right %"}


def format_report(report: Mapping[str, Any]) -> str:
    """The tables and notes of what `evaluate_corpus` returned."""
    overall = {"identified_with_scan_ends_percent": "identified %, with scan ends", **_TRUST}
    parts = [
        format_table(report["figures"], _NAMING),
        format_table({"all": report["figures"]["all"]}, overall),
        format_table({"mean over scans": report["by_scan"]}, _BY_SCAN),
    ]
    if seen := report["left_out_as_trained_on"]:
        parts.append(f"Left out, as the model was trained on their subjects: {', '.join(seen)}")
    if spineless := report["labels_on_scans_without_a_spine"]:
        labelled = sum(count > 0 for count in spineless.values())
        parts.append(f"Scans without a spine that got a label: {labelled} of {len(spineless)}")
    parts += [f"Wrong: {name}. {result}" for name, result in report["wrong_scans"].items()]
    if report["analysis"]:
        parts += _analysis_tables(report)
    return "\n\n".join([*parts, format_conditions(report)])


def format_conditions(report: Mapping[str, Any]) -> str:
    """The tables of a report's altered scans, if it has any, and of its calibration."""
    parts = []
    if report["stress"]:
        columns = {key: _NAMING[key] for key in ("vertebrae", "identified_percent")} | _TRUST
        parts.append(
            "Altered scans, which show robustness and not accuracy:\n"
            + format_table(report["stress"], columns)
        )
    parts.append(
        "Confidence, over all of the scans above:\n"
        + format_table(report["calibration"], _CALIBRATION)
    )
    return "\n\n".join(parts)


def _analysis_tables(report: Mapping[str, Any]) -> list[str]:
    analysis = report["analysis"]
    limits = {mm: f"{mm} mm" for mm in report["identified_over_distance"]["all"]}
    sweep = {f"T = {t}": row for t, row in analysis["over_threshold"].items()}
    boxes = {"mean_iou": "mean IoU", "detection_rate": "detection rate"}
    return [
        "Identified within:\n" + format_table(report["identified_over_distance"], limits),
        format_table(sweep, _BY_SCAN),
        format_table({"localiser": analysis["localiser"]}, boxes, decimals=2),
    ]
