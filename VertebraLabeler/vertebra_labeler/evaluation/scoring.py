"""Identification rate, distances and false points."""

import itertools
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from vertebra_labeler.labelling import Labelling
from vertebra_labeler.shared.base.levels import REGIONS, region_of
from vertebra_labeler.shared.base.volume import Array, Centres, Volume

IDENTIFIED_MM = 20.0
FALSE_POINT_MM = 10.0
SCAN_END_MM = 5.0
_DISTANCE_LIMITS_MM = (5, 10, 15, 20, 25, 30)
_CONFIDENCE_BANDS = (-1, 60, 79, 90, 99, 100)  # In percent. Each band includes its upper end.


@dataclass(frozen=True)
class TrueVertebra:
    """How one true centre was found."""

    level: str
    distance: float | None  # To the prediction of the same name, if there is one.
    is_nearest: bool  # No other true centre is nearer to that prediction.
    at_scan_end: bool

    def identified_within(self, limit: float) -> bool:
        return self.is_nearest and self.distance is not None and self.distance <= limit

    @property
    def identified(self) -> bool:
        return self.identified_within(IDENTIFIED_MM)


@dataclass(frozen=True)
class PredictedPoint:
    """How one predicted centre compares with the truth."""

    level: str
    confidence: float
    sure: bool
    is_false: bool  # No true centre of any name is near it.
    is_right: bool  # It identifies the vertebra of its name.


@dataclass(frozen=True)
class ScanScore:
    truths: list[TrueVertebra]
    points: list[PredictedPoint]  # Without those at the scan's ends.
    levels_sure: bool
    one_rename_fixes: bool = False

    @property
    def wholly_right(self) -> bool:
        found = all(truth.identified or truth.at_scan_end for truth in self.truths)
        return found and all(point.is_right and not point.is_false for point in self.points)


def score_scan(
    labelling: Labelling,
    truth: Centres,
    scan: Volume | None,
    levels_sure: bool = True,
    borderline: Collection[str] = (),
) -> ScanScore:
    """Compares one scan's labels with its true centres.

    `scan` gives the ends, so it should be without its empty slices. With None, there are no ends.
    The `borderline` levels lie at another edge of the data, and count as those at the ends do.
    """

    def at_end(position: Array) -> bool:
        return bool(scan and scan.depth_of(position)[0] < SCAN_END_MM)

    distances = {}
    nearest_to_own = set()
    points = []
    for vertebra in labelling.vertebrae:
        position = np.array(vertebra.position)
        gaps = {level: float(np.linalg.norm(position - centre)) for level, centre in truth.items()}
        nearest = min(gaps.values(), default=np.inf)
        distances[vertebra.level] = gaps.get(vertebra.level)
        if gaps.get(vertebra.level) == nearest:
            nearest_to_own.add(vertebra.level)
        is_right = vertebra.level in nearest_to_own and nearest <= IDENTIFIED_MM
        is_borderline = any(gaps[level] <= FALSE_POINT_MM for level in borderline)
        if not (at_end(position) or is_borderline):
            points.append(
                PredictedPoint(
                    vertebra.level,
                    vertebra.confidence,
                    vertebra.sure,
                    nearest > FALSE_POINT_MM,
                    is_right,
                )
            )
    truths = [
        TrueVertebra(
            level,
            distances.get(level),
            level in nearest_to_own,
            at_end(centre) or level in borderline,
        )
        for level, centre in truth.items()
    ]
    return ScanScore(truths, points, levels_sure)


Figures = dict[str, float | None]


def summarise(scores: Sequence[ScanScore]) -> dict[str, Figures]:
    """Pooled figures for "all", and the naming figures for each region. None stands for no data."""
    named = [score for score in scores if score.levels_sure and score.truths]
    every = [truth for score in named for truth in score.truths]
    truths = [truth for truth in every if not truth.at_scan_end]
    points = [point for score in named for point in score.points]
    overall = {
        **_naming(truths),
        "identified_with_scan_ends_percent": _percent(truth.identified for truth in every),
        "false_points_percent": _percent(p.is_false for score in scores for p in score.points),
        "scans": len(named),
        "scans_wholly_right": sum(score.wholly_right for score in named),
        "scans_fixed_by_one_rename": sum(score.one_rename_fixes for score in named),
        "shown_sure_percent": _percent(point.sure for point in points),
        "sure_but_wrong_percent": _percent(not point.is_right for point in points if point.sure),
    }
    return {"all": overall, **{region: _naming(_within(region, truths)) for region in REGIONS}}


def identified_over_distance(scores: Sequence[ScanScore]) -> dict[str, Figures]:
    """For "all" and each region, the identification rate at each limit in millimetres."""
    truths = [t for score in scores if score.levels_sure for t in score.truths if not t.at_scan_end]
    groups = {"all": truths} | {region: _within(region, truths) for region in REGIONS}
    return {
        name: {
            str(limit): _percent(truth.identified_within(limit) for truth in group)
            for limit in _DISTANCE_LIMITS_MM
        }
        for name, group in groups.items()
    }


def precision_and_recall(scores: Sequence[ScanScore]) -> Figures:
    """Precision and recall in percent, as means over the scans that have one, and their F1."""
    named = [score for score in scores if score.levels_sure]
    precision = mean_of_known(_percent(p.is_right for p in score.points) for score in named)
    recall = mean_of_known(
        _percent(t.identified for t in score.truths if not t.at_scan_end) for score in named
    )
    f1 = 2 * precision * recall / (precision + recall) if precision and recall else 0.0
    return {"precision": precision, "recall": recall, "f1": f1}


def calibration(scores: Sequence[ScanScore]) -> dict[str, Figures]:
    """For each band of confidence, how often a name was right."""
    points = [point for score in scores if score.levels_sure for point in score.points]
    bands = {}
    for low, high in itertools.pairwise(_CONFIDENCE_BANDS):
        band = [point for point in points if low < 100 * point.confidence <= high]
        bands[f"{max(low, 0)} to {high}%"] = {
            "points": len(band),
            "confidence_percent": mean_of_known(100 * point.confidence for point in band),
            "right_percent": _percent(point.is_right for point in band),
        }
    return bands


def _within(region: str, truths: Sequence[TrueVertebra]) -> list[TrueVertebra]:
    return [truth for truth in truths if region_of(truth.level) == region]


def _naming(truths: Sequence[TrueVertebra]) -> Figures:
    distances = [truth.distance for truth in truths if truth.distance is not None]
    return {
        "vertebrae": len(truths),
        "identified_percent": _percent(truth.identified for truth in truths),
        "distance_identified_mm": mean_of_known(t.distance for t in truths if t.identified),
        "distance_all_mm": mean_of_known(distances),
        "distance_spread_mm": float(np.std(distances)) if distances else None,
    }


def mean_of_known(values: Iterable[float | None]) -> float | None:
    """The mean of the values that are not None, or None if there are none."""
    known = [value for value in values if value is not None]
    return float(np.mean(known)) if known else None


def _percent(flags: Iterable[bool]) -> float | None:
    """How many in a hundred are true, or None if there are none."""
    return mean_of_known(100 * flag for flag in flags)
