"""The shipped model's named bones."""

import shutil

import numpy as np
import pytest
from scipy import ndimage

from bone_masking.bone_mask import Segment
from bone_masking.bone_names import OTHER_BONE_LABEL, SIDES
from bone_masking.classification.decision import SHIPPED_MODEL
from bone_masking.evaluation.names import score_names
from bone_masking.masker import Masker
from vertebra_labeler.reading import read_scan
from vertebra_labeler.shared.base.levels import level_names
from vertebra_labeler.shared.base.volume import Volume


@pytest.fixture(scope="module")
def named(masker, sample):
    return masker.mask(sample, bones=True)


def voxels_of(mask, name):
    (segment,) = (segment for segment in mask.segments if segment.plain_name == name)
    return mask.labels.voxels == segment.label


def test_a_chest_has_its_bones_and_no_others(named):
    paired = ["clavicle", "scapula", "humerus", *(f"rib {number}" for number in range(1, 13))]
    expected = {"Other bone", "Sternum", *(f"{side} {bone}" for side in SIDES for bone in paired)}
    assert {segment.plain_name for segment in named.segments if not segment.level} == expected
    assert set(np.unique(named.labels.voxels)) - {0} <= {s.label for s in named.segments}


def test_each_bone_is_nearly_one_piece_on_its_own_side(named, sample_labelling):
    spine = sample_labelling.centres["T6"][0]
    boxes = ndimage.find_objects(named.labels.voxels)
    for segment in (segment for segment in named.segments if segment.side):
        box = boxes[segment.label - 1]
        pieces, _ = ndimage.label(named.labels.voxels[box] == segment.label, np.ones((3, 3, 3)))
        sizes = np.bincount(pieces[pieces > 0])
        middle = named.labels.to_lps([(side.start + side.stop) / 2 for side in box])
        assert sizes.max() > 0.9 * sizes.sum(), segment.name
        assert (middle[0] > spine) == (segment.side == "Left"), segment.name


def test_the_names_partition_the_plain_mask(masker, block, block_mask, sample_labelling):
    mask = masker.mask(block, centres=sample_labelling.centres, bones=True)
    assert np.array_equal(mask.labels.voxels > 0, block_mask.labels.voxels > 0)


def test_ribs_follow_the_count_and_share_its_doubt(masker, block, sample_labelling):
    levels, centres = level_names(), sample_labelling.centres
    shifted = {levels[levels.index(level) + 1]: point for level, point in centres.items()}
    before = masker.mask(block, centres=centres, bones=True)
    after = masker.mask(block, centres=shifted, doubtful=["T9"], bones=True)
    old, new = voxels_of(before, "Left rib 8"), voxels_of(after, "Left rib 9")
    assert (old & new).sum() > 0.9 * (old | new).sum()
    doubted = {segment.name for segment in after.segments if not segment.sure}
    assert {"T9?", "Left rib 9?", "Right rib 9?"} <= doubted and "Left rib 8?" not in doubted


def test_a_rib_beside_a_vertebra_without_a_centre_is_doubtful(masker, block, sample_labelling):
    centres = {level: sample_labelling.centres[level] for level in ("T6", "T8", "T9", "T10")}
    names = {segment.name for segment in masker.mask(block, centres=centres, bones=True).segments}
    assert {"T8", "Left rib 8?", "Left rib 9"} <= names


def test_ribs_on_vertebrae_that_have_none_are_kept_for_a_recount(masker, block, sample_labelling):
    levels, centres = level_names(), sample_labelling.centres
    low = {levels[levels.index(level) + 6]: centres[level] for level in ("T7", "T8", "T9")}
    mask = masker.mask(block, centres=low, bones=True)
    (rib,) = (rib for rib in mask.unnumbered_ribs if (rib.side, rib.level) == ("Left", "L2"))
    assert (mask.labels.voxels[tuple(rib.indices.T)] == OTHER_BONE_LABEL).all()
    assert mask.labels.voxels.max() == OTHER_BONE_LABEL


def test_a_model_without_a_naming_network_uses_the_shipped_one(block, sample_labelling, tmp_path):
    old = shutil.copytree(SHIPPED_MODEL, tmp_path / "m", ignore=shutil.ignore_patterns("naming.*"))
    mask = Masker(old, "cpu").mask(block, centres=sample_labelling.centres, bones=True)
    assert voxels_of(mask, "Right rib 8").any()


def test_a_lower_leg_and_its_foot_take_no_name(masker, corpus):
    mask = masker.mask(read_scan(corpus / "limbs" / "STS_049" / "ct.nii.gz"), bones=True)
    assert mask.segments == (Segment.other_bone(),) and mask.millilitres > 100


def test_names_are_scored_by_what_most_of_a_bone_is_called():
    left, right, sternum = (
        Segment.bone(*bone).label for bone in [("femur", "Left"), ("femur", "Right"), ("sternum",)]
    )
    reference = np.repeat(np.array([left, right, sternum], np.uint8), 10)[:, None, None]
    found = np.repeat(np.array([left, left, 0], np.uint8), 10)[:, None, None]
    scores = score_names(Volume.axial(found, 5, (0, 0, 0)), reference)
    assert scores == {
        "Sternum": {"dice": 0, "called": None, "wrong_side": False},
        "Left femur": {"dice": 2 / 3, "called": "Left femur", "wrong_side": False},
        "Right femur": {"dice": 0, "called": "Left femur", "wrong_side": True},
    }
