from contextlib import suppress
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from made_evidence import made_evidence, place, run_of
from vertebra_labeler.corrections import Draft, Mark
from vertebra_labeler.errors import ConstraintError
from vertebra_labeler.shared.base.levels import ALL_LEVELS, counts_of


def draft_of(*run, **options):
    return Draft.start(made_evidence(*run, **options))


def levels(draft):
    return [mark.level for mark in draft.marks]


def positions(draft):
    return [mark.position for mark in draft.marks]


def test_a_rename_against_the_anchors_shifts_every_name_and_moves_nothing():
    before = draft_of("C6", "L2")
    after = before.renamed("T12", " t11")
    assert levels(after) == run_of("C5", "L1")
    assert positions(after) == positions(before)
    assert after.labelling.anchor_disagrees
    assert [vertebra.level for vertebra in after.labelling.vertebrae if vertebra.sure] == ["T11"]
    assert after.labelling.alternative.meaning == "11 thoracic: T12 is L1"


def test_two_pinned_names_can_make_a_variant():
    draft = draft_of("C6", "L2").renamed("T1", "T1").renamed("T12", "L1")
    assert levels(draft) == run_of("C6", "L3", thoracic=11)


def test_a_rename_that_contradicts_a_pin_names_it():
    with pytest.raises(ConstraintError, match="T5, T9"):
        draft_of("T3", "T10").renamed("T5", "T5").renamed("T6", "T9")


def test_unpinning_lets_a_later_rename_through():
    draft = draft_of("T3", "T8").renamed("T5", "T5").unpinned("T5").renamed("T6", "T9")
    assert levels(draft) == run_of("T6", "T11")


def test_points_that_run_past_the_sacrum_drop_out_unless_pinned():
    draft = draft_of("L2", "S2")
    assert levels(draft.renamed("L2", "L3")) == levels(draft.shifted(1)) == run_of("L3", "S2")
    assert positions(draft.shifted(1).shifted(-1)) == positions(draft)
    assert positions(draft.renamed("L2", "L5").renamed("L5", "L2")) == positions(draft)
    with pytest.raises(ConstraintError, match="S2 would have no name"):
        draft.moved("S2", place(5)).shifted(1)


def test_a_rename_to_l6_keeps_the_names_above_it():
    assert levels(draft_of("T12", "S2").renamed("S1", "L6")) == run_of("T12", "S1", lumbar=6)


@pytest.mark.parametrize(("thoracic", "lumbar"), [(11, 5), (13, 5), (12, 6)])
def test_a_declared_count_is_used(thoracic, lumbar):
    draft = draft_of("C3", "S1").declared(thoracic, lumbar)
    assert counts_of(levels(draft)) == (thoracic, lumbar)
    assert levels(draft.declared(None, None)) == run_of("C3", "S1")


def test_declaring_a_decoded_variant_makes_it_sure():
    draft = draft_of("T10", "S2", lumbar=6).declared(None, 6)
    assert all(vertebra.sure for vertebra in draft.labelling.vertebrae)


def test_deleting_renumbers_and_adding_back_restores():
    before = draft_of("C1", "T5")
    deleted = before.without("T3")
    assert levels(deleted) == run_of("C1", "T4")
    restored = deleted.added(place(9))
    assert levels(restored) == levels(before)
    assert restored.marks[9].placed
    assert not restored.deleted


def test_dragging_past_a_neighbour_swaps_their_names():
    draft = draft_of("T10", "L2").moved("T11", (3.0, 0.0, -70.0))
    assert levels(draft) == run_of("T10", "L2")
    assert draft.marks[2].position == (3.0, 0.0, -70.0)


def test_labelling_again_keeps_corrections_and_replaces_an_untouched_result():
    draft, other = draft_of("T10", "L2"), made_evidence("T9", "L1")
    assert levels(draft.relabelled(other)) == run_of("T9", "L1")
    for corrected in (draft.shifted(1), draft.without("L2"), draft.moved("L1", place(3))):
        assert corrected.relabelled(other) == corrected


def test_a_point_dragged_off_the_spine_is_not_sure():
    draft = draft_of("T10", "L2").moved("T11", (60.0, 0.0, -37.0))
    assert [vertebra.level for vertebra in draft.labelling.vertebrae if not vertebra.sure] == [
        "T11"
    ]


def test_new_doubt_clears_the_review():
    draft = replace(draft_of("T10", "L2"), reviewed=True)
    assert draft.relabelled(made_evidence("T10", "L2")).reviewed
    assert not draft.relabelled(made_evidence("T9", "L1")).reviewed


def test_an_edit_clears_the_review():
    draft = replace(draft_of("T10", "L2"), reviewed=True)
    edits = draft.without("L2"), draft.shifted(1), draft.added(place(5)), draft.renamed("L1", "L2")
    assert not any(edit.reviewed for edit in edits)


@given(st.lists(st.tuples(st.integers(0, 5), st.integers(0, 99), st.floats(-1, 15)), max_size=8))
def test_any_edits_leave_consecutive_names_and_a_draft_that_can_be_stored(edits):
    draft = draft_of("T6", "S2")
    for kind, number, height in edits:
        level = levels(draft)[number % len(draft.marks)]
        with suppress(ConstraintError):
            draft = [
                lambda d=draft, v=level, h=height: d.moved(v, place(h)),
                lambda d=draft, h=height: d.added(place(h)),
                lambda d=draft, v=level: d.without(v) if len(d.marks) > 1 else d,
                lambda d=draft, v=level, n=number: d.renamed(v, ALL_LEVELS[n % 28]),
                lambda d=draft, n=number: d.shifted(n % 2 * 2 - 1),
                lambda d=draft, n=number: d.declared(11 + n % 3, 5 + n % 2),
            ][kind]()
        names = levels(draft)
        assert names == run_of(names[0], names[-1], *counts_of(names))
        assert list(draft.labelling.centres) == names
    assert Draft.from_json(draft.to_json(), draft.evidence) == draft


def test_a_draft_stored_in_format_1_opens():
    stored = """{"format": 1, "deleted": [[0, 0, -62.5]], "nameless": [], "thoracic": null,
        "lumbar": 6, "reviewed": true, "marks": [
        {"level": "T12", "position": [0, 0, -12.5], "placed": false, "named": true},
        {"level": "L1", "position": [1, 0, -37.5], "placed": true, "named": false}]}"""
    evidence = made_evidence("T12", "L2")
    marks = Mark("T12", place(0), named=True), Mark("L1", (1, 0, -37.5), placed=True)
    expected = Draft(evidence, marks, deleted=(place(2),), lumbar=6, reviewed=True)
    assert Draft.from_json(stored, evidence) == expected
