"""nibabel, which follows the format, is the reference."""

import gzip
import os
import subprocess
import sys

import nibabel
import numpy as np
import pytest
import SimpleITK as sitk
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from bone_masking.bone_mask import BoneMask
from bone_masking.mask_files import write_mask
from samples import assert_same, stored_as
from vertebra_labeler.errors import ScanError
from vertebra_labeler.reading import Scan, open_scan, read_scan
from vertebra_labeler.reading.itk_images import to_volume
from vertebra_labeler.reading.nifti import with_header_of
from vertebra_labeler.reading.nifti_header import affines_of, grid_header, parse_header
from vertebra_labeler.shared.base.volume import Volume

GRID_FIELDS = ["dim", "pixdim", "xyzt_units", "qform_code", "sform_code"]
GRID_FIELDS += [f"quatern_{letter}" for letter in "bcd"]
GRID_FIELDS += [f"{name}_{axis}" for name in ("qoffset", "srow") for axis in "xyz"]


def in_ras(affine):
    return np.diag([-1, -1, 1, 1]) @ affine[:, ::-1][:, [1, 2, 3, 0]]


def moved(volume, millimetres):
    return Volume(volume.voxels, volume.affine + np.outer([millimetres, 0, 0, 0], [0, 0, 0, 1]))


def save(path, sform, qform, sform_code=2, qform_code=1):
    """Writes the voxels of `sform`, with the two volumes' affines as the two forms."""
    image = nibabel.Nifti1Image(sform.voxels.T, None)
    image.set_qform(in_ras(qform.affine), qform_code)
    image.set_sform(in_ras(sform.affine), sform_code)
    image.header["descrip"] = "Mrs Smith"
    image.to_filename(path)
    return path


def mask_of(volume):
    return BoneMask(volume.with_voxels((volume.voxels > 250).astype(np.uint8)))


@st.composite
def grids(draw):
    angles = st.one_of(st.sampled_from([0, 90, 180, 270]), st.floats(0, 360))
    rotation = Rotation.from_euler("xyz", draw(st.tuples(angles, angles, angles)), degrees=True)
    affine = np.eye(4)
    affine[:3, :3] = rotation.as_matrix() * [draw(st.sampled_from([2.5, -2.5])), 0.7, 0.9]
    affine[:3, 3] = draw(st.tuples(*[st.floats(-500, 500)] * 3))
    return Volume(np.zeros((8, 9, 10), np.uint8), affine)


@given(grids())
def test_any_qform_is_read_as_nibabel_reads_it(grid):
    header = nibabel.Nifti1Header()
    header.set_data_shape(grid.shape[::-1])
    header.set_qform(in_ras(grid.affine), 1)
    (affine,) = affines_of(parse_header(header.binaryblock)).values()
    np.testing.assert_allclose(affine, grid.affine, atol=3e-3)


@given(grids())
def test_any_grid_is_written_into_both_forms(grid):
    header = nibabel.Nifti1Header(grid_header(grid).tobytes()[:348], "<", check=False)
    assert header["qform_code"] == header["sform_code"] == 1
    np.testing.assert_allclose(header.get_sform(), in_ras(grid.affine), atol=1e-4)
    np.testing.assert_allclose(header.get_qform(), in_ras(grid.affine), atol=3e-3)


@pytest.mark.parametrize("sform_code", [1, 2, 4])
def test_the_sform_counts_and_a_qform_that_disagrees_is_named(small, tmp_path, sform_code):
    scan = open_scan(save(tmp_path / "a.nii", small, moved(small, 30), sform_code))
    assert_same(scan.volume, small)
    assert "sform and qform disagree by up to 30.0 mm" in scan.note


@pytest.mark.parametrize(("codes", "shift"), [((0, 1), 30), ((2, 0), 0)])
def test_a_form_whose_code_is_zero_is_passed_over(small, tmp_path, codes, shift):
    scan = open_scan(save(tmp_path / "a.nii", small, moved(small, 30), *codes))
    assert_same(scan.volume, moved(small, shift))
    assert scan.note == ""


def test_a_file_with_neither_form_is_placed_as_itk_places_it(small, tmp_path):
    scan = open_scan(save(tmp_path / "a.nii", small, small, 0, 0))
    assert_same(scan.volume, to_volume(sitk.ReadImage(tmp_path / "a.nii")))
    assert "no usable sform or qform" in scan.note


def test_a_pixdim_that_disagrees_with_the_sform_is_named(small, tmp_path):
    unit_spacing = Volume.axial(small.voxels, 1, np.zeros(3))
    scan = open_scan(save(tmp_path / "a.nii", small, unit_spacing, qform_code=0))
    assert_same(scan.volume, small)
    assert "sform and pixdim disagree" in scan.note


def test_metres_and_the_other_byte_order_read_the_same(small, tmp_path):
    header = nibabel.Nifti1Header(endianness=">")
    header.set_xyzt_units("meter")
    header.set_data_dtype(">i2")
    affine = np.diag([0.001, 0.001, 0.001, 1]) @ in_ras(small.affine)
    nibabel.Nifti1Image(small.voxels.T, affine, header).to_filename(tmp_path / "a.nii")
    assert_same(read_scan(tmp_path / "a.nii"), small)


@pytest.mark.parametrize(("written", "named"), [("a.nii", "b.nii.gz"), ("a.nii.gz", "b.nii")])
def test_compression_is_told_by_content(small, tmp_path, written, named):
    assert_same(read_scan(save(tmp_path / written, small, small).rename(tmp_path / named)), small)


def test_nifti_2_is_named(small, tmp_path):
    nibabel.Nifti2Image(small.voxels.T, in_ras(small.affine)).to_filename(tmp_path / "a.nii.gz")
    with pytest.raises(ScanError, match=r"NIfTI-2.*save it as NIfTI-1"):
        read_scan(tmp_path / "a.nii.gz")


@pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's limits")
def test_too_little_memory_is_named(tmp_path):
    header = nibabel.Nifti1Header()
    header.set_data_shape((1000, 1000, 1000))
    (tmp_path / "a.nii.gz").write_bytes(gzip.compress(header.binaryblock))
    (tmp_path / "a.nrrd").write_text(
        "NRRD0004\ntype: float\ndimension: 3\nsizes: 1000 1000 1000\nendian: little\n"
        "encoding: raw\n\n"
    )
    script = (
        "import resource, sys; from vertebra_labeler.reading import read_scan\n"
        "resource.setrlimit(resource.RLIMIT_DATA, (1 << 30,) * 2)\n"
        "for name in sys.argv[1:]:\n"
        "    try: read_scan(name)\n"
        "    except Exception as error: print(error)"
    )
    printed = subprocess.check_output([sys.executable, "-c", script, *tmp_path.iterdir()])
    assert printed.count(b"too little memory") == 2


def test_reading_leaves_itks_environment_alone(small, tmp_path):
    script = (
        "import os, sys; from vertebra_labeler.reading import read_scan; read_scan(sys.argv[1]);"
        "print([name for name in os.environ if name.startswith('ITK')])"
    )
    environment = {name: value for name, value in os.environ.items() if not name.startswith("ITK")}
    command = [sys.executable, "-c", script, save(tmp_path / "a.nii", small, small)]
    assert subprocess.check_output(command, env=environment).strip() == b"[]"


@pytest.mark.parametrize("way", ["mask alone", "reoriented, with its scan", "read by ITK"])
def test_a_mask_repeats_its_scans_header(small, tmp_path, way):
    stored = stored_as(small, "PIR")
    path, output = save(tmp_path / "ct.nii", stored, moved(stored, 30)), tmp_path / "mask.nii.gz"
    if way == "mask alone":
        write_mask(output, mask_of(open_scan(path).volume))
    elif way == "read by ITK":
        volume = to_volume(sitk.ReadImage(path))
        write_mask(output, mask_of(volume), Scan(with_header_of(path, volume)))
    else:
        write_mask(output, mask_of(read_scan(path)), open_scan(path))
    scan, mask = nibabel.load(path), nibabel.load(output)
    for name in GRID_FIELDS:
        np.testing.assert_array_equal(mask.header[name], scan.header[name], name)
    np.testing.assert_array_equal(mask.dataobj, scan.get_fdata() > 250)
    assert b"Smith" not in mask.header.binaryblock


def test_a_mask_that_has_left_its_scans_grid_keeps_its_own(small, tmp_path):
    scan = open_scan(save(tmp_path / "ct.nii", small, small))
    write_mask(tmp_path / "mask.nii", mask_of(moved(small, 5)), scan)
    written = nibabel.load(tmp_path / "mask.nii").affine
    np.testing.assert_allclose(written, in_ras(moved(small, 5).affine), atol=1e-4)


def test_itk_opens_a_mask_whose_grid_is_skewed_by_rounding(small, tmp_path):
    skewed = Volume(small.voxels, small.affine + np.outer([0, 0.002, 0, 0], [1, 0, 0, 0]))
    write_mask(tmp_path / "mask.nii", mask_of(skewed))
    opened = to_volume(sitk.ReadImage(tmp_path / "mask.nii"))
    np.testing.assert_allclose(opened.corners(), skewed.corners(), atol=0.2)
