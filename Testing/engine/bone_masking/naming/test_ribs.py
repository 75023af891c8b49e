"""Numbering ribs, on made cages whose ribs are chains of supervoxels."""

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from bone_masking.naming.ribs import UNPLACED, Ribs, place_ribs
from bone_masking.supervoxels.graph import Graph
from vertebra_labeler.shared.simulation.deformation import rotation

PITCH, LINKS = 24.0, 60
SPINE = np.outer(np.arange(12), [0, 0, -PITCH])


def cage(drop=80.0, bridges=()):
    """Twelve left ribs, and the place of each supervoxel. They fall by `drop` to the front."""
    along = np.linspace(0, 1, LINKS)
    angle = np.radians(-70 + 200 * along)
    course = np.c_[5 + 115 * np.cos(angle * 0.7 - 0.5), -85 * np.sin(angle) - 65, -drop * along**2]
    middles = np.vstack([course + centre + [0, 0, 0.3 * PITCH] for centre in SPINE])
    first = np.flatnonzero(np.arange(len(middles)) % LINKS < LINKS - 1)
    across = np.array(bridges, int)
    areas = np.r_[np.full(len(first), 12.0), np.ones(len(across))]
    graph = Graph(len(middles), np.r_[first, across], np.r_[first + 1, across + LINKS], areas)
    return Ribs(graph, np.full(len(middles), 60), middles), np.repeat(np.arange(12), LINKS)


def part(ribs, kept):
    return Ribs(ribs.graph.among(kept), ribs.sizes[kept], ribs.middles[kept])


@settings(max_examples=15, derandomize=True, deadline=None)
@given(st.floats(30, 110), st.lists(st.floats(-15, 15), min_size=3, max_size=3))
def test_each_rib_gets_the_vertebra_that_it_joins_in_any_pose(drop, angles):
    ribs, truth = cage(drop)
    turn = rotation(*angles).T
    turned = Ribs(ribs.graph, ribs.sizes, ribs.middles @ turn)
    assert np.array_equal(place_ribs(turned, SPINE @ turn, 11)[0], truth)


def test_ribs_whose_vertebrae_are_out_of_view_are_counted_on_from_their_neighbours():
    ribs, truth = cage()
    kept = ribs.middles[:, 2] < SPINE[8, 2] + PITCH / 2
    places = place_ribs(part(ribs, kept), SPINE[8:], 3)[0]
    assert truth[kept].min() < 7 and np.array_equal(places + 8, truth[kept])


def test_a_rib_with_a_gap_keeps_one_number():
    ribs, truth = cage()
    kept = ~np.isin(np.arange(len(truth)) % LINKS, (25, 26))
    assert np.array_equal(place_ribs(part(ribs, kept), SPINE, 11)[0], truth[kept])


def test_a_thin_bridge_does_not_carry_a_number_to_the_next_rib():
    ribs, truth = cage(bridges=[4 * LINKS + 20, 7 * LINKS + 45])
    assert np.array_equal(place_ribs(ribs, SPINE, 11)[0], truth)


def test_ribs_that_nothing_ties_to_the_spine_get_no_number():
    ribs, truth = cage()
    fronts = part(ribs, np.arange(len(truth)) % LINKS > 30)
    assert (place_ribs(fronts, SPINE, 11)[0] == UNPLACED).all()


def test_no_rib_is_trusted_when_the_count_has_missed_a_vertebra():
    ribs, _ = cage()
    assert place_ribs(ribs, SPINE, 11)[1] == set(range(12))
    assert not place_ribs(ribs, np.delete(SPINE, 6, 0), 10)[1]


def test_a_rib_whose_neck_is_not_seen_is_counted_but_not_trusted():
    ribs, truth = cage()
    kept = (truth != 5) | (np.arange(len(truth)) % LINKS > 15)
    places, trusted = place_ribs(part(ribs, kept), SPINE, 11)
    assert np.array_equal(places, truth[kept]) and trusted == set(range(12)) - {5}
