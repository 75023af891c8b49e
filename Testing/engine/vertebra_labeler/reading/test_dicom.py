import subprocess
import sys

import nibabel
import numpy as np
import pydicom
import pytest
from pydicom.fileset import FileSet
from pydicom.uid import JPEGLSLossless, RLELossless, generate_uid

from dicom_writer import write_multiframe, write_series
from samples import assert_same, stored_as
from vertebra_labeler.errors import ScanError
from vertebra_labeler.reading import open_scan, read_scan
from vertebra_labeler.shared.base.volume import Volume

UID = generate_uid()


@pytest.mark.parametrize("axes", ["RPI", "PIR", "LIP"], ids=["feet first", "sagittal", "coronal"])
def test_any_plane_reads_the_same(small, tmp_path, axes):
    assert_same(read_scan(write_series(tmp_path, stored_as(small, axes))), small)


@pytest.mark.parametrize("syntax", [RLELossless, JPEGLSLossless])
def test_compressed_slices_read_the_same(small, tmp_path, syntax):
    for path in write_series(tmp_path, small).iterdir():
        image = pydicom.dcmread(path)
        image.compress(syntax)
        image.save_as(path)
    assert_same(read_scan(tmp_path), small)


def test_a_disc_with_a_dicomdir_and_radiotherapy_files(small, tmp_path):
    tags = {
        "PatientID": "1",
        "StudyDate": "20200101",
        "StudyTime": "1200",
        "StudyID": "1",
        "SeriesNumber": 2,
    }
    files = FileSet()
    for path in write_series(tmp_path / "loose", small, **tags).iterdir():
        files.add(path)
    files.write(tmp_path / "disc")
    write_series(tmp_path / "disc", small, range(8), "RD", Modality="RTDOSE")
    plan = pydicom.Dataset()
    plan.SOPClassUID, plan.SOPInstanceUID, plan.Modality = pydicom.uid.RTPlanStorage, UID, "RTPLAN"
    plan.save_as(tmp_path / "disc" / "RP.dcm", implicit_vr=True, enforce_file_format=True)
    for path in (
        tmp_path / "disc",
        tmp_path / "disc" / "DICOMDIR",
        tmp_path,
    ):  # The last has all twice.
        assert_same(read_scan(path), small)


def test_enhanced_frames_go_where_they_say_with_their_own_scale(small, tmp_path):
    frames = np.random.default_rng(0).permutation(20).tolist()
    assert_same(read_scan(write_multiframe(tmp_path / "a", small, frames)), small)
    with pytest.raises(ScanError, match="gap of"):
        read_scan(write_multiframe(tmp_path / "b", small, [*range(6), *range(14, 20)]))


@pytest.mark.parametrize(
    "told_by", ["acquisition", "instance number", "interleaved", "offset", "offset alone", "time"]
)
def test_one_whole_phase_is_taken_and_named(small, tmp_path, told_by):
    later = small.with_voxels(small.voxels + 30)
    if told_by in ("offset", "offset alone", "time"):
        later = Volume(later.voxels, small.affine + np.outer([0, 0, 1, 0], [0, 0, 0, 1]))
    for phase, volume in enumerate((small, later)):
        tags = {"SeriesInstanceUID": UID, "SeriesNumber": 4}
        tags |= {"AcquisitionNumber": phase + 1} if told_by in ("acquisition", "offset") else {}
        tags |= {"AcquisitionTime": f"12{phase:02}00"} if told_by == "time" else {}
        if told_by in ("interleaved", "time"):
            for index in range(20):
                write_series(tmp_path, volume, [index], first_number=2 * index + phase, **tags)
        else:
            write_series(tmp_path, volume, None, f"P{1 - phase}", 20 * phase, **tags)
    assert "Used phase 1 of 2" in open_scan(tmp_path).note
    assert_same(read_scan(tmp_path), small)
    assert_same(read_scan(tmp_path, "4:2"), later)


def test_the_longest_phase_is_taken(small, tmp_path):
    write_series(
        tmp_path,
        small.with_voxels(small.voxels + 30),
        range(5, 14),
        "A",
        SeriesInstanceUID=UID,
        AcquisitionNumber=1,
    )
    write_series(tmp_path, small, None, "B", 30, SeriesInstanceUID=UID, AcquisitionNumber=2)
    assert_same(read_scan(tmp_path), small)
    assert "phase 2 of 2 (acquisition 2)" in open_scan(tmp_path).note


@pytest.mark.parametrize("numbers", [(1, 1), (1, 2)])
def test_passes_that_overlap_in_part_are_not_spliced(small, tmp_path, numbers):
    write_series(
        tmp_path, small, range(7, 20), "A", SeriesInstanceUID=UID, AcquisitionNumber=numbers[0]
    )
    write_series(
        tmp_path,
        small.with_voxels(small.voxels + 30),
        range(11),
        "B",
        30,
        SeriesInstanceUID=UID,
        AcquisitionNumber=numbers[1],
    )
    assert_same(read_scan(tmp_path), small.cropped((7, 0, 0), small.shape))
    assert "phase 1 of 2" in open_scan(tmp_path).note


def test_shuffled_numbers_jitter_and_a_stray_name_change_nothing(small, tmp_path):
    for number, index in enumerate(np.random.default_rng(0).permutation(20)):
        jitter = [1 - 1e-8 * (number % 2), 0, 0, 0, 1, 0]
        write_series(
            tmp_path,
            small,
            [index],
            first_number=number,
            SeriesInstanceUID=UID,
            ImageOrientationPatient=jitter,
        )
    if sys.platform == "linux":
        (tmp_path / "Befund_M\udcfcller.txt").write_text("Latin-1")
    assert_same(read_scan(tmp_path), small)


def test_two_patients_are_never_one_scan_and_no_spacing_is_made_up(small, tmp_path):
    for name, slices in (("a", range(10)), ("b", range(10, 20))):
        write_series(tmp_path / "both" / name, small, slices, SeriesInstanceUID=UID, PatientID=name)
    with pytest.raises(ScanError, match="several CT series"):
        read_scan(tmp_path / "both")
    with pytest.raises(ScanError, match="has no pixel spacing"):
        read_scan(write_series(tmp_path / "bare", small, PixelSpacing=None))


def test_acquisitions_that_meet_are_one_volume(small, tmp_path):
    write_series(tmp_path, small, range(11), "A", SeriesInstanceUID=UID, AcquisitionNumber=1)
    write_series(
        tmp_path, small, range(10, 20), "B", 20, SeriesInstanceUID=UID, AcquisitionNumber=2
    )
    assert_same(read_scan(tmp_path), small)
    assert open_scan(tmp_path).note == ""


def test_a_series_is_picked_by_number_letter_or_uid(small, tmp_path):
    short = small.cropped((0, 0, 0), (9, 999, 999))
    write_series(tmp_path / "a", small, SeriesNumber=2, SeriesDescription="Chest")
    write_series(tmp_path / "b", short, SeriesNumber=2, SeriesInstanceUID=UID)
    with pytest.raises(
        ScanError, match=r"--series among series 2a with 20 slices \(Chest\), series 2b"
    ):
        read_scan(tmp_path)
    for name, expected in (("2A", small), ("2b", short), (UID, short)):
        assert_same(read_scan(tmp_path, name), expected)
    with pytest.raises(ScanError, match="no CT series 7"):
        read_scan(tmp_path, "7")


def test_scale_intercept_and_unsigned_voxels(small, tmp_path):
    affine = np.diag([-1, -1, 1, 1]) @ small.affine[:, [2, 1, 0, 3]]
    image = nibabel.Nifti1Image(((small.voxels.T + 1100) * 2).astype(np.uint16), affine)
    image.header.set_slope_inter(0.5, -1100)
    image.to_filename(tmp_path / "a.nii.gz")
    assert_same(read_scan(tmp_path / "a.nii.gz"), small)


@pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's limits")
@pytest.mark.parametrize("name", ["huge.nrrd", "huge.mha", "dicom"])
def test_a_huge_scan_is_refused_from_its_header_under_caps(small, tmp_path, name):
    (tmp_path / "huge.nrrd").write_text(
        "NRRD0004\ntype: short\ndimension: 3\nsizes: 3000 3000 3000\nspacings: .1 .1 .1\nendian:"
        " little\nencoding: raw\n\n"
    )
    (tmp_path / "huge.mha").write_text(
        "NDims = 3\nDimSize = 3000 3000 3000\nElementSpacing = .1 .1 .1\nElementType = "
        "MET_SHORT\nElementDataFile = LOCAL\n"
    )
    write_series(tmp_path / "dicom", small, Rows=20000, Columns=20000, PixelSpacing=[0.02, 0.02])
    script = (
        "import resource as r, sys; from vertebra_labeler.reading import read_scan;"
        "r.setrlimit(r.RLIMIT_DATA, (1 << 30,) * 2); r.setrlimit(r.RLIMIT_CPU, (20, 20)); "
        "read_scan(sys.argv[1])"
    )
    result = subprocess.run(
        [sys.executable, "-c", script, tmp_path / name], capture_output=True, text=True
    )
    assert "the limit is" in result.stderr
