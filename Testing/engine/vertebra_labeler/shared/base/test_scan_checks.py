import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from vertebra_labeler.errors import ScanError
from vertebra_labeler.shared.base.scan_checks import check_scan
from vertebra_labeler.shared.base.volume import Volume


@pytest.fixture(scope="module")
def slab(sample):
    return sample.cropped((40, 0, 0), (60, 999, 999))


def offset(scan, hounsfield, air_too):
    return scan.with_voxels(scan.voxels + hounsfield * (air_too | (scan.voxels > -500)))


@given(st.integers(180, 380), st.sampled_from([1, -1]), st.booleans())
def test_offset_values_are_refused(slab, amount, sign, air_too):
    with pytest.raises(ScanError, match="values are offset"):
        check_scan(offset(slab, sign * amount, air_too))


@given(st.integers(-50, 50), st.booleans())
def test_the_usual_error_of_calibration_passes(slab, amount, air_too):
    check_scan(offset(slab, amount, air_too))


@pytest.mark.parametrize("amount", [200, -200, -300])
def test_the_refusal_gives_the_shift_that_mends_the_scan(block, amount):
    with pytest.raises(ScanError) as refusal:
        check_scan(offset(block, amount, air_too=False))
    assert abs(int(str(refusal.value).split()[-1]) + amount) <= 50


@pytest.mark.parametrize("amount", [-550, -1024])
def test_a_body_that_has_sunk_towards_air_is_not_taken_for_dry_bone(slab, amount):
    with pytest.raises(ScanError, match=r"too low|offset"):
        check_scan(offset(slab, amount, air_too=True))


@pytest.mark.parametrize(
    "change",
    [
        pytest.param(lambda hu: hu.clip(-160, 240), id="narrow window"),
        pytest.param(lambda hu: hu.clip(-300, 400), id="wider window"),
        pytest.param(lambda hu: hu + 250 * (hu > 70), id="contrast"),
        pytest.param(lambda hu: np.where(abs(hu - 30) < 25, -105, hu), id="mostly fat"),
        pytest.param(lambda hu: np.where(hu < -40, np.minimum(hu, -180), hu), id="fat at 40 keV"),
        pytest.param(lambda hu: np.where(hu > 150, hu, -1000), id="dry bone"),
        pytest.param(lambda hu: np.where(hu > 300, hu, np.nan), id="dense dry bone in NaN"),
        pytest.param(lambda hu: hu[:2], id="two slices"),
    ],
)
def test_an_unusual_ct_passes(slab, block, change):
    for scan in (slab, block):
        check_scan(scan.with_voxels(change(scan.voxels)))


def with_noise(scan, hounsfield):
    noise = np.random.default_rng(0).normal(0, hounsfield, scan.shape)
    return scan.with_voxels((scan.voxels + noise).clip(-1024))


def obese(scan):
    """Two thirds of the muscle have become fat."""
    in_stripes = np.arange(scan.shape[2]) % 60 < 40
    return scan.with_voxels(np.where(in_stripes & (abs(scan.voxels - 30) < 90), -105, scan.voxels))


@pytest.mark.parametrize("noise", [100, 160])
def test_a_low_dose_scan_of_an_obese_patient_passes(slab, noise):
    check_scan(with_noise(obese(slab), noise))


def test_a_window_with_padding_below_it_passes(slab):
    windowed = with_noise(obese(slab), 20).voxels.clip(-300, 400)
    check_scan(slab.with_voxels(np.pad(windowed, [(0, 0), (8, 8), (8, 8)], constant_values=-3024)))


def test_streaks_from_metal_pass(slab):
    rows, columns = np.mgrid[-128:128, -128:128]
    streaks = 500 * np.sin(14 * np.arctan2(rows, columns)) * np.exp(-np.hypot(rows, columns) / 45)
    is_metal = np.hypot(rows, columns) < 8
    check_scan(slab.with_voxels(np.where(is_metal, 3071, obese(slab).voxels + streaks)))


@pytest.mark.parametrize("amount", [200, -200])
def test_noise_does_not_hide_an_offset(slab, amount):
    with pytest.raises(ScanError, match="values are offset"):
        check_scan(offset(with_noise(slab, 100), amount, air_too=True))


def test_an_mri_that_is_padded_with_air_is_not_taken_for_dry_bone(slab):
    mri = np.pad(np.abs(slab.voxels + 1000) // 4, 4, constant_values=-1000)
    with pytest.raises(ScanError, match="Hounsfield"):
        check_scan(slab.with_voxels(mri))


@pytest.mark.parametrize("factors", [(0, 1, 1), (10, 10, 10), (1e-3, 1e-3, 1e-3)])
def test_an_impossible_spacing_is_refused(slab, factors):
    with pytest.raises(ScanError, match="spacing"):
        check_scan(Volume(slab.voxels, slab.affine * [*factors, 1]))
