"""A spine's measurements in words, for the terminal, the page and the clipboard."""

from collections import defaultdict
from dataclasses import replace

from vertebra_labeler.labelling import Labelling
from vertebra_labeler.shared.base.levels import ALL_LEVELS

from . import reasons
from .curves import Curve
from .gaps import runs_of, spine_of
from .measurements import Measurement, Measurements

__all__ = ["report_text"]

_DENSITY_LEVEL = "L1"  # The one that studies of opportunistic screening use.
_DENSITY_SUBSTITUTES = ("T12", "L2", "T11", "L3", "T10", "L4")


def report_text(measurements: Measurements, reviewed: bool = False) -> str:
    """A few sentences to paste into a report: the levels, the findings, and whether reviewed.

    Example:
        >>> report_text(Measurements(Labelling()))
        'No spine found.'
    """
    sentences = [on_levels(measurements.labelling, reviewed)]
    if measurements.vertebrae:
        sentences += [*findings_of(measurements, reviewed), review_status(reviewed)]
    return " ".join(sentences)


def on_levels(labelling: Labelling, reviewed: bool) -> str:
    """The levels and how they were counted. A person's review has settled the doubts."""
    if reviewed:
        vertebrae = tuple(replace(vertebra, sure=True) for vertebra in labelling.vertebrae)
        labelling = replace(labelling, vertebrae=vertebrae, numberings=())
    return labelling.summary()


def review_status(reviewed: bool) -> str:
    levels = "The levels were reviewed" if reviewed else "The levels have not been reviewed"
    return f"{levels}, and the measurements are automatic."


def shown_level(row: Measurement, reviewed: bool) -> str:
    """A level's name, with a question mark if it is doubtful and nobody has reviewed it."""
    return row.level if row.sure or reviewed else f"{row.level}?"


def shown_curve(curve: Curve, measurements: Measurements, reviewed: bool) -> Curve:
    """The curve with its end vertebrae as `shown_level` gives them."""
    upper, lower = (shown_level(measurements[end], reviewed) for end in (curve.upper, curve.lower))
    return replace(curve, upper=upper, lower=lower)


def findings_of(measurements: Measurements, reviewed: bool) -> list[str]:
    """Sentences on height loss, what has no heights, density and the curves."""
    rows = measurements.vertebrae
    spine = spine_of(measurements.labelling)
    sentences = [
        _on_heights(rows, spine, reviewed),
        _on_gaps(rows, spine, reviewed),
        _on_density(rows, reviewed),
        _on_curves(measurements, reviewed),
    ]
    return [sentence for sentence in sentences if sentence]


def _on_heights(rows: tuple[Measurement, ...], spine: tuple[str, ...], reviewed: bool) -> str:
    losses = [
        f"{shown_level(row, reviewed)} {row.height_loss_percent:.0f}% "
        f"(Genant band {row.genant_grade})"
        for row in rows
        if row.worth_a_look
    ]
    if losses:
        return f"Height loss to check on the images: {', '.join(losses)}."
    if measured := [row for row in rows if not row.no_heights]:
        spans = _spans(measured, spine, reviewed)
        return f"No height loss of 20% or more was measured in {spans}."
    return ""


def _on_gaps(rows: tuple[Measurement, ...], spine: tuple[str, ...], reviewed: bool) -> str:
    """Silence about a body must not be read as a normal finding."""
    by_reason = defaultdict(list)
    for row in rows:
        if row.no_heights not in ("", reasons.NO_MEANING):
            by_reason[row.no_heights].append(row)
    gaps = [f"{_spans(own, spine, reviewed)} ({reason})" for reason, own in by_reason.items()]
    return f"No heights at {'; '.join(gaps)}." if gaps else ""


def _on_density(rows: tuple[Measurement, ...], reviewed: bool) -> str:
    measured = {row.level: row for row in rows if row.trabecular_hu is not None}
    for level in (_DENSITY_LEVEL, *_DENSITY_SUBSTITUTES, *reversed(ALL_LEVELS)):
        if row := measured.get(level):
            return (
                f"Trabecular density at {shown_level(row, reviewed)}: {row.trabecular_hu:.0f} HU, "
                "uncalibrated."
            )
    return ""


def _on_curves(measurements: Measurements, reviewed: bool) -> str:
    # A larger curve may lie among levels that are in view but have no endplates, as under rods.
    usual = "", reasons.NO_MEANING, reasons.CUT
    is_whole = all(row.no_heights in usual for row in measurements.vertebrae)
    scope = "" if is_whole else " (of the measurable levels only)"
    curves = {
        f"largest coronal Cobb angle{scope}": measurements.cobb,
        "thoracic kyphosis": measurements.kyphosis,
        "lumbar lordosis": measurements.lordosis,
    }
    parts = [
        f"{name} {shown_curve(curve, measurements, reviewed)}"
        for name, curve in curves.items()
        if curve
    ]
    return f"Measured lying down: {'; '.join(parts)}." if parts else ""


def _spans(rows: list[Measurement], spine: tuple[str, ...], reviewed: bool) -> str:
    """The rows by name, with each run of consecutive levels as "T1 to T5"."""
    names = {row.level: shown_level(row, reviewed) for row in rows}
    runs = [[names[level] for level in run] for run in runs_of(names, spine)]
    return ", ".join(f"{run[0]} to {run[-1]}" if len(run) > 2 else ", ".join(run) for run in runs)
