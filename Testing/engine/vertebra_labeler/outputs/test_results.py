import csv
import json
import shutil

import nibabel
import numpy as np
import pydicom
import pytest
import SimpleITK as sitk

from bone_masking.bone_mask import BoneMask, Segment
from bone_masking.cli import main as bone_masking
from bone_masking.mask_files import write_mask
from dicom_writer import write_multiframe, write_series
from samples import stored_as
from vertebra_labeler.cli import main
from vertebra_labeler.errors import UserError
from vertebra_labeler.labelling import Labelling, Vertebra
from vertebra_labeler.outputs import write_labelling
from vertebra_labeler.reading import open_scan
from vertebra_labeler.reading.itk_images import to_image
from vertebra_labeler.shared.base.centre_files import read_doubtful, read_landmarks
from vertebra_labeler.shared.base.volume import Volume
from vertebra_labeler.version import __version__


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
