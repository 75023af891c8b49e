from hypothesis import given
from hypothesis import strategies as st

from bone_masking.bone_mask import Segment
from bone_masking.bone_names import rib_number
from bone_masking.renumbering import Count, place_in
from vertebra_labeler.shared.base.levels import level_names

SPINE = level_names()


def count(centres_in, doubtful=(), spine=SPINE):
    levels = [level for levels in centres_in.values() for level in levels]
    return Count(spine, {level: level not in doubtful for level in levels}, centres_in)


def names(counted, rows):
    return [counted.vertebra(row).name for row in rows]


@given(st.sampled_from([11, 12, 13]), st.integers(-3, 3), st.integers(3, 15))
def test_each_rib_has_the_number_and_the_doubt_of_its_vertebra(thoracic, shift, first):
    spine = level_names(thoracic)
    counted = count({row: [spine[row + shift]] for row in range(first, first + 4)}, spine=spine)
    for row in range(3, 21):
        vertebra, rib = counted.vertebra(row), counted.rib(row, "Left")
        assert vertebra == Segment.vertebra(spine[row + shift], sure=first <= row < first + 4)
        if rib.number:
            assert place_in(spine, rib) == row + shift and rib.sure == vertebra.sure
        else:
            assert not spine.index("T1") <= row + shift <= min(spine.index("L1"), 19)


def test_the_atlas_is_sure_though_its_centre_lies_in_the_axis():
    assert names(count({1: ["C1", "C2"], 2: ["C3"]}), range(3)) == ["C1", "C2", "C3"]


def test_what_is_pushed_above_the_atlas_has_no_number():
    assert names(count({1: ["C1"]}), range(3)) == ["Unnumbered vertebra", "C1", "C2?"]


def test_a_segment_that_holds_two_vertebrae_is_doubtful():
    assert names(count({8: ["T2"], 9: ["T3", "T4"]}), (8, 9)) == ["T2", "T4?"]


def test_the_sacrum_takes_in_what_is_pushed_into_it_and_is_never_s1_alone():
    assert names(count({23: ["S1"], 24: ["S2"]}), (23, 24, 25)) == ["S1", "Sacrum", "Sacrum"]
    assert count({24: ["L5"], 25: ["S1"]}).vertebra(25, is_sacrum=True).name == "Sacrum"


def test_a_vertebra_that_is_added_or_deleted_among_the_ribs_puts_them_in_doubt():
    assert count({9: ["T3"], 10: ["T5"]}).rib(10, "Left").name == "Left rib 5?"
    assert count({9: ["T3"], 11: ["T4"]}).rib(9, "Left").name == "Left rib 3?"
    assert count({9: ["T3"], 19: ["L1"], 20: ["L3"]}).rib(9, "Left").name == "Left rib 3"


def test_a_scan_that_ends_at_t11_does_not_show_that_there_is_no_t12():
    assert [rib_number(level, ["T10", "T11"]) for level in ("T12", "L1")] == [12, 13]
