"""What bodies mean under their names."""

import re
from dataclasses import replace

import numpy as np
import pytest

from made_spine import LEVELS, labelling_of
from vertebra_labeler.measuring import reasons
from vertebra_labeler.measuring.bodies import Body
from vertebra_labeler.measuring.examining import unmeasured
from vertebra_labeler.measuring.height_loss import height_losses, usual_heights
from vertebra_labeler.measuring.measurements import assess
from vertebra_labeler.measuring.sentences import findings_of, report_text
from vertebra_labeler.measuring.sites import sites_of
from vertebra_labeler.shared.base.volume import Volume
from vertebra_labeler.shared.simulation.deformation import rotation

SCAN = Volume.axial(np.empty((300, 9, 9), bool), 2, (-8, -8, -500))
CENTRES = [(0, 0, -28 * number) for number in range(len(LEVELS))]
LABELLING = labelling_of(CENTRES)


def bodies_with(shares=None, turns=None, pose=(0, 0, 0)):
    """Usual bodies, but for the `shares` of their heights that some keep, and some `turns`."""
    bodies = {}
    for level, site in zip(LEVELS, sites_of(LABELLING), strict=True):
        heights = usual_heights(level) * (shares or {}).get(level, 1)
        lines = tuple(((0, 0, height), (0, 0, 0)) for height in heights)
        frame = (rotation(*pose) @ rotation(*(turns or {}).get(level, (0, 0, 0)))).T
        normal = tuple(frame[2])
        bodies[site] = Body(site, tuple(map(tuple, frame)), lines, normal, normal, None, 120.0)
    return bodies


def test_normal_wedging_is_no_loss():
    losses = [row.height_loss_percent for row in assess(LABELLING, bodies_with(), SCAN).vertebrae]
    assert losses == [0] * 14 + [None]


@pytest.mark.parametrize(
    ("shares", "loss", "band"),
    [
        ((0.81, 0.9, 1), 19, 0),
        ((0.8, 0.9, 1), 20, 1),
        ((1, 0.75, 1), 25, 2),
        ((0.6, 0.6, 0.6), 40, 3),
        ((0.4, 0.6, 0.8), 60, 3),
    ],
)
def test_a_wedge_a_hollow_and_a_crush_each_count(shares, loss, band):
    result = assess(LABELLING, bodies_with({"L1": shares}), SCAN)
    assert (result["L1"].height_loss_percent, result["L1"].genant_grade) == (loss, band)
    assert [row.level for row in result.vertebrae if row.worth_a_look] == ["L1"] * (band > 0)


def test_a_small_patient_has_lost_nothing():
    assert max(height_losses({n: 0.7 * usual_heights(n) for n in LEVELS[:-1]}).values()) < 1e-6


def test_a_collapsed_body_has_heights_but_no_density():
    row = assess(LABELLING, bodies_with({"L1": 0.6}), SCAN)["L1"]
    assert row.height_middle_mm and row.trabecular_hu is None
    assert row.note == f"no density: {reasons.COLLAPSED}"


def test_a_rename_carries_the_heights_along():
    bodies = bodies_with({"L1": 0.6})
    renamed = assess(labelling_of(CENTRES, ("T3", *LEVELS[:-1])), bodies, SCAN)
    assert [row.level for row in renamed.vertebrae if row.worth_a_look] == ["T12"]
    assert renamed["T12"].height_middle_mm == assess(LABELLING, bodies, SCAN)["L1"].height_middle_mm


@pytest.mark.parametrize("level", ["C1", "C2", "S1", "S2"])
def test_the_ends_of_the_spine_have_no_heights_or_density(level):
    labelling = labelling_of(CENTRES, (level, *LEVELS[1:-1], "L6"))
    row = assess(labelling, bodies_with(), SCAN)[level]
    assert (row.height_middle_mm, row.trabecular_hu, row.lower_tilt) == (None, None, None)
    assert row.note == reasons.NO_MEANING


def test_a_partial_or_unmeasured_vertebra_is_empty_and_the_sentences_say_so():
    bodies = bodies_with()
    del bodies[sites_of(LABELLING)[3]]
    cut = replace(LABELLING.vertebrae[0], partial=True)
    result = assess(replace(LABELLING, vertebrae=(cut, *LABELLING.vertebrae[1:])), bodies, SCAN)
    assert (result["T4"].height_middle_mm, result["T7"].trabecular_hu) == (None, None)
    text = report_text(result)
    assert "No height loss of 20% or more was measured in T5, T6, T8 to L5." in text
    assert f"No heights at T4 ({reasons.CUT}); T7 ({reasons.PENDING})." in text


@pytest.mark.parametrize("pose", [(0, 0, 0), (15, 0, 0), (0, 15, 0), (10, -10, 40)])
def test_the_curves_do_not_depend_on_how_the_patient_lies(pose):
    turns = {"T4": (25, 0, 0), "T12": (-10, 0, 0), "L1": (-12, 0, 0), "S1": (33, 0, 0)}
    turns |= dict.fromkeys(("T5", "T6"), (0, 9, 0)) | dict.fromkeys(("T10", "T11"), (0, -9, 0))
    result = assess(LABELLING, bodies_with(turns=turns, pose=pose), SCAN)
    assert str(result.kyphosis) == "35° from T4 to T12"
    assert str(result.lordosis) == "45° from L1 to S1"
    # The upper ends lean to the patient's left, and so the apex lies to the right.
    assert str(result.cobb) == "18° from T6 to T10, convex to the right"


def test_a_tilt_is_positive_with_the_left_side_up_and_the_front_down():
    result = assess(LABELLING, bodies_with(turns={"T5": (0, -8, 0), "T6": (20, 0, 0)}), SCAN)
    assert (result["T5"].upper_tilt, result["T6"].lower_tilt) == ((8, 0), (0, 20))


def test_a_doubtful_level_has_a_question_mark_until_it_is_reviewed():
    doubtful = replace(LABELLING, vertebrae=[replace(v, sure=False) for v in LABELLING.vertebrae])
    result = assess(doubtful, bodies_with({"L1": 0.6}), SCAN)
    assert "L1? 40% (Genant band 3)" in report_text(result)
    reviewed = report_text(result, reviewed=True)
    assert "L1 40%" in reviewed and "?" not in reviewed and "Doubtful" not in reviewed


def test_no_sentence_names_a_doubtful_level_without_its_question_mark():
    doubtful = replace(LABELLING, vertebrae=[replace(v, sure=False) for v in LABELLING.vertebrae])
    bodies = bodies_with()
    del bodies[sites_of(LABELLING)[3]]
    text = " ".join(findings_of(assess(doubtful, bodies, SCAN), reviewed=False))
    assert "T4? to T6?" in text and "from L1? to S1?" in text
    assert not re.search(r"\b[TLS]\d+\b(?!\?)", text)


def without(*levels):
    """The measurements of the usual spine, in which these levels have no point."""
    kept = [index for index, level in enumerate(LEVELS) if level not in levels]
    labelling = replace(LABELLING, vertebrae=[LABELLING.vertebrae[index] for index in kept])
    bodies = np.array(list(bodies_with().values()))[kept]
    return assess(labelling, dict(zip(sites_of(labelling), bodies, strict=True)), SCAN)


def test_a_level_without_a_point_is_not_called_normal():
    assert "was measured in T4 to T6, T9 to L5." in report_text(without("T7", "T8"))


def test_a_level_without_a_point_is_not_taken_for_a_variant():
    result = without("T12", "L5")
    assert result.kyphosis is None and result["L4"].height_loss_percent == 0


@pytest.mark.parametrize("pose", [(0, 0, 180), (0, 180, 0), (180, 0, 0)])
def test_a_wrong_header_changes_no_tilts_sign(pose):
    result = assess(
        LABELLING, bodies_with(turns={"T5": (0, -8, 0), "T6": (20, 0, 0)}, pose=pose), SCAN
    )
    assert (result["T5"].upper_tilt, result["T6"].lower_tilt) == ((8, 0), (0, 20))


def test_the_largest_curve_is_qualified_if_some_levels_cannot_be_measured():
    bodies = bodies_with()
    assert "measurable" not in report_text(assess(LABELLING, bodies, SCAN))
    site = sites_of(LABELLING)[5]
    bodies[site] = unmeasured(site, reasons.INSTRUMENTED)
    assert "(of the measurable levels only)" in report_text(assess(LABELLING, bodies, SCAN))
