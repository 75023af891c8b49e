"""Learning the bones' names, and mending model-made labels with them."""

import json
import shutil

import numpy as np
import pytest

from bone_masking.bone_names import LABEL_OF_BONE
from bone_masking.kinds import LEFT_SIDE, Kind
from bone_masking.mask_files import write_mask
from bone_masking.training import model_names, skeletons
from bone_masking.training.examples import Tissue
from bone_masking.training.review import read_review
from bone_masking.training.training_set import TrainingSet
from commands import bone_masking as run
from vertebra_labeler.errors import UserError
from vertebra_labeler.shared.base.volume import Volume

FEMUR, HIP = LABEL_OF_BONE["femur", "Left"], LABEL_OF_BONE["hip bone", "Left"]


@pytest.fixture(scope="module")
def named_corpus(tmp_path_factory, masked_corpus, masker, block, sample_labelling):
    corpus = shutil.copytree(masked_corpus, tmp_path_factory.mktemp("named") / "corpus")
    mask = masker.mask(block, centres=sample_labelling.centres, bones=True)
    write_mask(corpus / "scans" / "one" / "named_bones.nii.gz", mask)
    return corpus


def test_saved_names_teach_the_naming_network(named_corpus, tmp_path):
    options = "--parts", "naming", "--width", 2, "--steps", 2
    assert run("train", named_corpus, "-o", tmp_path, *options) == 0
    assert json.loads((tmp_path / "naming.json").read_bytes())["trained_on"] == ["one"]


def test_left_ribs_stay_on_the_left_through_augmentation(named_corpus):
    source, random = skeletons.Source(TrainingSet(named_corpus).masked[0]), np.random.default_rng(0)
    offsets = []
    for _ in range(12):
        sample = skeletons.vary(skeletons.draw(source, random), random)
        ribs = (sample["kinds"] == Kind.RIB) & (sample["input"][0] > 0)
        left = sample["sides"] == LEFT_SIDE
        offsets.append(
            (ribs & left).nonzero()[:, 2].float().mean()
            - (ribs & ~left).nonzero()[:, 2].float().mean()
        )
    assert np.nanmin(offsets) > 0


def test_a_review_names_the_bone_in_a_box_and_refuses_an_unknown_name(tmp_path):
    path, bones = tmp_path / "review.json", Volume.axial(np.zeros((9, 9, 9), "u1"), 1, (0, 0, 0))
    path.write_text('{"leg": [["Left femur", [0, 0, 0], [8, 8, 3]]]}')
    read_review(path)["leg"][0].rename(bones)
    assert (bones.voxels[:4] == FEMUR).all() and not bones.voxels[4:].any()
    path.write_text('{"leg": [["Left tibia", [0, 0, 0], [8, 8, 3]]]}')
    with pytest.raises(UserError, match="Left femur"):
        read_review(path)


def test_the_dark_line_between_two_named_bones_becomes_a_joint():
    profile = np.array([200, 200, 600, 250, 600, 200, 100, 200, 200], float)
    scan = Volume.axial(np.tile(profile, (5, 5, 1)), 1.5, (0, 0, 0))
    bones = np.tile(np.where(np.arange(9) < 3, HIP, FEMUR).astype("u1"), (5, 5, 1))
    tissues = np.full(scan.shape, Tissue.BONE, np.uint8)
    model_names.open_joints(None, scan, tissues, bones, {})
    assert tissues[2, 2].tolist() == [Tissue.BONE] * 3 + [Tissue.JOINT] + [Tissue.BONE] * 5


def test_strays_leave_the_mask_unless_they_may_be_the_hyoid():
    scan = Volume.axial(np.zeros((60, 3, 3)), 3, (0, 0, 0))
    bones = np.zeros(scan.shape, np.uint8)
    bones[55:], bones[[5, 48]] = LABEL_OF_BONE["skull", None], model_names.STRAY_LABEL
    tissues = (bones > 0) * np.uint8(Tissue.BONE)
    model_names.drop_strays(scan, tissues, bones)
    assert (tissues[5] == Tissue.MISTAKEN).all() and (tissues[48] == Tissue.BONE).all()
