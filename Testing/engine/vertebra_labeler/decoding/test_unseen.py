"""Stretches of the line in which the scan shows no vertebral body, or only part of one."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from made_evidence import made_evidence, place, run_of
from vertebra_labeler.corrections import Draft
from vertebra_labeler.decoding import decode


def test_points_without_a_body_are_dropped_and_claim_no_anchor():
    labelling = decode(made_evidence("C1", "T3", blank=run_of("C6", "T3")))
    assert list(labelling.centres) == run_of("C1", "C5")
    assert labelling.anchors == ("dens",)


def test_evidence_without_any_body_is_no_spine():
    assert decode(made_evidence("C5", "T1", blank=run_of("C5", "T1"))).vertebrae == ()


def test_no_rib_is_claimed_where_the_scan_could_not_show_one():
    evidence = made_evidence("C7", "L2")
    labelling = decode(replace(evidence, flank=0 * evidence.flank))
    assert labelling.is_estimate
    assert not any(vertebra.sure for vertebra in labelling.vertebrae)


def test_a_count_is_carried_across_a_band_but_is_not_sure_beyond_it():
    labelling = decode(made_evidence("C7", "T8", blank=["T4", "T5"]))
    assert labelling.unseen == ("T4", "T5")
    assert "No vertebral body is seen at T4 and T5." in labelling.summary()
    assert [v.level for v in labelling.vertebrae if v.sure] == run_of("C7", "T3")
    assert [v.level for v in labelling.vertebrae if not v.sure] == run_of("T6", "T8")


@pytest.mark.parametrize("blank", ["T12", "L5"])
def test_an_unseen_last_vertebra_is_not_taken_for_a_variant(blank):
    draft = Draft.start(made_evidence("C7", "S2", blank=[blank]))
    assert (draft.labelling.unseen, draft.labelling.finding) == ((blank,), "")
    assert list(draft.spine) == run_of("C1", "S2")
    assert draft.shifted(-1).shifted(1).labelling.unseen == (blank,)


@given(st.integers(1, 6), st.integers(1, 2), st.integers(-2, 2))
def test_edits_keep_the_vertebrae_that_a_band_hides(start, length, shift):
    levels, spine = run_of("T2", "T10"), run_of("C1", "S2")
    blank = levels[start : start + length]
    draft = Draft.start(made_evidence("T2", "T10", blank=blank))
    expected = [spine[spine.index(level) + shift] for level in levels if level not in blank]
    assert [mark.level for mark in draft.renamed("T2", expected[0]).marks] == expected


def test_the_user_can_put_a_point_where_no_body_is_seen():
    draft = Draft.start(made_evidence("C7", "T8", blank=["T4", "T5"])).added(place(4))
    assert tuple(draft.labelling.centres["T4"]) == place(4)
    assert draft.labelling.unseen == ("T5",)


def test_two_pinned_names_correct_the_count_across_a_band():
    draft = Draft.start(made_evidence("C7", "T8", blank=["T4", "T5"]))
    assert draft.renamed("T3", "T3").renamed("T6", "T7").labelling.unseen == ("T4", "T5", "T6")


def test_only_a_body_that_an_edge_cuts_is_partial():
    evidence = made_evidence("T9", "L2")
    height = evidence.points[:, 2]
    cut = replace(
        evidence,
        depth=evidence.depth - 8,
        section=np.where(np.abs(height - place(2)[2]) < 5, 0.6, 1),
    )
    assert not any(vertebra.partial for vertebra in decode(evidence).vertebrae)
    assert "Cut by the scan's edge: T9, T11, L2." in decode(cut).summary()
