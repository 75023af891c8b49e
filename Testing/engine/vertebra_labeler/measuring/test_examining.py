"""Which numbers are trusted, given an exact outline."""

import json
from dataclasses import replace

import numpy as np
import pytest

from samples import ROOT
from vertebra_labeler.errors import UserError
from vertebra_labeler.measuring import reasons
from vertebra_labeler.measuring.bodies import bodies_from_json, bodies_to_json
from vertebra_labeler.measuring.examining import examine, reason_not_to_look, unmeasured
from vertebra_labeler.measuring.sites import Site
from vertebra_labeler.shared.base.volume import LEFT, Volume
from vertebra_labeler.shared.nets.resampling import binned
from vertebra_labeler.shared.simulation.drawing import draw_tube
from vertebra_labeler.shared.simulation.made_spines import (
    Look,
    MadeBody,
    depth_within,
    render_bodies,
)

BODY = MadeBody(np.zeros(3), np.eye(3), (25, 24, 26), 21, 17, 150)
SITE = Site.of([(0, 0, 0), (0, 0, 32), (0, 0, -32), LEFT])
SCAN = render_bodies([BODY], Look(), 1.5, np.random.default_rng(0))
OUTLINE = SCAN.with_voxels(2 * depth_within(BODY, Look(), SCAN.points()))


def with_tube(start, end, radius, hounsfield):
    scan = SCAN.with_voxels(SCAN.voxels.copy())
    draw_tube(scan, np.array([start, end], float), radius, hounsfield)
    return scan


def with_spacing(*spacing):
    affine = SCAN.affine * [*np.divide(spacing, 1.5), 1]
    affine[:3, 3] = -affine[:3, :3] @ (SCAN.shape / 2)
    return Volume(SCAN.voxels, affine)


@pytest.mark.parametrize(
    "scan",
    [
        SCAN,
        with_tube((3, -5, 2), (3, -4, 2), 2.5, 1100),
        with_tube((0, 9, 0), (0, 18, 0), 3, 20),
    ],
    ids=["plain", "island", "basivertebral vein"],
)
def test_density_is_that_of_the_marrow_alone(scan):
    assert examine(scan, SITE, OUTLINE).trabecular_hu == pytest.approx(150, abs=4)


@pytest.mark.parametrize(
    ("scan", "no_heights", "no_density"),
    [
        (with_tube((-4, -4, 0), (4, -4, 0), 7, 1400), "", reasons.UNEVEN),
        (with_tube((8, 0, 3), (18, 40, 4), 3, 3000), reasons.INSTRUMENTED, reasons.INSTRUMENTED),
        (with_tube((40, -30, -9), (40, -30, 9), 3, 3000), "", reasons.STREAKED),
        (SCAN.with_voxels(SCAN.voxels.clip(-160, 140)), "", reasons.CLIPPED),
        (SCAN.cropped((0, 0, 0), (37, 99, 99)), reasons.CUT, reasons.CUT),
        (with_tube((-60, 0, 68), (60, 0, 68), 58, -1000), reasons.CUT, reasons.CUT),
        (SCAN.cropped((0, 23, 0), (99, 99, 99)), reasons.CUT, reasons.CUT),
    ],
    ids=["cement", "screw", "streaks", "windowed", "scan's end", "blanked", "narrow field"],
)
def test_a_number_that_cannot_be_trusted_is_empty_with_its_reason(scan, no_heights, no_density):
    body = examine(scan, SITE, OUTLINE)
    assert (body.no_heights, body.no_density) == (no_heights, no_density)
    assert (bool(body.lines), body.trabecular_hu, body.region) == (not no_heights, None, None)


def test_gas_in_a_disc_is_not_the_scans_end():
    assert examine(with_tube((-15, 0, 16), (15, 0, 16), 2.5, -1000), SITE, OUTLINE).lines


def test_a_cut_body_keeps_the_tilt_of_its_other_endplate():
    body = examine(SCAN.cropped((25, 0, 0), (99, 99, 99)), SITE, OUTLINE)
    assert body.lower_normal is None
    np.testing.assert_allclose(body.upper_normal, BODY.normals[0], atol=0.02)


def test_a_point_in_the_disc_gives_no_numbers():
    site = Site.of(np.add(SITE, [(0, 0, 14), (0, 0, 14), (0, 0, 14), (0, 0, 0)]))
    assert examine(SCAN, site, OUTLINE).no_density == reasons.NO_BODY


def test_slices_too_thick_for_a_small_body_leave_only_its_density():
    small = replace(BODY, half_width=14, half_depth=13)
    scan = binned(render_bodies([small], Look(), 1.5, np.random.default_rng(0)), (3, 1, 1))
    body = examine(scan, SITE, SCAN.with_voxels(2 * depth_within(small, Look(), SCAN.points())))
    assert (body.no_heights, body.upper_normal) == (reasons.THICK, None)
    assert body.trabecular_hu == pytest.approx(150, abs=5)


def test_a_vague_outline_gives_no_numbers():
    body = examine(SCAN, SITE, OUTLINE.with_voxels(OUTLINE.voxels / 10))
    assert (body.no_heights, body.no_density) == (reasons.UNCLEAR, reasons.UNCLEAR)


@pytest.mark.parametrize(
    ("spacing", "reason"),
    [((3, 1, 1), ""), ((8, 1, 1), reasons.THICK), ((3, 4, 4), reasons.COARSE)],
)
def test_a_coarse_scan_is_not_looked_at(spacing, reason):
    assert reason_not_to_look(with_spacing(*spacing), SITE) == reason


def test_stored_bodies_come_back_equal():
    bodies = [examine(SCAN, SITE, OUTLINE), unmeasured(SITE, reasons.THICK)]
    assert bodies_from_json(bodies_to_json(bodies)) == bodies


def test_bodies_that_were_stored_in_format_1_still_open():
    whole, thick = bodies_from_json((ROOT / "Testing/stored/bodies.json").read_text())
    np.testing.assert_allclose(whole.heights, BODY.heights, atol=0.5)
    assert (whole.site, whole.region.ring(1, 2).shape) == (SITE, (32, 3))
    assert (thick.lines, thick.no_heights) == ((), "slices too thick")


def test_bodies_from_a_newer_version_are_refused():
    with pytest.raises(UserError, match="newer version"):
        bodies_from_json(json.dumps({"format": 2, "bodies": []}))
