import json
import shutil
import subprocess
import sys

import nibabel
import nrrd
import numpy as np
import pytest
import SimpleITK as sitk

from bone_masking import mask_bones
from bone_masking.bone_mask import BoneMask
from bone_masking.classification.decision import SHIPPED_MODEL
from bone_masking.classification.equipment import in_equipment
from bone_masking.cli import main
from bone_masking.evaluation.overlap import overlap
from bone_masking.evaluation.run import evaluate_corpus
from bone_masking.mask_files import write_mask
from bone_masking.masker import Masker
from bone_masking.stages import STAGES
from bone_masking.supervoxels.grid import on_grid
from bone_masking.training import augmentation, bone_task
from bone_masking.training.corpus import list_cases
from bone_masking.training.examples import Tissue, read_cache
from bone_masking.training.review import Correction
from samples import on_grid as resized
from vertebra_labeler.outputs.markups import write_markups
from vertebra_labeler.reading import read_volume
from vertebra_labeler.reading.image_files import write_image_file
from vertebra_labeler.reading.itk_images import to_image
from vertebra_labeler.shared.base.volume import Volume


@pytest.fixture(scope="module")
def masker():
    return Masker(device="cpu")


@pytest.fixture(scope="module")
def block_mask(masker, block):
    return masker.mask(block)


def run(*arguments):
    return main([str(argument) for argument in arguments])


def test_the_sample_has_solid_vertebrae_and_no_aorta_or_table(masker, sample, sample_labelling):
    mask = masker.mask(sample, vertebrae=True)
    assert 950 < mask.millilitres < 1300
    for segment in mask.segments[1:]:
        if (centre := sample_labelling.centres.get(segment.level)) is not None and segment.level[
            0
        ] == "T":
            assert (mask.labels.around(centre, 1).voxels == segment.label).mean() > 0.9
            assert segment.sure
    heart, table = ([[-40, -30, -200], [50, 40, -110]], [[-150, 138, -330], [150, 170, -10]])
    for box in (heart, table):
        assert (sample.around(box, 0).voxels > 200).sum() > 1000
        assert mask.labels.around(box, 0).voxels.astype(bool).sum() < 30
    # Ribs stay apart: no thoracic vertebra is as wide as its rib heads' necks reach.
    assert np.ptp(mask.labels.to_lps(np.argwhere(mask.labels.voxels == 14))[:, 0]) < 75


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
    assert voxels(astray, ["prior"]).sum() < 0.1 * voxels({}, []).sum()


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
    assert "Doubtful: T7, T9" in capfd.readouterr().out and (tmp_path / "a.png").exists()
    labels, header = nrrd.read(str(tmp_path / "a.seg.nrrd"), index_order="C")
    names = {header[f"Segment{n}_Name"]: int(header[f"Segment{n}_LabelValue"]) for n in range(5)}
    # The scan's end cuts one more, which has no centre.
    assert names == {"Bone": 100, "T7?": 14, "T8": 15, "T9?": 16, "T10": 17}
    assert labels[tuple(np.rint(block.to_index(real["T8"])).astype(int))] == 16
    assert header["SpineAndBone_Model"] in str(
        description := nibabel.load(tmp_path / "b.nii").header["descrip"]
    )
    assert "doubtful: T7 T9" in str(description)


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


@pytest.fixture(scope="module")
def masked_corpus(tmp_path_factory, masker, block, sample_labelling):
    folder, mask = (
        tmp_path_factory.mktemp("masked"),
        masker.mask(block, centres=sample_labelling.centres, vertebrae=True),
    )
    for name in ("one", "two", "plain"):
        write_markups(folder / "scans" / name / "centres.mrk.json", sample_labelling)
        write_image_file(folder / "scans" / name / "ct.nii.gz", block)
    for name in ("one", "two"):
        write_mask(folder / "scans" / name / "bone.nii.gz", mask)
        vertebrae = np.where(np.isin(mask.labels.voxels, (14, 15, 16)), mask.labels.voxels, 0)
        write_image_file(folder / "scans" / name / "vertebrae.nii.gz", block.with_voxels(vertebrae))
    (folder / "cases.csv").write_text("case,split\ntwo,validation\n")
    return folder


def test_a_model_learns_from_scratch_and_is_evaluated(masked_corpus, tmp_path, capfd):
    model = tmp_path / "model"
    assert (
        run(
            "train",
            masked_corpus,
            "-o",
            model,
            "--width",
            4,
            "--steps",
            60,
            "--learning-rate",
            0.02,
        )
        == 0
    )
    assert json.loads((model / "bone.json").read_bytes())["trained_on"] == ["one"]
    assert json.loads((model / "atlases.json").read_bytes())["members"] == [["one"]]
    options = (
        "--compare",
        "--plots",
        tmp_path,
        "--previews",
        tmp_path,
        "--json",
        tmp_path / "figures.json",
    )
    assert run("evaluate", masked_corpus, "--model", model, *options) == 0
    figures = json.loads((tmp_path / "figures.json").read_bytes())
    assert (
        figures["scans"]["two"]["dice"] > 0.75
        and figures["auc"]["all groups: RBF SVM"]["volume"] > 0.85
    )
    assert (
        figures["auc"]["shape alone"]["volume"]
        < figures["auc"]["paper's groups: sparse Bayesian"]["volume"]
    )
    assert "classifier + pooling" in capfd.readouterr().out
    assert all((tmp_path / name).exists() for name in ("roc.png", "weights.png", "two.png"))

    shutil.copytree(model, tmp_path / "folds" / "one")
    assert run("evaluate", masked_corpus, "--model", tmp_path / "folds", "--cross-validation") == 1
    assert "was trained on one" in capfd.readouterr().err


def test_a_teacher_labels_only_reviewed_scans_and_a_cache_trains_without_itk(
    masked_corpus, block_mask, tmp_path
):
    (tmp_path / "review.json").write_text('{"plain": []}')
    options = (
        "--teacher",
        SHIPPED_MODEL,
        "--review",
        tmp_path / "review.json",
        "--previews",
        tmp_path,
    )
    assert run("cache", masked_corpus, "-o", tmp_path / "cache.npz", *options) == 0
    examples = {example.case.name: example for example in read_cache(tmp_path / "cache.npz")}
    assert {name: e.source for name, e in examples.items()} == {
        "one": "reference",
        "two": "reference",
        "plain": "model",
    }
    taught = on_grid(examples["plain"].tissues, block_mask.labels) == Tissue.BONE
    assert overlap(taught, block_mask.labels.voxels > 0)["dice"] > 0.93
    bare = (
        "import sys; sys.modules.update(dict.fromkeys(['SimpleITK', 'PIL', 'pydicom', 'sklearn']));"
        "from bone_masking.cli import main; sys.exit(main(sys.argv[1:]))"
    )
    options = "--fine-tune", "--parts", "bone", "vertebra", "--steps", "1"
    subprocess.run(
        [
            sys.executable,
            "-c",
            bare,
            "train",
            tmp_path / "cache.npz",
            "-o",
            tmp_path / "m",
            *options,
        ],
        check=True,
    )
    assert "started_from" in json.loads((tmp_path / "m" / "bone.json").read_bytes())


def test_bone_stays_under_its_label_through_augmentation(masked_corpus, tmp_path, monkeypatch):
    assert run("cache", masked_corpus, "-o", tmp_path / "cache.npz") == 0
    example, random = read_cache(tmp_path / "cache.npz")[0], np.random.default_rng(0)
    example.scan.voxels[...] = np.where(example.tissues.voxels == Tissue.BONE, 90, 50)
    monkeypatch.setattr(
        bone_task, "varied", lambda scan, _tissues, random: augmentation.as_scanned(scan, random)
    )
    task = bone_task.bone_task([example], [])
    samples = [task.vary(task.draw(example, random), random) for _ in range(12)]
    scores = [overlap(s["input"].numpy() > 1.4, s["target"].numpy() > 0.5)["dice"] for s in samples]
    assert np.median(scores) > 0.85


def test_a_stray_verdict_takes_only_pieces_that_lie_within_its_box():
    scan, tissues = (
        Volume.axial(np.zeros((40, 20, 20), np.int16), 2.0, np.zeros(3)),
        np.zeros((40, 20, 20), np.uint8),
    )
    tissues[:, 3:5, 3:5] = tissues[18:22, 12:15, 12:15] = Tissue.BONE
    Correction("stray", np.array([[0, 0, 30], [38, 38, 50]])).apply(scan, tissues)
    assert (tissues[:, 3, 3] == Tissue.BONE).all() and (
        tissues[18:22, 13, 13] == Tissue.MISTAKEN
    ).all()


def test_the_shipped_model_never_saw_a_validation_case(corpus):
    training = {case.name for case in list_cases(corpus) if case.split == "train"}
    for name in ("bone", "vertebra", "classifiers"):
        description = json.loads((SHIPPED_MODEL / f"{name}.json").read_bytes())
        while description:
            assert set(description["trained_on"]) <= training
            description = description.get("started_from")
    assert (
        set().union(*json.loads((SHIPPED_MODEL / "atlases.json").read_bytes())["members"])
        <= training
    )


def test_the_validation_split_meets_the_bars(corpus):
    report = evaluate_corpus(corpus, device="cpu")
    assert report["scans"]["s0002"]["dice"] > 0.845
    assert np.mean([dice for scan in report["vertebrae"].values() for dice in scan.values()]) > 0.85
