import json
import shutil

import nibabel
import numpy as np
import pytest
import SimpleITK as sitk

from samples import SAMPLE
from vertebra_labeler.cli import main
from vertebra_labeler.datasets import preparation
from vertebra_labeler.datasets.layouts import list_sources
from vertebra_labeler.datasets.preparation import read_source
from vertebra_labeler.datasets.store import load_examples
from vertebra_labeler.errors import UserError
from vertebra_labeler.labelling import Labelling, Vertebra
from vertebra_labeler.outputs.markups import write_markups
from vertebra_labeler.reading.image_files import write_image_file
from vertebra_labeler.reading.itk_images import to_image
from vertebra_labeler.shared.base.centre_files import read_doubtful, read_landmarks
from vertebra_labeler.shared.simulation.drawing import draw_tube
from vertebra_labeler.training.fine_tuning import cases_to_set_aside

LABELS = {"T7": 14, "T8": 15, "T9": 16}


@pytest.fixture(scope="module")
def truth(sample_labelling):
    return {level: sample_labelling.centres[level] for level in LABELS}


def save(path, volume, axes="PIR"):
    path.parent.mkdir(parents=True, exist_ok=True)
    sitk.WriteImage(image := sitk.DICOMOrient(to_image(volume), axes), path)
    return image


def vertebra_mask(block, point):
    """A body with a spinous process, which pulls the plain centroid 8 mm back."""
    mask = block.with_voxels(np.zeros(block.shape, np.float32))
    draw_tube(mask, np.array([point, point]), 9, 1)
    draw_tube(mask, point + np.array([[0, 0, 0], [0, 45, 0]]), 3.5, 1)
    return mask.voxels > 0.5


def verse_bids(folder, block, truth, name="sub-a_dir-ax"):
    image = save(folder / "rawdata" / f"{name}_ct.nii.gz", block)
    direction = nibabel.aff2axcodes(nibabel.load(folder / "rawdata" / f"{name}_ct.nii.gz").affine)
    entries = [
        {
            "label": LABELS[level],
            **dict(zip("XYZ", image.TransformPhysicalPointToContinuousIndex(p), strict=True)),
        }
        for level, p in truth.items()
    ]
    entries.append({"label": 20, "X": float("nan"), "Y": 1, "Z": 1})
    (folder / "derivatives").mkdir(exist_ok=True)
    (folder / "derivatives" / f"{name}_seg-subreg_ctd.json").write_text(
        json.dumps([{"direction": direction}, *entries])
    )


def verse_challenge(folder, block, truth, year):
    save(folder / "verse001.nii.gz", block, "RAS")
    (right, front, _), (left, _, top) = block.to_lps([(0, 0, 0), block.shape - 1])
    entries = [
        {
            "label": LABELS[level],
            **(
                {"X": top - z, "Y": y - front, "Z": x - right}
                if year == 2019
                else {"X": y - front, "Y": top - z, "Z": left - x}
            ),
        }
        for level, (x, y, z) in truth.items()
    ]
    (folder / f"verse001_{'ctd' if year == 2019 else 'iso-ctd'}.json").write_text(
        json.dumps(entries)
    )


def verse_mask(folder, block, truth):
    save(folder / "verse001.nii.gz", block)
    labels = sum(LABELS[level] * vertebra_mask(block, point) for level, point in truth.items())
    save(folder / "verse001_seg.nii.gz", block.with_voxels(labels.astype(np.uint8)))


def csi(folder, block, truth, patient="patient0001", name="2804506"):
    image = save(folder / patient / name / f"{name}.nii.gz", block, "LAI")
    lines = ["ID\tLandmark\tX\tY\tZ\tExists\tManual"]
    for level, point in truth.items():
        millimetres = np.multiply(
            image.TransformPhysicalPointToContinuousIndex(point), image.GetSpacing()
        )
        lines.append("\t".join(["170", f"{level}_center", *map(str, millimetres), "1", "1"]))
    (folder / patient / name / f"{name}.lml").write_text("\r\n".join([*lines, ""]))


def total_segmentator(folder, block, truth):
    save(folder / "s0001" / "ct.nii.gz", block, "RAS")
    for level, point in truth.items():
        save(
            folder / "s0001" / "segmentations" / f"vertebrae_{level}.nii.gz",
            block.with_voxels(vertebra_mask(block, point).view("u1")),
            "RAS",
        )
    save(
        folder / "s0001" / "segmentations" / "vertebrae_C1.nii.gz",
        block.with_voxels(np.zeros(block.shape, "u1")),
        "RAS",
    )
    (folder / "meta.csv").write_text("image_id;age;split\ns0001;60;val\n", "utf-8-sig")


@pytest.mark.parametrize(
    ("write", "tolerance"),
    [
        (verse_bids, 0.01),
        (lambda *arguments: verse_challenge(*arguments, 2019), 0.01),
        (lambda *arguments: verse_challenge(*arguments, 2020), 0.01),
        (csi, 0.01),
        (verse_mask, 1.5),
        (total_segmentator, 1.5),
    ],
)
def test_each_layout_gives_the_same_body_centres(write, tolerance, block, truth, tmp_path):
    write(tmp_path, block, truth)
    (source,) = list_sources(tmp_path)
    centres = read_source(source)[1]
    assert list(centres) == list(truth)
    np.testing.assert_allclose(list(centres.values()), list(truth.values()), atol=tolerance)
    assert source.case.split == ("validation" if write is total_segmentator else "train")


def test_splits_and_folds_go_by_subject(block, truth, tmp_path):
    small = block.cropped((0, 0, 0), (4, 4, 4))
    for number in range(12):
        for scan in "ab":
            csi(tmp_path / "spine-1", small, truth, f"patient{number:04}", f"{number}{scan}")
    csi(tmp_path / "spine-test-data", small, truth, "patient0000", "other")
    found = {}
    for source in list_sources(tmp_path):
        found.setdefault(source.subject, set()).add((source.case.split, source.case.fold))
    assert all(len(places) == 1 for places in found.values())
    splits = [min(places)[0] for places in found.values()]
    assert (splits.count("test"), splits.count("validation"), splits.count("train")) == (1, 1, 10)
    (tmp_path / "cases.csv").write_text("case,split,subject\n1a,train,x\n2a,validation,x\n")
    with pytest.raises(UserError, match="subject x"):
        list_sources(tmp_path)


def test_names_that_only_look_alike_are_not_mixed_up(block, truth, tmp_path):
    for name in ("case_0", "case_1"):
        verse_bids(tmp_path / "latest", block, truth, name)
    assert [
        (s.subject, s.case.split) for s in list_sources(tmp_path) if s.case.split == "test"
    ] == []
    assert len({source.subject for source in list_sources(tmp_path)}) == 2
    verse_bids(tmp_path / "other", block, truth, "case_0")
    with pytest.raises(UserError, match="both of case case_0"):
        list_sources(tmp_path)


def test_fine_tuning_sets_whole_subjects_aside_and_doubt_is_no_truth(sample_labelling, tmp_path):
    doubted = Labelling((Vertebra("L1", (0, 0, 0), 0.5, False),))
    for name in ("a1", "a2", "b1", "b2", "c"):
        write_markups(
            tmp_path / "scans" / name / "centres.mrk.json",
            doubted if name == "c" else sample_labelling,
        )
        (tmp_path / "scans" / name / "ct.nii.gz").touch()
    (tmp_path / "cases.csv").write_text(
        "case,split,subject\na1,train,A\na2,train,A\nb1,train,B\nb2,train,B"
    )
    assert sorted(cases_to_set_aside(tmp_path)) == ["b1", "b2"]
    assert not next(s for s in list_sources(tmp_path) if s.subject == "c").case.levels_sure


def test_doubt_survives_slicers_table_and_a_users_note(block, tmp_path):
    (path := tmp_path / "a.csv").write_text(
        'label,l,p,s,defined,description\nL1,1,2,3,1,"doubtful, 55%; to be reviewed"\n'
        'L2,1,2,4,1,"doubtful, 60%, reviewed; fine"\nL3,0,0,0,0,\n'
    )
    assert list(read_landmarks(path, block)) == ["L1", "L2"] and read_doubtful(path) == {"L1"}


def test_every_faulty_case_is_named_before_training(block, truth, tmp_path, capfd):
    for name in ("sub-good", "sub-cut", "sub-astray"):
        verse_bids(
            tmp_path,
            block,
            {level: point + 500 * (name == "sub-astray") for level, point in truth.items()},
            name,
        )
    (tmp_path / "rawdata" / "sub-cut_ct.nii.gz").write_bytes(b"")
    assert main(["train", str(tmp_path), "-o", str(tmp_path / "model")]) == 1
    last = capfd.readouterr().err.splitlines()[-1]
    assert (
        "case sub-cut" in last
        and "case sub-astray: T7 lies outside" in last
        and "case sub-good" not in last
    )
    assert not (tmp_path / "model").exists()


@pytest.mark.parametrize(
    ("write", "stray"),
    [
        (verse_bids, "derivatives/sub-b_seg-subreg_ctd.json"),
        (verse_bids, "derivatives/sub-a_seg-subreg_ctd.json"),
        (verse_bids, "derivatives/sub-b_seg-vert_msk.nii.gz"),
        (verse_bids, "rawdata/sub-b_ct.nii.gz"),
        (csi, "1.lml"),
        (csi, "verse001_ctd.json"),
    ],
)
def test_a_stray_file_does_not_stop_a_dataset(write, stray, small, truth, tmp_path):
    write(tmp_path, small, truth)
    before = list_sources(tmp_path)
    (tmp_path / stray).write_text("[]")
    assert list_sources(tmp_path) == before


def test_a_case_that_lost_its_ct_is_named(small, truth, tmp_path, caplog):
    for name in ("sub-a", "sub-b"):
        verse_bids(tmp_path, small, truth, name)
    (tmp_path / "rawdata" / "sub-b_ct.nii.gz").unlink()
    assert [source.case.name for source in list_sources(tmp_path)] == ["sub-a"]
    assert "sub-b_seg-subreg_ctd.json" in caplog.text


def test_a_copy_of_a_cases_centroids_is_harmless(small, truth, tmp_path):
    verse_bids(tmp_path, small, truth)
    shutil.copytree(tmp_path / "derivatives", tmp_path / "old")
    assert len(list_sources(tmp_path)) == 1


def test_a_case_whose_centres_are_out_of_order_is_named(block, truth, tmp_path):
    verse_bids(tmp_path / "data", block, truth | {"T8": truth["T9"], "T9": truth["T8"]}, "sub-a")
    with pytest.raises(UserError, match="case sub-a: the centres are out of order"):
        load_examples(tmp_path / "data", tmp_path / "cache")


def test_the_disk_cache_prepares_only_what_changed(block, truth, tmp_path, monkeypatch):
    for name in ("sub-a", "sub-b"):
        verse_bids(tmp_path / "data", block, truth, name)
    load_examples(tmp_path / "data", tmp_path / "cache")
    verse_bids(tmp_path / "data", block, {"T8": truth["T8"]}, "sub-b")
    prepared, prepare = [], preparation.prepare
    monkeypatch.setattr(
        preparation, "prepare", lambda source: prepared.append(source.case.name) or prepare(source)
    )
    handles = load_examples(tmp_path / "data", tmp_path / "cache")
    assert prepared == ["sub-b"] and [len(handle.load().centres) for handle in handles] == [3, 1]


def test_another_tools_files_are_scored(small_corpus, sample_labelling, tmp_path, capfd):
    arguments = [
        "evaluate",
        str(small_corpus),
        "--predictions",
        str(tmp_path),
        "--json",
        str(tmp_path / "out" / "f"),
    ]
    assert main(arguments) == 1 and "case two" in capfd.readouterr().err
    rows = [
        f"{level};{-x:.2f};{-y:.2f};{z + 3:.2f}".replace(".", ",")
        for level, (x, y, z) in sample_labelling.centres.items()
        if level != "T4"
    ]
    (tmp_path / "two.CSV").write_text("\n".join(["Our tool;;;", "", "Label;R;A;S", *rows, ";;;"]))
    assert main(arguments) == 0
    thoracic = json.loads((tmp_path / "out" / "f").read_bytes())["figures"]["thoracic"]
    assert (thoracic["identified_percent"], thoracic["distance_all_mm"]) == pytest.approx(
        (1100 / 12, 3), abs=0.02
    )


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("a.csv", "level,x,y,z\nL1,1,2,3", "left_mm"),
        ("a.csv", "level,l,p,s\nL1,1,,3", "row of 'L1'"),
        ("a.csv", "level,l,p,s\nL9,1,2,3", "not a level"),
        ("a.csv", "level,l,p,s\nL1,1,5,2,5,3,5", "more cells"),
        ("a.json", '[{"direction": ["P", "A", "S"]}]', "three axes"),
        ("a.lml", "\n1 L1_center 1 2 3\n1 L1_center 1 2 3", "more than one"),
    ],
)
def test_an_ambiguous_landmark_file_names_its_fault(block, tmp_path, name, text, cause):
    (tmp_path / name).write_text(text)
    with pytest.raises(UserError, match=cause):
        read_landmarks(tmp_path / name, block)


def test_fine_tuning_learns_a_clinics_habit_and_reports_it(
    sample, sample_labelling, tmp_path, capfd
):
    # This clinic marks its centres 5 mm further back.
    habit = Labelling(
        tuple(
            Vertebra(v.level, tuple(np.add(v.position, [0, 5, 0])), 1, True)
            for v in sample_labelling.vertebrae
        )
    )
    for name in ("a", "b"):
        write_markups(tmp_path / "scans" / name / "centres.mrk.json", habit)
        shutil.copy(SAMPLE, tmp_path / "scans" / name / "ct.nii.gz")
    # A case saved for bone masking alone is passed over.
    for name in ("ct", "bone"):
        (tmp_path / "scans" / "c").mkdir(exist_ok=True)
        write_image_file(
            tmp_path / "scans" / "c" / f"{name}.nii.gz", sample.cropped((0, 0, 0), (4, 4, 4))
        )
    (tmp_path / "s.toml").write_text("[btrfly]\nsteps = 30\nbatch = 3\nlearning_rate = 0.0005")
    options = ["--fine-tune", "--network", "btrfly", "--settings", str(tmp_path / "s.toml")]
    assert main(["train", str(tmp_path), "-o", str(tmp_path / "model"), *options]) == 0
    title, _, before, after, *_ = capfd.readouterr().out.splitlines()
    assert "(b)" in title and float(after.split()[3]) < float(before.split()[3]) - 1.5
    assert json.loads((tmp_path / "model" / "btrfly.json").read_bytes())["trained_on"] == ["a"]
