import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from bone_masking.supervoxels.pieces import absorb_small_pieces

LEAST, TAKERS = np.full(256, 10), np.arange(256) > 0


def test_a_crumb_joins_the_label_that_it_lies_most_against():
    labels = np.zeros((10, 10, 10), np.uint8)
    labels[:5], labels[5:8] = 1, 2
    expected = labels.copy()
    labels[3:5, 4, 4] = 3
    labels[9, 0, 0] = expected[9, 0, 0] = 3  # It touches nothing.
    absorb_small_pieces(labels, LEAST, TAKERS, np.zeros(labels.shape, bool))
    assert np.array_equal(labels, expected)


def test_a_piece_that_is_cut_off_stays():
    labels = np.ones((6, 6, 6), np.uint8)
    labels[0, 2, 2] = 2
    absorb_small_pieces(labels, LEAST, TAKERS, np.indices(labels.shape)[0] == 0)
    assert labels[0, 2, 2] == 2


@given(st.integers(0, 1000))
def test_the_mask_itself_never_changes(seed):
    labels = np.random.default_rng(seed).choice(4, (7, 8, 9), p=[0.3, 0.6, 0.05, 0.05])
    before = labels.copy()
    absorb_small_pieces(labels[::-1], LEAST, TAKERS, np.zeros(labels.shape, bool))
    assert np.array_equal(labels > 0, before > 0) and (labels > 1).sum() < (before > 1).sum() / 2
