"""Settling the network's opinion into whole bones, on a chain of supervoxels."""

import numpy as np

from bone_masking.kinds import LEFT_SIDE, NO_SIDE, Kind
from bone_masking.naming.bones import kinds_and_sides
from bone_masking.naming.skeleton import Skeleton
from bone_masking.supervoxels.graph import Graph

HIP = (90, {Kind.HIP_BONE: 1})


def chain(*stretches, left=0.99):
    """Each stretch is a number of supervoxels, and the chances of their kinds."""
    rows = [[chances.get(kind, 0) for kind in Kind] for _, chances in stretches]
    kinds = np.repeat(rows, [count for count, _ in stretches], 0)
    count, first = len(kinds), np.arange(len(kinds) - 1)
    graph = Graph(count, first, first + 1, np.full(count - 1, 60.0))
    return Skeleton(graph, np.full(count, 30), np.zeros((count, 3)), kinds, np.full(count, left))


def test_two_bones_meet_at_their_joint():
    kinds, sides = kinds_and_sides(chain(HIP, (60, {Kind.FEMUR: 1})))
    assert kinds.tolist() == [Kind.HIP_BONE] * 90 + [Kind.FEMUR] * 60
    assert (sides == LEFT_SIDE).all()


def test_a_femur_never_runs_on_as_a_humerus():
    skeleton = chain(HIP, (90, {Kind.FEMUR: 1}), (40, {Kind.HUMERUS: 0.8, Kind.FEMUR: 0.2}))
    assert (kinds_and_sides(skeleton)[0][90:] == Kind.FEMUR).all()


def test_the_border_moves_to_where_the_mask_is_narrowest():
    skeleton = chain(HIP, (4, {Kind.HIP_BONE: 0.7, Kind.FEMUR: 0.3}), (60, {Kind.FEMUR: 1}))
    skeleton.graph.area[89] = 5
    assert kinds_and_sides(skeleton)[0].tolist() == [Kind.HIP_BONE] * 90 + [Kind.FEMUR] * 64


def test_centres_in_a_foot_are_no_spine():
    centres = {"C5": np.zeros(3)}
    assert chain((20, {Kind.VERTEBRA: 0.6, Kind.SKULL: 0.4})).has_spine_at(centres)
    assert not chain((20, {Kind.OTHER: 0.98, Kind.VERTEBRA: 0.02})).has_spine_at(centres)


def test_a_lone_shaft_is_given_no_side():
    assert (kinds_and_sides(chain((90, {Kind.FEMUR: 1})))[0] == Kind.OTHER).all()


def test_a_bone_of_doubtful_kind_or_side_is_other_bone():
    for skeleton in (
        chain((90, {Kind.HIP_BONE: 0.5, Kind.SCAPULA: 0.4, Kind.OTHER: 0.1})),
        chain(HIP, left=0.55),
    ):
        kinds, sides = kinds_and_sides(skeleton)
        assert (kinds == Kind.OTHER).all() and (sides == NO_SIDE).all()
