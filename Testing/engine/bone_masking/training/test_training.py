import json
import re
import shutil
import subprocess
import sys

import numpy as np

from bone_masking.classification.decision import SHIPPED_MODEL, load_classifier
from bone_masking.evaluation.overlap import overlap
from bone_masking.supervoxels.grid import on_grid
from bone_masking.training import augmentation, bone_task, patches, recipes
from bone_masking.training.examples import Tissue, read_cache
from bone_masking.training.review import Correction
from commands import bone_masking as run
from vertebra_labeler.shared.base.corpus import list_cases
from vertebra_labeler.shared.base.volume import Volume
from vertebra_labeler.shared.fitting.settings import Settings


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
            "--stages",
            "prior",
            "zones",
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
    taught = on_grid(examples["plain"].tissues, block_mask.labels)
    masked = (block_mask.labels.voxels > 0) & (taught != Tissue.UNKNOWN)
    assert overlap(taught == Tissue.BONE, masked)["dice"] > 0.93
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


def test_each_round_labels_the_scans_for_the_next(masked_corpus, tmp_path):
    (tmp_path / "review.json").write_text('{"plain": []}')
    options = "--review", tmp_path / "review.json", "--rounds", 2, "--parts", "bone"
    command = "train", masked_corpus, "-o", tmp_path / "m", "--width", 2, "--steps", 4, *options
    assert run(*command) == 0
    last = json.loads((tmp_path / "m" / "bone.json").read_bytes())
    assert (last["steps"], last["trained_on"]) == (4, ["one", "plain"])
    assert (last["started_from"]["steps"], last["started_from"]["trained_on"]) == (2, ["one"])
    assert run("train", masked_corpus, "-o", tmp_path / "n", *options[:-1], "naming") != 0
    assert not (tmp_path / "n" / "rounds").exists()


def test_a_test_case_may_be_named_as_held_out_and_is_never_trained_on(masked_corpus, tmp_path):
    corpus = shutil.copytree(masked_corpus, tmp_path / "corpus")
    (corpus / "cases.csv").write_text("case,split\ntwo,test\n")
    options = "--parts", "bone", "--width", 2, "--steps", 1, "--hold-out", "two"
    assert run("train", corpus, "-o", tmp_path / "m", *options) == 0
    assert json.loads((tmp_path / "m" / "bone.json").read_bytes())["trained_on"] == ["one"]


def test_a_seed_of_zero_replaces_the_default(masked_corpus, tmp_path, monkeypatch):
    monkeypatch.setitem(recipes._FROM_SCRATCH, "bone", Settings(steps=1, width=2, batch=2, seed=5))
    assert run("train", masked_corpus, "-o", tmp_path, "--parts", "bone", "--seed", 0) == 0
    assert json.loads((tmp_path / "bone.json").read_bytes())["seed"] == 0


def test_fine_tuning_keeps_what_it_cannot_teach_and_scores_both_models(
    masked_corpus, tmp_path, capfd
):
    assert run("train", masked_corpus, "-o", tmp_path, "--fine-tune", "--steps", 1) == 0
    before, after = (load_classifier(model).classifiers for model in (SHIPPED_MODEL, tmp_path))
    for name in ("prior", "upper", "lower", "pairwise"):
        assert np.array_equal(before[name].weights, after[name].weights)
    assert 0 < np.abs(before["whole"].weights - after["whole"].weights).max() < 0.5
    assert (tmp_path / "atlases.safetensors").read_bytes() == (
        SHIPPED_MODEL / "atlases.safetensors"
    ).read_bytes()
    table = re.search(r"aside \(two\):\n.*\nbefore +(\S+).*\nafter +(\S+)", capfd.readouterr().out)
    assert min(map(float, table.groups())) > 0.9


def test_bone_stays_under_its_label_through_augmentation(masked_corpus, tmp_path, monkeypatch):
    assert run("cache", masked_corpus, "-o", tmp_path / "cache.npz") == 0
    example, random = read_cache(tmp_path / "cache.npz")[0], np.random.default_rng(0)
    example.scan.voxels[...] = np.where(example.tissues.voxels == Tissue.BONE, 90, 50)
    monkeypatch.setattr(
        patches, "varied", lambda scan, _tissues, random: augmentation.as_scanned(scan, random)
    )
    task = bone_task.bone_task([example], [])
    samples = [task.vary(task.draw(task.training[0], random), random) for _ in range(12)]
    dense = [sample["input"][:1].numpy() > 1.4 for sample in samples]
    taught = [((sample["target"] > 0.5) & (sample["weight"] > 0)).numpy() for sample in samples]
    scores = [overlap(*pair)["dice"] for pair in zip(dense, taught, strict=True)]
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
    for name in ("bone", "naming", "vertebra", "classifiers"):
        description = json.loads((SHIPPED_MODEL / f"{name}.json").read_bytes())
        while description:
            assert set(description["trained_on"]) <= training
            description = description.get("started_from")
    assert (
        set().union(*json.loads((SHIPPED_MODEL / "atlases.json").read_bytes())["members"])
        <= training
    )
