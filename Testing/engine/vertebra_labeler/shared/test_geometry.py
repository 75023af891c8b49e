import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from vertebra_labeler.centre_line import CentreLine
from vertebra_labeler.detection.projections import COLUMNS, mirrored, project, straighten
from vertebra_labeler.shared.base.volume import LEFT, SUPERIOR, Volume
from vertebra_labeler.shared.nets.devices import to_array, to_tensor
from vertebra_labeler.shared.nets.resampling import binned, resampled, sample

randoms = st.integers(0, 2**32 - 1).map(np.random.default_rng)
SLOPE = np.array([1.0, -2.0, 3.0])


def ramp(random):
    """An oblique, skewed volume whose value tells where each voxel is."""
    affine = np.eye(4)
    skew = np.eye(3) + np.triu(random.uniform(-0.2, 0.2, (3, 3)), 1)
    spacing = random.uniform(0.8, 3, 3) * random.choice([-1, 1], 3)
    affine[:3] = np.c_[
        Rotation.random(random_state=random).as_matrix() @ skew * spacing, random.normal(0, 20, 3)
    ]
    grid = Volume(np.empty(random.integers(20, 30, 3)), affine)
    return grid.with_voxels(grid.points() @ SLOPE)


@given(randoms)
def test_views_and_bins_stay_in_place(random):
    volume = ramp(random)
    views = (
        volume.reoriented(),
        volume.cropped((2, 3, 4), (9, 99, 12)),
        binned(volume, random.integers(1, 5, 3)),
    )
    for view in views:
        np.testing.assert_allclose(view.voxels, view.points() @ SLOPE, atol=1e-3)
    assert (np.diag(views[0].affine[2::-1, :3]) > 0).all()


@given(randoms)
def test_sampling_reads_the_right_place_and_air_outside(random):
    volume = ramp(random)
    points = volume.to_lps(random.uniform(0, 19, (2, 3, 4, 3)))
    np.testing.assert_allclose(
        to_array(sample(volume, to_tensor(points))), points @ SLOPE, atol=0.01
    )
    assert (sample(volume, to_tensor(points + 500)) == -1000).all()


@given(randoms)
def test_resampling_keeps_the_middle_of_a_volume(random):
    volume = ramp(random)
    middle = resampled(volume, 2).around(volume.to_lps(volume.shape / 2), 0)
    np.testing.assert_allclose(middle.voxels, middle.points() @ SLOPE, atol=0.01)


@given(randoms)
def test_locating_undoes_displacing(random):
    heights = np.arange(0, -300, -25.0)
    bends = np.sin(heights[:, None] / 70 + random.uniform(0, 6, 2)) * 20
    line = CentreLine.through(np.c_[bends, heights], LEFT, -SUPERIOR, 30)
    rows, (left, posterior) = random.uniform(5, 150, 9), random.uniform(-8, 8, (2, 9))
    located = line.locate(line.at(rows).displaced(left, posterior))
    np.testing.assert_allclose(located, np.c_[rows, left, posterior], atol=0.15)


@pytest.mark.parametrize("side", [-1, 1])
def test_projections_put_a_bright_spot_in_its_row_and_columns(side):
    volume = Volume.axial(np.zeros((60, 70, 70), np.float32), 2, (-69, -69, -118))
    volume.voxels[tuple(volume.to_index((side * 29, 17, -40)).round().astype(int))] = 1000
    line = CentreLine.through(np.array([[0.0, 0, -10], [0, 0, -100]]), LEFT, -SUPERIOR, 0)
    views = project(straighten(volume, line))
    brightest = [
        divmod(int(view.amax(0).argmax()), COLUMNS) for view in (*views, mirrored(views)[1])
    ]
    assert brightest == [(15, 40), (15, 31.5 + side * 14.5), (15, 31.5 - side * 14.5)]
