import nibabel
import nrrd
import numpy as np

from bone_masking import mask_bones
from bone_masking.bone_mask import BoneMask
from bone_masking.mask_files import write_mask
from vertebra_labeler.reading.image_files import write_image_file
from vertebra_labeler.shared.base.volume import Volume


def test_a_tilted_mask_keeps_its_grid_in_both_formats(block_mask, tmp_path):
    affine = block_mask.labels.affine.copy()
    affine[2, 1] = 0.4
    mask = BoneMask(Volume(block_mask.labels.voxels, affine))
    for name in ("a.nii.gz", "a.seg.nrrd"):
        write_mask(tmp_path / name, mask)
    image, (voxels, header) = (
        nibabel.load(tmp_path / "a.nii.gz"),
        nrrd.read(str(tmp_path / "a.seg.nrrd")),
    )
    np.testing.assert_allclose(
        np.diag([-1, -1, 1, 1]) @ image.affine[:, [2, 1, 0, 3]], affine, atol=1e-4
    )
    np.testing.assert_allclose(header["space directions"][::-1].T, affine[:3, :3])
    assert np.array_equal(np.asarray(image.dataobj), voxels) and np.array_equal(
        voxels.T, mask.labels.voxels
    )


def test_the_mask_of_a_path_repeats_both_forms_without_being_given_the_scan(small, tmp_path):
    write_image_file(tmp_path / "plain.nii", small)
    scan = nibabel.load(tmp_path / "plain.nii")
    scan.set_sform(scan.affine + np.outer([30, 0, 0, 0], [0, 0, 0, 1]), "aligned")
    scan.to_filename(tmp_path / "ct.nii")
    write_mask(tmp_path / "mask.nii", mask_bones(tmp_path / "ct.nii", device="cpu"))
    mask = nibabel.load(tmp_path / "mask.nii")
    np.testing.assert_equal(mask.get_sform(coded=True), scan.get_sform(coded=True))
    np.testing.assert_equal(mask.get_qform(coded=True), scan.get_qform(coded=True))
