"""The geometry alone, on exact outlines."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from vertebra_labeler.measuring.shape import shape_of
from vertebra_labeler.measuring.sites import Site, sites_along
from vertebra_labeler.shared.base.volume import LEFT, Volume
from vertebra_labeler.shared.simulation.deformation import rotation
from vertebra_labeler.shared.simulation.made_spines import Look, MadeBody, depth_within

GRID = Volume.axial(np.empty((40, 52, 44), bool), 1.5, (-32, -30, -29))
POINTS = GRID.points()
SITE = Site.of([(1, -2, 1), (1, -2, 29), (1, -2, -27), LEFT])
DEGREES = st.floats(-12, 12)


def body_of(heights, turn=(0, 0, 0)):
    return MadeBody(np.zeros(3), rotation(*turn).T, heights, 19, 15, 150)


@settings(max_examples=12)
@given(st.floats(9, 26), st.floats(0.6, 1), st.tuples(DEGREES, DEGREES, DEGREES))
def test_a_turned_body_gives_its_own_heights_and_endplates(front, hollow, turn):
    body = body_of((front, hollow * (front + 24) / 2, 24), turn)
    shape = shape_of(GRID.with_voxels(depth_within(body, Look(), POINTS)), SITE)
    np.testing.assert_allclose(shape.heights, body.heights, atol=0.7)
    assert (shape.normals * body.normals).sum(1).min() > np.cos(np.radians(1.5))
    assert shape.frame[0] @ body.frame[0] > np.cos(np.radians(3))


def test_an_osteophytes_beak_is_not_the_anterior_wall():
    beak = 2 - np.linalg.norm((POINTS - (0, -16, 2)) / (3, 4, 1), axis=-1)
    outline = np.maximum(depth_within(body_of((22, 21, 24)), Look(), POINTS), beak)
    heights = shape_of(GRID.with_voxels(outline), SITE).heights
    np.testing.assert_allclose(heights, (22, 21, 24), atol=0.7)


@pytest.mark.parametrize("radius", [-1, 2])
def test_nothing_or_a_speck_has_no_shape(radius):
    assert shape_of(GRID.with_voxels(radius - np.linalg.norm(POINTS, axis=-1)), SITE) is None


def test_a_site_beside_a_skipped_vertebra_mirrors_its_other_neighbour():
    sites = sites_along(np.array([(0, 0, -z) for z in (0, 24, 48, 96, 120)], float))
    assert [site.pitch for site in sites] == [24] * 5


def test_moving_a_point_changes_only_its_own_and_its_neighbours_sites():
    centres = np.array([(0, 0, -24 * n) for n in range(7)], float)
    before = sites_along(centres)
    centres[3] += 3
    assert [n for n, site in enumerate(sites_along(centres)) if site != before[n]] == [2, 3, 4]
