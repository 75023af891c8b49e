"""Reports and Segmentations. scripts/test runs this file again with Slicer's highdicom."""

import json
import shutil
import subprocess
import sysconfig

import highdicom
import numpy as np
import pydicom
import pytest
import SimpleITK as sitk
from pydicom.uid import generate_uid

from bone_masking.bone_mask import BoneMask, Segment
from bone_masking.mask_files import write_mask
from dicom_writer import edit_slices, write_multiframe, write_series
from samples import stored_as
from vertebra_labeler.labelling import Labelling, Vertebra
from vertebra_labeler.outputs import write_labelling
from vertebra_labeler.reading import open_scan
from vertebra_labeler.reading.itk_images import to_volume
from vertebra_labeler.shared.base.volume import Volume

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
UIDS = {"StudyInstanceUID": "1.2.1", "SeriesInstanceUID": "1.2.2", "FrameOfReferenceUID": "1.2.3"}
LABELLING = Labelling(
    (Vertebra("T9", (1, 2, 3), 0.6, False, True),), basis="Counted from the dens."
)


@pytest.fixture(scope="module")
def ct(small):
    """Its frames do not fill whole bytes."""
    return small.cropped((0, 0, 0), (8, 95, 79))


def mask_of(scan):
    labels = np.select([scan.volume.voxels > 400, scan.volume.voxels > 150], [100, 20])
    segments = Segment(100), Segment.vertebra("L1", True)
    return BoneMask(scan.volume.with_voxels(labels.astype(np.uint8)), segments)


def write_both(source, folder):
    """The report and the Segmentation of a series, read back."""
    scan = open_scan(source)
    write_labelling(folder / "sr.dcm", LABELLING, scan, reviewed=True)
    write_mask(folder / "seg.dcm", mask_of(scan), scan)
    return pydicom.dcmread(folder / "sr.dcm"), pydicom.dcmread(folder / "seg.dcm")


def program(name):
    found = shutil.which(name, path=sysconfig.get_path("scripts")) or shutil.which(name)
    return found or pytest.skip(f"needs {name}")


@pytest.mark.parametrize(
    ("character_set", "name"),
    [
        ("", "Test^Case"),
        ("ISO_IR 100", "Müller^Jörg"),
        ("ISO_IR 144", "Иванов^Иван"),
        ("ISO_IR 192", "Wang^XiaoDong=王^小東"),
        ("GB18030", "Wang^XiaoDong=王^小东"),
        (["", "ISO 2022 IR 87"], "Yamada^Tarou=山田^太郎=やまだ^たろう"),
        (["ISO 2022 IR 13", "ISO 2022 IR 87"], "ﾔﾏﾀﾞ^ﾀﾛｳ=山田^太郎"),
        (["", "ISO 2022 IR 149"], "Hong^Gildong=洪^吉洞=홍^길동"),
    ],
)
def test_text_survives_in_any_character_set(ct, tmp_path, character_set, name):
    other_id = pydicom.Dataset()
    other_id.PatientID = word = name.split("^")[-1]
    tags = {"PatientName": name, "StudyDescription": word, "OtherPatientIDsSequence": [other_id]}
    source = write_series(tmp_path / "ct", ct, SpecificCharacterSet=character_set, **tags)
    for result in write_both(source, tmp_path):
        assert result.PatientName == name
        assert result.StudyDescription == result.OtherPatientIDsSequence[0].PatientID == word


@pytest.mark.parametrize(
    ("keyword", "value"),
    [
        ("ImageOrientationPatient", lambda number: [1, 1e-4 * (number % 2), 0, 0, 1, 0]),
        ("FrameOfReferenceUID", lambda _: generate_uid()),
        ("FrameOfReferenceUID", lambda _: ""),
        ("StudyInstanceUID", lambda _: ""),
        ("SeriesInstanceUID", lambda _: ""),
        ("SOPInstanceUID", lambda _: "1.2.3"),
        ("SOPInstanceUID", lambda number: f"1.02.{number}x"),
        ("Modality", lambda _: ""),
        ("SliceThickness", lambda number: number or None),
        ("StudyDate", lambda _: "2020-01-01"),
        ("PatientName", lambda _: "One\\Two"),
    ],
)
def test_a_series_with_odd_headers_gives_both_results(ct, tmp_path, keyword, value):
    source = write_series(tmp_path / "ct", ct)
    edit_slices(source, lambda image: setattr(image, keyword, value(image.InstanceNumber)))
    _, segmentation = write_both(source, tmp_path)
    assert segmentation.pixel_array.sum() == (ct.voxels > 150).sum()


def test_a_malformed_value_is_left_out_of_the_results(ct, tmp_path):
    def spoil(image):
        tag = pydicom.tag.Tag("PregnancyStatus")
        image[tag] = pydicom.dataelem.RawDataElement(tag, "US", 3, b"123", 0, False, True)

    for result in write_both(edit_slices(write_series(tmp_path / "ct", ct), spoil), tmp_path):
        assert "PregnancyStatus" not in result


def test_a_missing_uid_is_named(ct, tmp_path):
    scan = open_scan(write_series(tmp_path / "ct", ct, FrameOfReferenceUID=""))
    assert "no FrameOfReferenceUID" in write_labelling(tmp_path / "sr.dcm", LABELLING, scan)
    assert "no FrameOfReferenceUID" in write_mask(tmp_path / "seg.dcm", mask_of(scan), scan)


@pytest.mark.parametrize("stated", [0, -2.5, 20])
def test_a_segmentation_has_the_measured_spacing(ct, tmp_path, stated):
    source = write_series(tmp_path / "ct", ct, SpacingBetweenSlices=stated)
    (shared,) = write_both(source, tmp_path)[1].SharedFunctionalGroupsSequence
    assert shared.PixelMeasuresSequence[0].SpacingBetweenSlices == pytest.approx(2.5)


def test_each_frame_refers_to_its_own_frame_of_several_multiframe_files(ct, tmp_path):
    (source := tmp_path / "ct").mkdir()
    write_multiframe(source / "a", ct, [3, 1, 2, 0], SOPInstanceUID="1.1", **UIDS)
    write_multiframe(source / "b", ct, [4, 5, 6, 7], SOPInstanceUID="1.2", **UIDS)
    files = {image.SOPInstanceUID: image for image in map(pydicom.dcmread, source.iterdir())}
    _, segmentation = write_both(source, tmp_path)
    listed = segmentation.ReferencedSeriesSequence[0].ReferencedInstanceSequence
    assert {each.ReferencedSOPInstanceUID for each in listed} == set(files)
    for groups in segmentation.PerFrameFunctionalGroupsSequence:
        reference = groups.DerivationImageSequence[0].SourceImageSequence[0]
        frames = files[reference.ReferencedSOPInstanceUID].PerFrameFunctionalGroupsSequence
        frame = frames[reference.ReferencedFrameNumber - 1]
        assert frame.PlanePositionSequence == groups.PlanePositionSequence


@pytest.mark.parametrize(
    ("tilt", "planes", "cause"), [(0.8, range(8), "tilted"), (0, [0, 1, 2, 3, 5, 7], "unevenly")]
)
def test_what_slicer_cannot_load_is_said(ct, tmp_path, tilt, planes, cause):
    volume = Volume(ct.voxels, ct.affine + np.outer([0, tilt, 0, 0], [1, 0, 0, 0]))
    scan = open_scan(write_series(tmp_path / "ct", volume, planes))
    said = write_mask(tmp_path / "seg.dcm", mask_of(scan), scan)
    assert cause in said and "Slicer" in said


@pytest.mark.parametrize("axes", ["LPS", "PIR"])
def test_dcmqi_puts_a_segmentation_back_in_its_place(ct, tmp_path, axes):
    scan = open_scan(write_series(tmp_path / "ct", stored_as(ct, axes), SpacingBetweenSlices=20))
    assert write_mask(tmp_path / "seg.dcm", mask_of(scan), scan) == ""
    options = ["--inputDICOM", tmp_path / "seg.dcm", "--outputDirectory", tmp_path]
    subprocess.run([program("segimage2itkimage"), *options], check=True)
    found = np.zeros(scan.volume.shape)
    for number, label in ((1, 100), (2, 20)):
        segment = to_volume(sitk.ReadImage(tmp_path / f"{number}.nrrd"))
        indices = scan.volume.to_index(segment.to_lps(np.argwhere(segment.voxels)))
        found[tuple(np.rint(indices).astype(int).T)] = label
    np.testing.assert_array_equal(found, mask_of(scan).labels.voxels)


def test_dcmqi_reads_a_reports_level_and_review(ct, tmp_path):
    write_both(write_series(tmp_path / "ct", ct), tmp_path)
    options = ["--inputDICOM", tmp_path / "sr.dcm", "--outputMetadata", tmp_path / "sr.json"]
    subprocess.run([program("tid1500reader"), *options], check=True)
    (group,) = json.loads((tmp_path / "sr.json").read_bytes())["Measurements"]
    assert group["FindingSite"]["CodeMeaning"] == "T9 vertebra"
    assert group["qualitativeEvaluations"][0]["conceptValue"]["CodeMeaning"] == "Reviewed"


@pytest.mark.parametrize("is_multiframe", [False, True])
def test_dciodvfy_finds_no_error(ct, tmp_path, is_multiframe):
    write = write_multiframe if is_multiframe else write_series
    write_both(write(tmp_path / "ct", ct, range(8), **UIDS), tmp_path)
    for name in ("sr.dcm", "seg.dcm"):
        done = subprocess.run([program("dciodvfy"), tmp_path / name], capture_output=True)
        assert b"Error" not in done.stderr, done.stderr.decode()


def test_named_bones_have_their_codes_and_sides_and_a_doubtful_rib_no_number(ct, tmp_path):
    scan = open_scan(write_series(tmp_path / "ct", ct, **UIDS))
    ribs = (
        Segment.rib("Left", 7, True),
        Segment.rib("Right", 8, False),
        Segment.rib("Left", 13, True),
    )
    segments = Segment.other_bone(), Segment.bone("sternum"), Segment.bone("femur", "Right"), *ribs
    numbers = np.random.default_rng(0).integers(len(segments) + 1, size=ct.shape)
    numbers[:3][numbers[:3] == 2] = 0  # Not every segment is on every slice.
    labels = np.array([0, *(segment.label for segment in segments)], np.uint8)[numbers]
    write_mask(tmp_path / "seg.dcm", BoneMask(scan.volume.with_voxels(labels), segments), scan)
    written = highdicom.seg.segread(tmp_path / "seg.dcm")
    coded = {}
    for described in written.SegmentSequence:
        (kind,) = described.SegmentedPropertyTypeCodeSequence
        sides = kind.get("SegmentedPropertyTypeModifierCodeSequence", [])
        coded[described.SegmentLabel] = [code.CodeValue for code in (kind, *sides)]
    assert coded == {
        "Other bone": ["272673000"],
        "Sternum": ["56873002"],
        "Right femur": ["71341001", "24028007"],
        "Left rib 7": ["24915002", "7771000"],
        "Right rib 8?": ["113197003", "24028007"],
        "Left rib 13": ["RIB13", "7771000"],
    }
    uids = [pydicom.dcmread(each.path).SOPInstanceUID for each in scan.slices]
    assert np.array_equal(
        written.get_pixels_by_source_instance(uids, combine_segments=True), numbers
    )
    done = subprocess.run([program("dciodvfy"), tmp_path / "seg.dcm"], capture_output=True)
    assert b"Error" not in done.stderr, done.stderr.decode()


def test_dciodvfy_finds_no_error_after_an_anonymiser(ct, tmp_path):
    code = pydicom.Dataset()
    code.CodeValue, code.CodeMeaning = "1", "A code without its scheme"
    tags = {
        "PatientIdentityRemoved": "YES",
        "DeidentificationMethod": "",
        "ProcedureCodeSequence": [code],
    }
    write_both(write_series(tmp_path / "ct", ct, **tags, **UIDS), tmp_path)
    for name in ("sr.dcm", "seg.dcm"):
        done = subprocess.run([program("dciodvfy"), tmp_path / name], capture_output=True)
        assert b"Error" not in done.stderr, done.stderr.decode()
