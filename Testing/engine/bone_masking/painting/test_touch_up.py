import numpy as np
import pytest

from bone_masking.painting.touch_up import touch_up
from vertebra_labeler.shared.base.volume import Volume


@pytest.mark.parametrize("reach", [5, 20])
def test_a_scribble_fills_a_noisy_ball_to_its_edge_whether_or_not_it_is_cut_in_blocks(reach):
    radii = 0.7 * np.linalg.norm(np.moveaxis(np.indices((60, 60, 60)), 0, -1) - 30, axis=-1)
    ball = radii < reach / 2
    voxels = np.random.default_rng(0).normal(np.where(ball, 300, 40), 15)
    scan, seeds = Volume.axial(voxels, 0.7, (0, 0, 0)), np.array([[30, 30, n] for n in (29, 30)])
    earlier = np.array([[30, 32, 30, False]])
    piece = touch_up(scan, lambda at: np.zeros(len(at), bool), seeds, True, earlier, reach)
    ball[30, 32, 30] = False
    assert np.array_equal(piece.indices(), np.argwhere(ball))
