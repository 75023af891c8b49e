import numpy as np

from bone_masking.joining import joined_labels


def joined(labels, painted, spacing=(1, 1, 1)):
    """The plane of labels with its painted voxels filled in."""
    padded = np.pad(labels[None], 5)
    indices = np.argwhere(painted[None])
    result = labels.copy()
    result[painted] = joined_labels(indices, lambda at: padded[tuple(at.T + 5)], np.array(spacing))
    return result


def test_a_long_gap_in_a_rib_joins_that_rib_and_not_the_nearer_one_beside_it():
    labels = np.zeros((4, 40), int)
    labels[0], labels[2, :2] = 56, 57
    painted = np.zeros(labels.shape, bool)
    painted[2, 2:] = True
    assert (joined(labels, painted)[2] == 57).all()


def test_paint_between_two_bones_is_shared_by_millimetres():
    labels = np.zeros((4, 7), int)
    labels[0, 0], labels[3, 6] = 1, 2
    painted = np.zeros(labels.shape, bool)
    painted[1:, 0] = painted[3, :6] = True
    assert joined(labels, painted, (1, 1, 1))[3, 0] == 1
    assert joined(labels, painted, (1, 5, 1))[3, 0] == 2


def test_a_loose_piece_joins_a_bone_only_if_it_is_near():
    labels = np.array([[41] + [0] * 11])
    painted = np.isin(np.arange(12), (2, 3, 9))[None]
    assert joined(labels, painted)[painted].tolist() == [41, 41, 0]
