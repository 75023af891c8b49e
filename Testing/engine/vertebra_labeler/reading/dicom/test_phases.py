"""Passes are told apart from headers alone, so these slices have no files."""

from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from vertebra_labeler.errors import ScanError
from vertebra_labeler.reading.dicom.phases import phases_of
from vertebra_labeler.reading.dicom.slices import Slice

SPACING = 2.5


def made_pass(planes, numbers, acquisition="", folder="ct"):
    slices = []
    for plane, number in zip(planes, numbers, strict=True):
        affine = np.eye(4)[:, [2, 1, 0, 3]]
        affine[2, 3] = plane * SPACING
        texts = ["study", "1.2", "2", "", "", "", "", acquisition]
        slices.append(
            Slice(Path(folder, "IM"), "CT", False, *texts, 0, (int(number), 0), affine=affine)
        )
    return slices


def planes_of(stack):
    return [[each.affine[2, 3] / SPACING for each in phase] for phase in phases_of(stack)]


@st.composite
def numberings(draw, count):
    """Instance numbers of an export: in blocks, alphabetical, alternate, random or equal."""
    cuts = sorted(draw(st.sets(st.integers(1, count - 1), max_size=5)))
    blocks = draw(st.permutations(np.split(np.arange(count), cuts)))
    in_blocks = np.concatenate([block[:: draw(st.sampled_from([1, -1]))] for block in blocks])
    orders = [
        in_blocks,
        sorted(range(count), key=str),
        [*range(0, count, 2), *range(1, count, 2)],
        draw(st.permutations(range(count))),
    ]
    return draw(st.sampled_from([*map(np.argsort, orders), np.ones(count)]))


@settings(max_examples=150)
@given(st.data(), st.sets(st.integers(1, 58), max_size=3))
def test_no_numbering_splits_a_series_whose_positions_do_not_repeat(data, missing):
    planes = [plane for plane in range(60) if plane not in missing]
    assert planes_of(made_pass(planes, data.draw(numberings(len(planes))))) == [planes]


@given(st.permutations(range(6)))
def test_steps_of_the_table_are_joined_in_any_order(order):
    stack = []
    for turn, step in enumerate(order):
        numbers = range(10 * turn, 10 * turn + 10)
        stack += made_pass(range(10 * step, 10 * step + 10), numbers, str(step))
    assert planes_of(stack) == [list(range(60))]


@settings(max_examples=150)
@given(st.integers(0, 15), st.lists(st.booleans(), min_size=4, max_size=4))
def test_passes_that_continue_each_other_are_joined(overlap, choices):
    lower_descends, upper_descends, upper_first, tagged = choices
    lower = sorted(range(50 + overlap), reverse=lower_descends)
    upper = sorted(range(50, 110), reverse=upper_descends)
    first, second = (upper, lower) if upper_first else (lower, upper)
    stack = made_pass(first, range(len(first)), "1")
    stack += made_pass(second, range(200, 200 + len(second)), "2" if tagged else "1")
    assert planes_of(stack) == [list(range(110))]


def test_a_pass_that_is_off_the_first_ones_grid_adds_only_its_new_slices():
    later = np.arange(35, 80) + 0.25
    stack = made_pass(range(40), range(40)) + made_pass(later, range(40, 85))
    assert planes_of(stack) == [[*range(40), *later[4:]]]


@given(st.sampled_from([0, 0.2, 0.7]), st.integers(0, 15), st.booleans(), st.booleans())
def test_phases_over_the_same_ground_stay_whole_and_apart(offset, start, descends, tagged):
    later = (np.arange(start, 40) + offset).tolist()
    stack = made_pass(range(40), range(40), "1")
    stack += made_pass(
        sorted(later, reverse=descends), range(40, 80 - start), "2" if tagged else "1"
    )
    first, second = phases_of(stack)
    assert (len(first), len(second)) == (40, len(later))
    assert max(each.order for each in first) < min(each.order for each in second)


def test_folders_tell_phases_apart_when_their_numbers_do_not():
    stack = made_pass(range(30), range(30), folder="a") + made_pass(range(20), range(20), "", "b")
    assert planes_of(stack) == [list(range(30)), list(range(20))]


def test_phases_that_nothing_tells_apart_are_refused():
    with pytest.raises(ScanError, match="nothing tells them apart"):
        phases_of(made_pass(range(30), range(30)) + made_pass(range(20), range(20)))
