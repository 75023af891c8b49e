import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from samples import SAMPLE_LEVELS
from vertebra_labeler.errors import UserError
from vertebra_labeler.shared.base.centre_checks import check_centres
from vertebra_labeler.shared.base.levels import level_names

LEVELS = st.sampled_from(SAMPLE_LEVELS)


@pytest.fixture(scope="module")
def found(sample_labelling):
    return sample_labelling.centres


@given(st.sets(LEVELS, min_size=1), st.integers(-2, 2))
def test_true_centres_pass_with_levels_missing_and_names_shifted(sample, found, kept, shift):
    names = level_names()
    check_centres(sample, {names[names.index(k) + shift]: found[k] for k in kept}, found)


def test_centres_may_go_on_beyond_a_cropped_scan(block, found):
    check_centres(block, found, {level: found[level] for level in ("T7", "T8", "T9", "T10")})


def test_centres_may_go_on_beyond_what_the_labeller_found(sample, found):
    check_centres(sample, found, {level: found[level] for level in ("T1", "T2", "T3")})


def test_a_vertebra_that_was_passed_over_is_no_fault(sample, found):
    check_centres(sample, {"T7": found["T7"], "T8": found["T8"], "T9": found["T10"]}, found)


@given(st.sets(LEVELS, min_size=2, max_size=2))
def test_any_two_exchanged_centres_are_refused(sample, found, pair):
    one, other = pair
    with pytest.raises(UserError, match=r"out of order|mm apart"):
        check_centres(sample, found | {one: found[other], other: found[one]})


@given(LEVELS, st.floats(0, 2 * np.pi), st.floats(45, 2000))
def test_any_centre_far_from_the_spine_is_named(sample, found, level, angle, distance):
    astray = found[level] + distance * np.array([np.cos(angle), np.sin(angle), 0])
    with pytest.raises(UserError, match=level):
        check_centres(sample, found | {level: astray}, found)


def test_names_that_run_from_the_feet_up_are_out_of_order(sample, found):
    backwards = dict(zip(found, reversed(found.values()), strict=True))
    with pytest.raises(UserError, match="out of order"):
        check_centres(sample, backwards, found)


def test_centres_in_a_lung_are_refused_from_the_voxels_alone(sample, found):
    with pytest.raises(UserError, match="another scan's"):
        check_centres(sample, {level: np.add(at, (-70, -20, 0)) for level, at in found.items()})


def test_centres_that_only_come_near_the_spine_are_another_scans(labeller, sample, found):
    with pytest.raises(UserError, match="another scan's"):
        labeller.check(sample, {level: np.add(at, (9, 9, 0)) for level, at in found.items()})


def test_centres_that_all_lie_outside_are_refused(sample, found):
    with pytest.raises(UserError, match="outside the scan"):
        check_centres(sample, {level: np.add(at, (0, 0, 900)) for level, at in found.items()})


@pytest.mark.parametrize(
    ("centres", "cause"),
    [
        ({"X1": (0, 0, 0)}, "not a level"),
        ({"T1": (0, np.nan, 0)}, "three numbers"),
        ({"T1": (0, 70, -90), "T2": (0, 70, -90)}, "0 mm apart"),
    ],
)
def test_a_malformed_list_is_named(sample, centres, cause):
    with pytest.raises(UserError, match=cause):
        check_centres(sample, centres)
