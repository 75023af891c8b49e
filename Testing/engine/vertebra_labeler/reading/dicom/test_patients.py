import numpy as np
import pytest
from pydicom.uid import generate_uid

from dicom_writer import edit_slices, write_series
from samples import assert_same
from vertebra_labeler.errors import ScanError
from vertebra_labeler.reading import open_scan, read_scan

UID = generate_uid()


@pytest.fixture
def other(sample, small):
    """Another body on the same grid."""
    return small.with_voxels(sample.voxels[90:110, 60:160, 30:110])


@pytest.mark.parametrize(
    ("keyword", "values"),
    [
        ("PatientName", ["A^B", "C^D"]),
        ("PatientName", ["王^东", "赵^明"]),
        ("PatientBirthDate", ["19500101", "19600101"]),
        ("PatientSex", ["F", "M"]),
        ("StudyDate", ["20200101", "20210101"]),
        ("FrameOfReferenceUID", ["1.2.3", "1.2.4"]),
    ],
)
def test_one_field_is_enough_to_tell_two_patients(small, tmp_path, keyword, values):
    for prefix, planes, value in zip("AB", (range(10), range(10, 20)), values, strict=True):
        tags = {"SeriesInstanceUID": UID, "SpecificCharacterSet": "GB18030", keyword: value}
        write_series(tmp_path, small, planes, prefix, **tags)
    with pytest.raises(ScanError, match="several CT series"):
        read_scan(tmp_path)


@pytest.mark.parametrize("second", [range(10, 20), range(20)], ids=["continuing", "overlapping"])
def test_patients_with_equal_headers_in_two_folders_are_two_series(small, other, tmp_path, second):
    def same_uids(image):
        image.InstanceNumber = round(image.ImagePositionPatient[2] + 1000)
        image.SOPInstanceUID = f"1.2.{image.InstanceNumber}"

    edit_slices(write_series(tmp_path / "a", other, range(10), SeriesInstanceUID=UID), same_uids)
    edit_slices(write_series(tmp_path / "b", small, second, SeriesInstanceUID=UID), same_uids)
    folders = [{file.parent.name for file in open_scan(tmp_path, name).files} for name in "ab"]
    assert sorted(folders, key=min) == [{"a"}, {"b"}]


def test_patients_with_equal_headers_far_apart_are_two_series(small, other, tmp_path):
    write_series(tmp_path / "a", small, range(5), SeriesInstanceUID=UID)
    write_series(tmp_path / "b", other, range(15, 20), SeriesInstanceUID=UID)
    with pytest.raises(ScanError, match="several CT series"):
        read_scan(tmp_path)


def test_one_series_without_its_middle_folder_has_a_gap(small, tmp_path):
    write_series(tmp_path / "a", small, range(5), first_number=15, SeriesInstanceUID=UID)
    write_series(tmp_path / "c", small, range(15, 20), SeriesInstanceUID=UID)
    with pytest.raises(ScanError, match="slices are missing"):
        read_scan(tmp_path)


def test_patients_with_equal_headers_in_one_folder_are_refused(small, other, tmp_path):
    write_series(tmp_path, small, range(10), "A", SeriesInstanceUID=UID)
    write_series(tmp_path, other, range(10, 20), "B", SeriesInstanceUID=UID)
    with pytest.raises(ScanError, match="two patients"):
        read_scan(tmp_path)


def test_two_patients_whose_slices_alternate_are_refused(small, other, tmp_path):
    write_series(tmp_path, small, range(0, 20, 2), "A", SeriesInstanceUID=UID)
    write_series(tmp_path, other, range(1, 20, 2), "B", SeriesInstanceUID=UID)
    with pytest.raises(ScanError, match="two patients"):
        read_scan(tmp_path)


def test_two_patients_without_instance_numbers_are_refused(small, other, tmp_path):
    write_series(tmp_path, small, range(10), "A", SeriesInstanceUID=UID, InstanceNumber=1)
    write_series(tmp_path, other, range(10, 20), "B", SeriesInstanceUID=UID, InstanceNumber=1)
    with pytest.raises(ScanError, match="two patients"):
        read_scan(tmp_path)


def test_a_few_slices_of_another_patient_are_refused(small, other, tmp_path):
    write_series(tmp_path / "a", small, range(17), SeriesInstanceUID=UID)
    write_series(tmp_path / "b", other, range(17, 20), SeriesInstanceUID=UID)
    with pytest.raises(ScanError, match="two patients"):
        read_scan(tmp_path)


def test_thick_slices_without_instance_numbers_are_one_body(sample, tmp_path):
    write_series(tmp_path, sample, range(0, 133, 4), InstanceNumber=1)
    np.testing.assert_array_equal(read_scan(tmp_path).voxels, sample.voxels[::4].clip(-1024))


def test_one_patient_in_two_folders_is_one_scan(small, tmp_path):
    write_series(tmp_path / "a", small, range(10), SeriesInstanceUID=UID)
    write_series(tmp_path / "b", small, range(10, 20), SeriesInstanceUID=UID)
    assert_same(read_scan(tmp_path), small)


def test_other_pixels_under_the_same_uids_are_no_copy(small, tmp_path):
    later = small.with_voxels(small.voxels + 30)
    for name, volume in (("a", small), ("b", later)):
        write_series(tmp_path / name, volume, SeriesInstanceUID=UID, SOPInstanceUID="1.2.3")
    assert_same(read_scan(tmp_path, ":2"), later)
