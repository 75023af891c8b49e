import gzip
import json
import os

import numpy as np
import pytest
import SimpleITK as sitk

from dicom_writer import write_series
from samples import assert_same
from vertebra_labeler.errors import ScanError, UserError
from vertebra_labeler.reading import open_scan, read_scan
from vertebra_labeler.reading.image_files import write_image_file
from vertebra_labeler.reading.itk_images import to_image
from vertebra_labeler.shared.base.centre_files import read_centres
from vertebra_labeler.shared.base.volume import Volume


def tilted(volume):
    affine = volume.affine.copy()
    affine[:3, 1] = volume.spacing[1] * np.array([0, np.cos(0.3), np.sin(0.3)])
    return Volume(volume.voxels, affine)


@pytest.mark.parametrize("ending", [".nii", ".nii.gz", ".nrrd", ".nhdr", ".mha", ".mhd"])
@pytest.mark.parametrize("axes", ["LPS", "RAI", "PIR"])
def test_every_format_and_axis_order_reads_the_same(small, tmp_path, ending, axes):
    sitk.WriteImage(sitk.DICOMOrient(to_image(small), axes), tmp_path / f"scan{ending}")
    assert_same(read_scan(tmp_path / f"scan{ending}"), small)


@pytest.mark.parametrize(
    "name", ["SCAN.NII.GZ", "scan.Nii.gz", "scan.NII", "SCAN.NRRD", "scan.MHA", "é 脊.nii.gz"]
)
def test_the_case_and_letters_of_a_name_do_not_matter(small, tmp_path, name):
    clean = tmp_path / f"clean.{name.split('.', 1)[1].lower()}"
    write_image_file(clean, small)
    assert_same(read_scan(clean.rename(tmp_path / name)), small)


def test_a_compressed_file_is_not_mixed_up_with_its_namesake(small, tmp_path):
    write_image_file(tmp_path / "scan.nii", small.with_voxels(small.voxels[::-1]))
    write_image_file(tmp_path / "scan.nii.gz", small)
    assert_same(read_scan(tmp_path / "scan.nii.gz"), small)


def test_a_fourth_axis_of_length_one_is_dropped(small):
    assert_same(read_scan(sitk.JoinSeries([to_image(small)])), small)


def test_a_nifti_file_keeps_its_gantry_tilt(small, tmp_path):
    write_image_file(path := tmp_path / "scan.nii", small)
    rows = (tilted(small).affine[:3, [2, 1, 0, 3]] * [[-1], [-1], [1]]).astype("<f4")
    content = bytearray(path.read_bytes())
    content[280:328] = rows.tobytes()
    path.write_bytes(content)
    assert_same(read_scan(path), tilted(small))


def test_a_tilted_volume_is_written_in_place(small, tmp_path):
    ramp = tilted(small).with_voxels(tilted(small).points()[..., 2])
    write_image_file(tmp_path / "scan.nii.gz", ramp)
    middle = read_scan(tmp_path / "scan.nii.gz").around(ramp.corners().mean(0), 5)
    np.testing.assert_allclose(middle.voxels, middle.points()[..., 2], atol=0.01)


def test_a_published_skewed_header_reads(corpus):
    skewed, clean = (
        read_scan(corpus / name)
        for name in ("awkward/s0002_skewed_header.nii.gz", "scans/s0002/ct.nii.gz")
    )
    np.testing.assert_allclose(skewed.corners(), clean.corners(), atol=0.5)


@pytest.mark.parametrize("ending", [".nii", ".nii.gz", ".nrrd", ".mha"])
def test_a_truncated_file_is_refused(small, tmp_path, ending):
    write_image_file(path := tmp_path / f"scan{ending}", small)
    os.truncate(path, path.stat().st_size - 2000)
    with pytest.raises(ScanError, match="truncated"):
        read_scan(path)


def test_a_huge_file_is_refused_from_its_header(small, tmp_path):
    write_image_file(path := tmp_path / "scan.nii", small)
    header = bytearray(path.read_bytes()[:352])
    header[42:48] = np.array([4000] * 3, "<i2").tobytes()
    path.with_suffix(".nii.gz").write_bytes(gzip.compress(header))
    path.unlink()
    with pytest.raises(ScanError, match="the limit is"):
        read_scan(path.with_suffix(".nii.gz"))


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda hu: hu + 1024, "not in Hounsfield units"),
        (lambda hu: np.where(hu > -1000, hu + 1024, -2000), "about 1000 too high"),
        (lambda hu: np.abs(hu + 1000) / 4, "MRI"),
        (lambda hu: (hu - hu.mean()) / hu.std(), "not a CT in Hounsfield units"),
        (lambda hu: hu * np.nan, "NaN"),
    ],
)
def test_other_intensities_are_named(sample, change, cause):
    with pytest.raises(ScanError, match=cause):
        read_scan(to_image(sample.with_voxels(change(sample.voxels.astype(np.float32)))))


def test_a_dicom_series_reads_beside_a_scout_and_stray_files(small, tmp_path):
    write_series(tmp_path / "study" / "ct", tilted(small))
    write_series(tmp_path / "study", small, [0], ImageType=["ORIGINAL", "PRIMARY", "LOCALIZER"])
    (tmp_path / "README.txt").write_text("Not an image")
    assert_same(read_scan(tmp_path), tilted(small))


def test_a_missing_slice_is_interpolated_and_never_closed_up(small, tmp_path):
    expected = small.voxels.copy()
    expected[7] = np.round(small.voxels[[6, 8]].mean(0))
    read = read_scan(write_series(tmp_path, small, [*range(7), *range(8, 20)]))
    np.testing.assert_allclose(read.voxels, expected, atol=1)
    np.testing.assert_allclose(read.corners(), small.corners(), atol=0.01)


@pytest.mark.parametrize(
    ("slices", "tags", "cause"),
    [
        ([*range(7), *range(13, 20)], {}, "gap of 18 mm"),
        (range(9), {"Modality": "MR"}, "MRI"),
        ([3], {}, "single slice"),
    ],
)
def test_an_unusable_series_names_its_fault(small, tmp_path, slices, tags, cause):
    with pytest.raises(ScanError, match=cause):
        read_scan(write_series(tmp_path, small, slices, **tags))


def test_several_series_are_listed(small, tmp_path):
    write_series(tmp_path / "a", small, SeriesNumber=2)
    write_series(tmp_path / "b", small, range(9), SeriesNumber=5)
    with pytest.raises(ScanError, match="series 2 with 20 slices, series 5 with 9"):
        read_scan(tmp_path)


@pytest.mark.parametrize("length", [500, 5000])
def test_a_truncated_slice_is_named(small, tmp_path, length):
    os.truncate(write_series(tmp_path, small) / "IM4", length)
    with pytest.raises(ScanError, match="IM4 is truncated"):
        read_scan(tmp_path)


def test_markups_read_in_ras_out_of_order_and_in_lower_case(tmp_path):
    points = [{"label": "l1 ", "position": [1, 2, 3]}, {"label": "T12", "position": [4, 5, 6]}]
    document = {"markups": [{"coordinateSystem": "RAS", "controlPoints": points}]}
    (path := tmp_path / "points.mrk.json").write_text(json.dumps(document), "utf-8-sig")
    assert [(level, *point) for level, point in read_centres(path).items()] == [
        ("T12", -4, -5, 6),
        ("L1", -1, -2, 3),
    ]
    path.write_text(json.dumps(document).replace("T12", "L1"))
    with pytest.raises(UserError, match="more than one L1"):
        read_centres(path)


@pytest.mark.parametrize(("origin", "is_noted"), [((0, 0, 0), True), ((-40, -50, 0), False)])
def test_a_geometry_that_may_be_lost_is_noted(small, origin, is_noted):
    image = sitk.GetImageFromArray(small.voxels)
    image.SetOrigin(origin)
    assert ("lost header" in open_scan(image).note) is is_noted
