import numpy as np
import pytest

from bone_masking.evaluation import quality
from bone_masking.evaluation.steadiness import steadiness
from vertebra_labeler.shared.base.volume import Volume


def millimetre_grid(voxels):
    return Volume.axial(voxels, 1.0, np.zeros(3))


def two_bones():
    """Blocks of 2 mL and of 0.2 mL, whose dense middles have a blurred rim."""
    voxels, bones = np.zeros((30, 30, 30), np.int16), np.zeros((30, 30, 30), np.uint8)
    bones[2:22, 2:12, 2:12], bones[2:8, 20:26, 20:26] = 1, 2
    voxels[bones > 0] = 400
    voxels[3:21, 3:11, 3:11] = voxels[3:7, 21:25, 21:25] = 1000
    return millimetre_grid(voxels), bones


def test_cortex_leaves_out_the_blurred_rim_and_small_bones():
    scan, bones = two_bones()
    mask = scan.voxels == 1000
    mask[12:] = False
    assert quality.cortex_kept(scan, mask, bones, {1: "rib"}) == {"rib": 0.5}


@pytest.mark.parametrize(("bridged_columns", "is_open"), [(0, True), (9, True), (12, False)])
def test_a_disc_is_open_when_most_lines_cross_a_gap(bridged_columns, is_open):
    mask = np.ones((60, 20, 20), np.uint8)
    mask[24:26, :, bridged_columns:] = 0
    mask[38:40] = 0  # Too near a centre to be the disc.
    centres = {"T1": np.array([10.0, 10, 40]), "T2": np.array([10.0, 10, 10])}
    assert quality.discs_open(millimetre_grid(mask), centres) == {"T1-T2": is_open}


def test_thick_slices_and_the_atlas_have_no_disc_to_judge():
    centres = {"C1": np.array([10.0, 10, 40]), "C2": np.array([10.0, 10, 25]), "C3": np.full(3, 10)}
    mask = np.ones((60, 20, 20), np.uint8)
    assert list(quality.discs_open(millimetre_grid(mask), centres)) == ["C2-C3"]
    assert quality.discs_open(Volume.axial(mask, 4.0, np.zeros(3)), centres) == {}


def test_strays_are_in_organs_or_against_air():
    scan, bones = two_bones()
    organs = np.zeros(bones.shape, bool)
    organs[:7, :15] = True
    assert quality.stray_millilitres(scan, bones > 0, organs) == pytest.approx(0.5)
    scan.voxels[:, 16:][bones[:, 16:] == 0] = -1000
    assert quality.stray_millilitres(scan, bones > 0, None) == pytest.approx(0.216)


def test_crumbs_are_counted_by_label_and_a_corner_joins():
    labels = np.zeros((20, 20, 20), np.uint8)
    labels[:10, :10, :10] = labels[10, 10, 10] = 1
    labels[:3, :3, :3] = labels[15:18, 15:18, 15:18] = 2
    assert quality.count_crumbs(millimetre_grid(labels)) == 2


def test_steadiness_is_the_share_of_cortex_that_each_alteration_keeps():
    scan, bones = two_bones()

    def mask_of(altered):
        """Loses what is sharpened, and everything in air."""
        return (altered.voxels == 1000) & (altered.voxels.min() >= 0)

    shares = steadiness(scan, bones > 0, mask_of)
    assert shares == {"sharp and dense": 0, "middle half": 1, "10 mm slab": 1, "in air": 0}


def test_a_rib_between_lung_and_empty_slices_is_no_stray():
    voxels = np.full((12, 20, 20), -1000, np.int16)
    voxels[6:, :, :11] = 40
    voxels[6, 5:15, 9:12] = 700
    assert (
        quality.stray_millilitres(Volume.axial(voxels, 4.0, np.zeros(3)), voxels > 500, None) == 0
    )
