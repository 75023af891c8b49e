import numpy as np
import pytest
import torch

from bone_masking.nets import bone
from bone_masking.nets.networks import BoneNetwork
from bone_masking.supervoxels.channels import LOGIT_STEP
from bone_masking.supervoxels.grid import working_scan
from bone_masking.training import patches
from bone_masking.training.examples import Example, Tissue
from vertebra_labeler.shared.base.corpus import Case
from vertebra_labeler.shared.base.volume import Volume
from vertebra_labeler.shared.fitting.cache import encoded


def test_slabs_give_what_one_pass_gives(masker, block, monkeypatch):
    network, working = masker.networks["bone"], working_scan(block).voxels
    whole = bone.bone_logits(network, working)
    monkeypatch.setattr(bone, "_SLAB_VOXELS", working.size // 3)
    assert ((bone.bone_logits(network, working) > 0) != (whole > 0)).sum() < 0.005 * (
        whole > 0
    ).sum()


@pytest.mark.parametrize("shape", [(2, 2, 2), (3, 41, 9), (33, 8, 70)])
def test_any_shape_gets_a_logit_for_each_voxel(shape):
    network = BoneNetwork(4).eval()
    torch.nn.init.zeros_(network.head.weight)
    torch.nn.init.ones_(network.head.bias)
    logits = bone.bone_logits(network, np.zeros(shape, np.int16))
    assert logits.shape == shape and (logits * LOGIT_STEP == 1).all()


def test_a_patchs_overview_lies_around_it():
    """Each cell of the overview's middle has the bone of the patch's voxels in the same place."""
    voxels = np.zeros((90, 90, 90), np.float32)
    voxels[30:50, 20:70, 40:64] = 800
    scan = Volume.axial(voxels, 1.5, np.zeros(3))
    known = scan.with_voxels((voxels > 0) * np.uint8(Tissue.BONE))
    case = Case("block", "scans", "train", True, 1)
    source = patches.Source(Example(case, "reference", {}, encoded(scan), known, None))
    random = np.random.default_rng(0)
    for _ in range(8):
        drawn = patches.draw(source, random)
        cells = torch.nn.functional.avg_pool3d(drawn["target"], 8)[0]
        assert (cells - drawn["coarse target"][9:15, 9:15, 9:15]).abs().max() < 0.25
