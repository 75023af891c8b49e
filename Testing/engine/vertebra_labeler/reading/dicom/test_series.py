import os

import pytest
from pydicom.uid import generate_uid

from dicom_writer import edit_slices, write_multiframe, write_series
from samples import assert_same
from vertebra_labeler.errors import ScanError
from vertebra_labeler.reading import open_scan, read_scan
from vertebra_labeler.reading.dicom.series import SeveralSeriesError

UID = generate_uid()


@pytest.mark.parametrize("length", [0, 140, 300, 500, 700, 900, 5000])
def test_a_damaged_file_of_another_series_blocks_nothing(small, tmp_path, length):
    write_series(tmp_path, small, SeriesNumber=2)
    write_series(tmp_path, small, range(6), "other", SeriesNumber=3)
    os.truncate(tmp_path / "other3", length)
    assert_same(read_scan(tmp_path, "2"), small)


def test_a_faulty_multiframe_file_blocks_only_itself(small, tmp_path):
    write_series(tmp_path, small, SeriesNumber=2)
    write_multiframe(tmp_path / "frames", small, range(6), PerFrameFunctionalGroupsSequence=[])
    assert_same(read_scan(tmp_path, "2"), small)


def test_an_end_slice_that_is_cut_off_anywhere_is_never_lost_in_silence(small, tmp_path):
    last = write_series(tmp_path, small, range(6)) / "IM0"
    for length in [*range(1100, 131, -29), 0]:
        os.truncate(last, length)
        try:
            said = open_scan(tmp_path).note
        except ScanError as error:
            said = str(error)
        assert "IM0 " in said or "may be lost slices: 1" in said, length


def test_an_end_slice_without_a_position_is_named(small, tmp_path):
    write_series(tmp_path, small, range(19), SeriesInstanceUID=UID)
    write_series(tmp_path, small, [19], "last", SeriesInstanceUID=UID, ImagePositionPatient=None)
    with pytest.raises(ScanError, match="last0 has no position"):
        read_scan(tmp_path)


def test_slices_on_another_grid_are_counted(small, tmp_path):
    write_series(tmp_path, small, range(17), SeriesInstanceUID=UID)
    write_series(tmp_path, small, range(17, 20), "B", SeriesInstanceUID=UID, PixelSpacing=[1, 1])
    assert "another grid or patient, left out: 3" in open_scan(tmp_path).note


def test_the_overlap_of_joined_passes_is_counted(small, tmp_path):
    write_series(tmp_path, small, range(12), "A", SeriesInstanceUID=UID)
    write_series(tmp_path, small, range(9, 20), "B", 30, SeriesInstanceUID=UID)
    scan = open_scan(tmp_path)
    assert_same(scan.volume, small)
    assert scan.note == "Left out 3 slices where its passes overlap."


def test_a_series_uid_for_each_slice_is_named(small, tmp_path):
    write_series(tmp_path, small)
    edit_slices(tmp_path, lambda image: setattr(image, "SeriesInstanceUID", generate_uid()))
    with pytest.raises(ScanError, match="no two of its 20 CT slices share a series UID"):
        read_scan(tmp_path)


def test_slices_that_are_all_too_far_apart_are_not_called_missing(small, tmp_path):
    with pytest.raises(ScanError, match="thinner slices"):
        read_scan(write_series(tmp_path, small, range(0, 20, 5)))


@pytest.mark.parametrize("name", ["2", "2.0", "02", " 2 "])
def test_a_series_number_may_be_spelt_as_a_spreadsheet_does(small, tmp_path, name):
    assert open_scan(write_series(tmp_path, small, SeriesNumber=2), name).series == "2"


def test_a_scan_knows_its_phase(small, tmp_path):
    for number in (1, 2):
        tags = {"SeriesInstanceUID": UID, "SeriesNumber": 4, "AcquisitionNumber": number}
        write_series(tmp_path, small, None, f"P{number}", **tags)
    assert [open_scan(tmp_path, name).series for name in (None, "4:2")] == ["4:1", "4:2"]


def test_the_list_of_series_also_comes_without_descriptions(small, tmp_path):
    for number in (2, 3):
        write_series(tmp_path / str(number), small, SeriesNumber=number, SeriesDescription="Smith")
    with pytest.raises(SeveralSeriesError, match="Smith") as caught:
        read_scan(tmp_path)
    assert caught.value.without_descriptions.endswith("2 with 20 slices, series 3 with 20 slices")
