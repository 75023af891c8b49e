import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from bone_masking.nets.structures import Structure, structures_of
from bone_masking.supervoxels.channels import packed_logits
from bone_masking.training import model_labels, tissues
from bone_masking.training.discs import open_discs
from bone_masking.training.examples import Tissue
from bone_masking.training.review import Correction
from vertebra_labeler.shared.base.volume import Volume

NAMES = {"1": "hip_left", "2": "femur_left", "3": "sacrum", "4": "vertebrae_S1", "5": "colon"}
EVERYWHERE = np.array([[-500, -500, -500], [500, 500, 500]])


def soft_tissue(side=40):
    return Volume.axial(np.full((side,) * 3, 40, np.int16), 1.5, np.full(3, -0.75 * side))


def test_two_bones_that_touch_get_a_joint_but_the_sacrum_gets_none():
    anatomy = np.repeat(np.uint8([1, 2, 0, 3, 4, 5]), 2).reshape(-1, 1, 1)
    structures = structures_of(anatomy, NAMES)
    found = tissues.from_anatomy(anatomy, structures, -np.arange(12).reshape(-1, 1, 1)).ravel()
    assert list(np.flatnonzero(found == Tissue.JOINT)) == [2]
    assert (found[6:10] == Tissue.BONE).all() and found[10] == Tissue.BOWEL
    assert list(structures.ravel()[[0, 8]]) == [Structure.HIP, Structure.SACRUM]


@given(st.floats(-4, 4), st.floats(-15, 15))
def test_a_filled_disc_is_opened_where_the_scan_shows_it(offset, tilt):
    scan, normal = soft_tissue(), Rotation.from_euler("x", tilt, degrees=True).apply([0, 0, 1])
    height = np.abs((scan.points() - [0, 0, offset]) @ normal)
    scan.voxels[...] = np.interp(height, [1.5, 3, 5], [80, 450, 150])
    labels = np.full(scan.shape, Tissue.BONE, np.uint8)
    open_discs(scan, labels, {"T8": np.array([0, 0, 12.0]), "T9": np.array([0, 0, -12.0])})
    joint = labels == Tissue.JOINT
    assert joint[:, 16:24, 16:24].any(0).all() and height[joint].max() < 2.5


def test_a_disc_that_cannot_be_seen_teaches_nothing():
    scan = soft_tissue()
    labels = np.full(scan.shape, Tissue.BONE, np.uint8)
    open_discs(scan, labels, {"T8": np.array([0, 0, 12.0]), "T9": np.array([0, 0, -12.0])})
    assert list(labels[[12, 20, 28], 20, 20]) == [Tissue.BONE, Tissue.UNKNOWN, Tissue.BONE]


def rod_that_the_teacher_half_missed():
    scan = soft_tissue()
    scan.voxels[:36, 10:16, 10:16] = scan.voxels[10:16, 28:34, 28:34] = 800
    logits = np.full(scan.shape, -8.0)
    logits[:24, 10:16, 10:16] = 8
    return scan, model_labels.from_logits(scan, packed_logits(logits))


def test_cortex_that_runs_on_from_a_teachers_mask_is_not_taught_as_background():
    _, labels = rod_that_the_teacher_half_missed()
    assert (labels[4:24, 12, 12] == Tissue.BONE).all()
    assert (labels[24:36, 12, 12] == Tissue.UNKNOWN).all()
    assert labels[12, 30, 30] == Tissue.OTHER


def test_without_contrast_cortex_is_bone_and_a_speck_is_not():
    scan, labels = rod_that_the_teacher_half_missed()
    scan.voxels[30:32, 30:32, 30:32] = 800
    Correction("no contrast", EVERYWHERE).apply(scan, labels)
    assert (labels[4:36, 12, 12] == Tissue.BONE).all() and labels[30, 30, 30] == Tissue.OTHER


def test_injected_contrast_is_not_bone_even_where_the_teacher_masked_it():
    scan = soft_tissue()
    scan.voxels[:, 10:16, 10:16], scan.voxels[:, 20:24, 10:14], scan.voxels[:, 32, 32] = (
        800,
        2500,
        600,
    )
    labels = (scan.voxels > 700) * np.uint8(Tissue.BONE)
    Correction("injected", EVERYWHERE).apply(scan, labels)
    assert labels[20, 12, 12] == Tissue.BONE
    assert labels[20, 22, 12] == labels[20, 32, 32] == Tissue.MISTAKEN
