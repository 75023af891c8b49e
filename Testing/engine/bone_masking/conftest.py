import numpy as np
import pytest

from bone_masking.mask_files import write_mask
from bone_masking.masker import Masker
from vertebra_labeler.outputs.markups import write_markups
from vertebra_labeler.reading.image_files import write_image_file


@pytest.fixture(scope="module")
def masker():
    return Masker(device="cpu")


@pytest.fixture(scope="module")
def block_mask(masker, block):
    return masker.mask(block)


@pytest.fixture(scope="module")
def masked_corpus(tmp_path_factory, masker, block, sample_labelling):
    folder, mask = (
        tmp_path_factory.mktemp("masked"),
        masker.mask(block, centres=sample_labelling.centres, vertebrae=True),
    )
    for name in ("one", "two", "plain"):
        write_markups(folder / "scans" / name / "centres.mrk.json", sample_labelling)
        write_image_file(folder / "scans" / name / "ct.nii.gz", block)
    for name in ("one", "two"):
        write_mask(folder / "scans" / name / "bone.nii.gz", mask)
        vertebrae = np.where(np.isin(mask.labels.voxels, (14, 15, 16)), mask.labels.voxels, 0)
        write_image_file(folder / "scans" / name / "vertebrae.nii.gz", block.with_voxels(vertebrae))
    (folder / "cases.csv").write_text("case,split\ntwo,validation\n")
    return folder
