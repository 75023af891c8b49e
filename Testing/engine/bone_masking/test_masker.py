import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import nibabel
import nrrd
import numpy as np
import pytest
import SimpleITK as sitk

from bone_masking import mask_bones
from bone_masking.classification.equipment import in_equipment, rows_of_patient
from bone_masking.evaluation.overlap import overlap
from bone_masking.evaluation.run import evaluate_corpus
from bone_masking.stages import STAGES
from bone_masking.supervoxels.grid import on_grid, working_scan
from commands import bone_masking as run
from samples import on_grid as resized
from vertebra_labeler.reading import read_volume
from vertebra_labeler.reading.image_files import write_image_file
from vertebra_labeler.reading.itk_images import to_image
from vertebra_labeler.shared.base.volume import Volume


def test_fittings_are_told_from_limbs_that_lie_apart():
    voxels = np.full((60, 200, 200), -1000, np.int16)
    voxels[:, 20:100, 50:150] = 30
    voxels[:, 100:150, 100] = 200  # A thin shell joins the trunk and the wedge.
    things = {
        "wedge behind": ((150, 80), 200, True),
        "clamp beside": ((40, 10), 2000, True),
        "arm behind": ((150, 150), 30, False),
        "bony hand beside": ((40, 165), 300, False),
    }
    for (row, column), value, _ in things.values():
        voxels[20:44, row : row + 24, column : column + 24] = value
    scan = Volume.axial(voxels, 1.5, np.zeros(3))
    points = scan.to_lps([(32, row + 1, column + 1) for (row, column), *_ in things.values()])
    assert list(in_equipment(scan, points)) == [expected for *_, expected in things.values()]
    dry = scan.with_voxels(np.where(voxels == 30, 400, voxels))
    assert not in_equipment(dry, points).any()
    assert rows_of_patient(scan) >= 174 and rows_of_patient(dry) == 200
    voxels[:, 150:, 150:] = -1000  # Without the arm, only equipment lies behind the trunk.
    assert 100 < rows_of_patient(scan) < 120


@pytest.mark.parametrize("axes", ["RAI", "PIR", "ASL"])
def test_any_axis_order_gives_the_same_mask_on_its_own_grid(block, block_mask, axes, tmp_path):
    image = sitk.DICOMOrient(to_image(block), axes)
    sitk.WriteImage(image, tmp_path / "scan.nii.gz")
    for name in ("mask.nii.gz", "mask.seg.nrrd"):
        assert run("mask", tmp_path / "scan.nii.gz", "-o", tmp_path / name) == 0
        written = sitk.ReadImage(tmp_path / name)
        assert written.GetSize() == image.GetSize()
        np.testing.assert_allclose(written.GetDirection(), image.GetDirection(), atol=1e-5)
        np.testing.assert_allclose(written.GetOrigin(), image.GetOrigin(), atol=1e-3)
        assert np.array_equal(read_volume(tmp_path / name).voxels, block_mask.labels.voxels)


@pytest.mark.parametrize("padding", [np.nan, -3024])
def test_padding_and_float_voxels_change_nothing(masker, block, padding):
    def padded(value):
        return masker.mask(
            block.with_voxels(np.pad(block.voxels.astype(np.float32), 5, constant_values=value))
        )

    assert np.array_equal(padded(padding).labels.voxels, padded(-1000).labels.voxels)


def test_finer_voxels_give_the_same_anatomy(masker, block, block_mask):
    fine = masker.mask(resized(block, 2 * block.shape + 1))
    assert overlap(on_grid(fine.labels, block) > 0, block_mask.labels.voxels > 0)["dice"] > 0.94


def test_every_stage_runs_and_the_prior_is_skipped_without_t6(
    masker, block, block_mask, sample_labelling
):
    def voxels(centres, stages):
        return masker.mask(block, centres=centres, stages=stages).labels.voxels > 0

    assert (
        overlap(voxels(sample_labelling.centres, STAGES), block_mask.labels.voxels > 0)["dice"]
        > 0.97
    )
    assert np.array_equal(voxels({}, ["prior", "zones"]), voxels({}, []))
    # A T6 far from the real spine puts the atlas elsewhere, and the pre-filter rejects the bone.
    centres = sample_labelling.centres
    astray = centres | {level: np.add(centres[level], [0, 250, 0]) for level in ("T5", "T6", "T7")}
    parsed = masker.parse(working_scan(block))  # `mask` itself would refuse such centres.
    with_prior, without = (masker.decide(parsed, stages, astray)[1] for stages in (["prior"], []))
    assert parsed.features.sizes[with_prior].sum() < 0.1 * parsed.features.sizes[without].sum()


@pytest.mark.parametrize("shape", [(2, 40, 40), (30, 30, 30)])
def test_a_scan_without_bone_is_an_answer(masker, shape):
    voxels = np.full(shape, -1000, np.int16)
    for value in (-1000, 30):
        voxels[:, 8:20, 8:20] = value
        mask = masker.mask(Volume.axial(voxels, 2.0, np.zeros(3)), vertebrae=True, stages=STAGES)
        assert mask.summary() == "No bone found." and mask.labels.voxels.shape == shape


def test_corrected_centres_name_the_segments_and_doubt_shows(
    block, sample_labelling, tmp_path, capfd
):
    write_image_file(tmp_path / "scan.nrrd", block)
    real = sample_labelling.centres
    rows = [
        f"T{n + 1},{','.join(map(str, real[f'T{n}']))},{'no' if n == 8 else 'yes'}"
        for n in (7, 8, 9)
    ]
    (tmp_path / "points.csv").write_text("\n".join(["level,l,p,s,sure", *rows]))
    arguments = (
        "mask",
        tmp_path / "scan.nrrd",
        "--centres",
        tmp_path / "points.csv",
        "--preview",
        "-o",
    )
    assert (
        run(*arguments, tmp_path / "a.seg.nrrd") == 0 and run(*arguments, tmp_path / "b.nii") == 0
    )
    assert "Doubtful: T9. Cut by the scan's end: T7?." in capfd.readouterr().out
    assert (tmp_path / "a.png").exists()
    labels, header = nrrd.read(str(tmp_path / "a.seg.nrrd"), index_order="C")
    names = {header[f"Segment{n}_Name"]: int(header[f"Segment{n}_LabelValue"]) for n in range(5)}
    # The scan's end cuts one more, which has no centre.
    assert names == {"Bone": 100, "T7?": 14, "T8": 15, "T9?": 16, "T10": 17}
    assert labels[tuple(np.rint(block.to_index(real["T8"])).astype(int))] == 16
    assert header["SpineAndBone_Model"] in str(
        description := nibabel.load(tmp_path / "b.nii").header["descrip"]
    )
    assert "doubtful: T7 T9" in str(description)


def test_the_scan_is_never_overwritten(block, tmp_path, capfd):
    write_image_file(path := tmp_path / "scan.nii.gz", block)
    before = path.read_bytes()
    assert run("mask", path, "-o", path, "--overwrite") == 1
    assert "input" in capfd.readouterr().err and path.read_bytes() == before
    assert mask_bones(path).millilitres > 100


def test_help_imports_no_library():
    command = [sys.executable, "-X", "importtime", "-m", "bone_masking", "mask", "--help"]
    result = subprocess.run(command, capture_output=True, text=True, check=True)
    assert "--vertebrae" in result.stdout and "numpy" not in result.stderr


def test_the_validation_split_meets_the_bars(corpus):
    report = evaluate_corpus(corpus, device="cpu")
    assert report["scans"]["s0002"]["dice"] > 0.86
    assert min(report["quality"]["s0002"]["cortex"].values()) > 0.97
    assert np.mean(list(report["vertebrae"]["verse008"].values())) > 0.94
    scans = report["quality"].values()
    assert np.mean([is_open for scan in scans for is_open in scan["discs"].values()]) > 0.95
    assert max(scan["crumbs"] for scan in scans) <= 10
    assert np.mean([dice for scan in report["vertebrae"].values() for dice in scan.values()]) > 0.85


def test_a_thread_is_never_handed_the_supervoxels_of_anothers_scan(masker, block):
    thin, thick = (block.cropped((0, 0, 0), (slices, *block.shape[1:])) for slices in (4, 12))
    masker.mask(thin)
    with ThreadPoolExecutor(1) as pool:
        pool.submit(masker.mask, thick).result()
    working = masker.take_decided()[0].channels.scan
    assert working.shape[0] * working.spacing[0] == pytest.approx(4 * block.spacing[0])
