import csv
import json
import shutil
import subprocess
import sys

import nibabel
import numpy as np
import pydicom
import pytest
import SimpleITK as sitk
from pydicom.fileset import FileSet
from pydicom.uid import JPEGLSLossless, RLELossless, generate_uid

from bone_masking.bone_mask import BoneMask
from bone_masking.cli import main as bone_masking
from bone_masking.mask_files import write_mask
from bone_masking.segments import Segment
from dicom_writer import write_multiframe, write_series
from samples import assert_same
from vertebra_labeler import __version__
from vertebra_labeler.cli import main
from vertebra_labeler.errors import ScanError, UserError
from vertebra_labeler.labelling import Labelling, Vertebra
from vertebra_labeler.outputs import write_labelling
from vertebra_labeler.reading import open_scan, read_scan
from vertebra_labeler.reading.itk_images import to_image, to_volume
from vertebra_labeler.shared.base.centre_files import read_doubtful, read_landmarks
from vertebra_labeler.shared.base.volume import Volume

UID = generate_uid()


def stored_as(volume, axes):
    return to_volume(sitk.DICOMOrient(to_image(volume), axes))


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


def made_labelling(volume):
    first, second = (tuple(volume.to_lps(volume.shape * share)) for share in (0.7, 0.3))
    return Labelling(
        (Vertebra("L5", first, 0.999, True), Vertebra("S1", second, 0.6, False)), model="abc123"
    )


def content_items(dataset, kind):
    for item in dataset.get("ContentSequence", ()):
        yield from [item] if item.ValueType == kind else ()
        yield from content_items(item, kind)


@pytest.mark.parametrize("axes", ["LPS", "PIR"])
def test_centres_come_back_to_the_same_place_from_every_format(small, tmp_path, axes):
    scan, labelling = (
        open_scan(write_series(tmp_path / "ct", stored_as(small, axes))),
        made_labelling(small),
    )
    expected = np.array(list(labelling.centres.values()))
    for name in ("a.mrk.json", "a_ctd.json", "a.csv", "a.dcm"):
        write_labelling(tmp_path / name, labelling, scan)
        content = (tmp_path / name).read_bytes()
        assert b"abc123" in content and __version__.encode() in content
        assert (b"Phantom" in content) == name.endswith(".dcm")
        with pytest.raises(UserError, match="may hold corrections"):
            write_labelling(tmp_path / name, labelling, scan)
        if not name.endswith(".dcm"):
            np.testing.assert_allclose(
                list(read_landmarks(tmp_path / name, scan.volume).values()), expected, atol=0.01
            )
            assert read_doubtful(tmp_path / name) == {"S1"}

    rows = list(csv.DictReader((tmp_path / "a.csv").read_text().splitlines()))
    np.testing.assert_allclose(
        [[float(row[f"{a}_mm"]) for a in ("left", "posterior", "superior")] for row in rows],
        expected,
        atol=0.01,
    )
    sitk.WriteImage(to_image(scan.volume), tmp_path / "ct.nii")
    head, *points = json.loads((tmp_path / "a_ctd.json").read_bytes())
    affine = nibabel.load(tmp_path / "ct.nii").affine
    assert tuple(head["direction"]) == nibabel.aff2axcodes(affine) and [
        p["label"] for p in points
    ] == [24, 26]
    ras = nibabel.affines.apply_affine(affine, [[p["X"], p["Y"], p["Z"]] for p in points])
    np.testing.assert_allclose(ras * [-1, -1, 1], expected, atol=0.01)

    report, source = pydicom.dcmread(tmp_path / "a.dcm"), pydicom.dcmread(scan.files[0])
    places = list(content_items(report, "SCOORD3D"))
    np.testing.assert_allclose([place.GraphicData for place in places], expected, atol=0.01)
    assert places[0].ReferencedFrameOfReferenceUID == source.FrameOfReferenceUID
    assert {"L5", "S1?"} <= {item.TextValue for item in content_items(report, "TEXT")}
    codes = {item.ConceptCodeSequence[0].CodeValue for item in content_items(report, "CODE")}
    assert "49668003" in codes and "65985001" not in codes
    (series,) = (
        report.CurrentRequestedProcedureEvidenceSequence[0].ReferencedSeriesSequence
        if "CurrentRequestedProcedureEvidenceSequence" in report
        else report.PertinentOtherEvidenceSequence[0].ReferencedSeriesSequence
    )
    assert series.SeriesInstanceUID == source.SeriesInstanceUID


@pytest.mark.parametrize("kind", ["axial", "sagittal", "tilted and uneven", "multi-frame"])
def test_a_segmentation_comes_back_to_the_same_place(small, tmp_path, kind):
    volume = stored_as(small, "PIR") if kind == "sagittal" else small
    if kind == "multi-frame":
        source = write_multiframe(tmp_path / "ct", volume, range(19, -1, -1))
    elif kind == "tilted and uneven":
        volume = Volume(small.voxels, small.affine + np.outer([0, 0.8, 0, 0], [1, 0, 0, 0]))
        source = write_series(tmp_path / "ct", volume, [*range(7), *range(8, 20)])
    else:
        source = write_series(tmp_path / "ct", volume)
    scan = open_scan(source)
    labels = np.select([scan.volume.voxels > 500, scan.volume.voxels > 250], [100, 20]).astype(
        np.uint8
    )
    write_mask(
        tmp_path / "seg.dcm",
        BoneMask(
            scan.volume.with_voxels(labels), (Segment(100), Segment.vertebra("L1", True)), "abc123"
        ),
        scan,
    )

    written, found = pydicom.dcmread(tmp_path / "seg.dcm"), np.zeros_like(labels)
    described = [
        (s.SegmentLabel, s.SegmentedPropertyTypeCodeSequence[0].CodeValue)
        for s in written.SegmentSequence
    ]
    assert described == [("Bone", "272673000"), ("L1", "66794005")]
    assert written.ReferencedSeriesSequence[0].SeriesInstanceUID == scan.slices[0].series_uid
    shared = written.SharedFunctionalGroupsSequence[0]
    across, down = np.reshape(shared.PlaneOrientationSequence[0].ImageOrientationPatient, (2, 3))
    steps = (
        np.array([down, across]) * np.array(shared.PixelMeasuresSequence[0].PixelSpacing)[:, None]
    )
    for frame, groups in zip(
        written.pixel_array, written.PerFrameFunctionalGroupsSequence, strict=True
    ):
        points = np.argwhere(frame) @ steps + groups.PlanePositionSequence[0].ImagePositionPatient
        number = groups.SegmentIdentificationSequence[0].ReferencedSegmentNumber
        found[tuple(np.rint(scan.volume.to_index(points)).astype(int).T)] = (100, 20)[number - 1]
    if kind == "tilted and uneven":
        labels[7] = 0  # The series has no such slice.
    assert np.array_equal(found, labels)


@pytest.mark.filterwarnings("ignore:Invalid value")
def test_empty_results_and_sloppy_headers_still_give_valid_dicom(small, tmp_path):
    sloppy = {"PatientSex": "U", "PatientBirthDate": "19500000", "StudyTime": "12:30:00"}
    scan = open_scan(write_series(tmp_path / "ct", small, **sloppy))
    write_labelling(tmp_path / "a.dcm", Labelling(), scan)
    write_mask(
        tmp_path / "b.dcm", BoneMask(small.with_voxels(np.zeros(small.shape, np.uint8))), scan
    )
    assert "No spine found" in {
        item.TextValue for item in content_items(pydicom.dcmread(tmp_path / "a.dcm"), "TEXT")
    }
    assert not pydicom.dcmread(tmp_path / "b.dcm").pixel_array.any()


@pytest.mark.parametrize("command", [(main, "label"), (bone_masking, "mask")])
def test_the_commands_write_dicom_but_never_over_a_slice(block, tmp_path, capfd, command):
    run, name = command
    folder = write_series(tmp_path / "ct", block, PatientName="Solo")
    shutil.move(folder / "IM3", folder / "IM3.dcm")
    before = (folder / "IM3.dcm").read_bytes()
    assert run([name, str(folder), "-o", str(folder / "IM3.dcm"), "--overwrite"]) == 1
    assert (folder / "IM3.dcm").read_bytes() == before
    # A result beside the slices does not get in the way of the next run.
    for output in ("first.dcm", "second.dcm"):
        assert run([name, str(folder), "-o", str(folder / output)]) == 0
    assert pydicom.dcmread(folder / "second.dcm").PatientName == "Solo"
    assert "Solo" not in "".join(capfd.readouterr())
