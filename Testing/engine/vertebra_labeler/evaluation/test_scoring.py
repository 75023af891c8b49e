import numpy as np
import pytest

from vertebra_labeler.evaluation.scoring import calibration, score_scan, summarise
from vertebra_labeler.labelling import Labelling, Vertebra
from vertebra_labeler.shared.base.volume import Volume

SCAN = Volume.axial(np.zeros((200, 4, 4)), 1, (0, 0, 0.5))  # From z = 0 to 200.
TRUTH = {"T10": 198, "T11": 160, "T12": 130, "L1": 100, "L2": 70, "L3": 20}


def score(predicted, **options):
    vertebrae = tuple(
        Vertebra(level, (x, 0, z), 1, sure) for level, (x, z, sure) in predicted.items()
    )
    truth = {level: np.array([0, 0, z]) for level, z in TRUTH.items()}
    return score_scan(Labelling(vertebrae), truth, SCAN, **options)


def test_figures_match_those_worked_out_by_hand():
    predicted = {
        "T11": (3, 156, True),  # 5 mm off.
        "T12": (15, 130, True),  # Identified at 15 mm, yet a false point.
        "L1": (0, 78, True),  # Nearer to L2.
        "L2": (21, 70, False),  # Too far, and false.
        "L3": (0, 2, False),  # Identified at 18 mm, and too near the end to be false.
    }
    figures = summarise([score(predicted)])
    assert figures["all"] == pytest.approx(
        {
            "vertebrae": 5,
            "identified_percent": 60,
            "identified_with_scan_ends_percent": 50,
            "distance_identified_mm": (5 + 15 + 18) / 3,
            "distance_all_mm": (5 + 15 + 22 + 21 + 18) / 5,
            "distance_spread_mm": (186.8 / 5) ** 0.5,
            "false_points_percent": 50,
            "scans": 1,
            "scans_wholly_right": 0,
            "scans_fixed_by_one_rename": 0,
            "shown_sure_percent": 75,
            "sure_but_wrong_percent": 100 / 3,
        }
    )
    band = calibration([score(predicted)])["99 to 100%"]
    assert band == {"points": 4, "confidence_percent": 100, "right_percent": 50}
    assert [figures[region]["vertebrae"] for region in figures] == [5, 0, 2, 3]
    assert figures["thoracic"]["identified_percent"] == 100


def test_a_vertebra_at_the_scans_end_may_be_missed_and_no_other():
    predicted = {level: (0, z, True) for level, z in TRUTH.items() if level != "T10"}
    assert score(predicted).wholly_right
    del predicted["L3"]
    assert not score(predicted).wholly_right


def test_a_borderline_vertebra_counts_neither_way():
    predicted = {level: (0, z, True) for level, z in TRUTH.items() if level not in ("L2", "L3")}
    assert not score(predicted, borderline=["L3"]).wholly_right
    assert score(predicted | {"L4": (0, 25, True)}, borderline=["L2", "L3"]).wholly_right
    assert not score(predicted | {"L4": (0, 35, True)}, borderline=["L2", "L3"]).wholly_right


def test_a_scan_with_unsure_levels_counts_for_false_points_only():
    figures = summarise([score({"T1": (50, 100, True)}, levels_sure=False)])["all"]
    assert (figures["vertebrae"], figures["false_points_percent"]) == (0, 100)
