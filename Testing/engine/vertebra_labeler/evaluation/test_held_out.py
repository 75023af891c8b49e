"""No model is scored on what it has learnt from, in a plain run, in folds or in fine-tuning."""

import json
import shutil

import pytest

from vertebra_labeler.cli import main
from vertebra_labeler.datasets.layouts import list_sources
from vertebra_labeler.detection.model import SHIPPED_MODEL
from vertebra_labeler.errors import UserError
from vertebra_labeler.evaluation.run import evaluate_corpus
from vertebra_labeler.evaluation.stress import Labelled
from vertebra_labeler.labelling import Labelling, Vertebra
from vertebra_labeler.outputs.markups import write_markups
from vertebra_labeler.reading.image_files import write_image_file
from vertebra_labeler.training.fine_tuning import cases_to_set_aside

LEARNT = "LIDC-IDRI-0001"  # The sample is a reduced copy of this scan.


def run(*arguments):
    return main([str(argument) for argument in arguments])


@pytest.fixture(scope="module")
def make_corpus(tmp_path_factory, block, sample_labelling):
    """Makes a corpus from rows of a case's folder, its split and its subject."""
    scan = tmp_path_factory.mktemp("block") / "ct.nii.gz"
    write_image_file(scan, block)
    inside = [v for v in sample_labelling.vertebrae if block.depth_of(v.position).min() > 0]

    def make(*rows):
        corpus = tmp_path_factory.mktemp("corpus")
        for row in rows:
            folder = corpus / row.split(",")[0]
            folder.mkdir(parents=True)
            shutil.copy(scan, folder)
            if row.startswith("scans"):
                write_markups(folder / "centres.mrk.json", Labelling(tuple(inside)))
        lines = ["case,split,subject", *(row.split("/")[1] for row in rows)]
        (corpus / "cases.csv").write_text("\n".join(lines))
        return corpus

    return make


def test_a_corpus_of_training_cases_is_refused(make_corpus, capfd):
    assert run("evaluate", make_corpus(f"scans/{LEARNT},validation")) == 1
    (line,) = capfd.readouterr().err.splitlines()
    assert f"trained on {LEARNT}" in line


def test_a_training_subjects_other_scan_is_left_out_and_named(make_corpus, tmp_path, capfd):
    corpus = make_corpus(
        f"scans/{LEARNT},validation,x", "scans/later,validation,x", "scans/new,validation"
    )
    assert run("evaluate", corpus, "--json", tmp_path / "figures.json") == 0
    assert json.loads((tmp_path / "figures.json").read_bytes())["figures"]["all"]["scans"] == 1
    assert f"trained on their subjects: {LEARNT}, later" in capfd.readouterr().out


def test_a_case_that_only_shares_a_name_is_scored(make_corpus):
    report = evaluate_corpus(make_corpus("scans/verse005,validation"), device="cpu")
    assert (report["figures"]["all"]["scans"], report["left_out_as_trained_on"]) == (1, [])


def test_an_altered_copy_that_is_refused_counts_as_unnamed(make_corpus, monkeypatch):
    def in_other_units(scan, centres, _seed):
        yield "refused", Labelled(scan.with_voxels(scan.voxels / 1000), centres)

    monkeypatch.setattr("vertebra_labeler.evaluation.run.stressed", in_other_units)
    report = evaluate_corpus(make_corpus("scans/new,validation"), stress=True, device="cpu")
    assert report["stress"]["refused"]["identified_percent"] == 0


def test_fine_tuning_scores_on_no_case_that_its_start_has_learnt(make_corpus):
    corpus = make_corpus("scans/A,train", f"scans/{LEARNT},validation")
    assert cases_to_set_aside(corpus, SHIPPED_MODEL) == ["A"]


def test_fine_tuning_sets_a_subjects_limbs_aside_with_its_spine(make_corpus, tmp_path):
    corpus = make_corpus("scans/a,train", "scans/b,train", "limbs/knee,train,b")
    options = "--fine-tune", "--network", "localiser", "--steps", 1
    assert run("train", corpus, "-o", tmp_path, *options) == 0
    assert json.loads((tmp_path / "localiser.json").read_bytes())["trained_on"] == ["a"]


@pytest.fixture(scope="module")
def folds(make_corpus, tmp_path_factory):
    """A corpus, and the folder of its three folds' models."""
    corpus = make_corpus(
        "scans/a1,train,A",
        "scans/a2,train,A",
        "scans/b,validation",
        "scans/c,train",
        "scans/d,test",
        "limbs/knee,train,c",
    )
    models = tmp_path_factory.mktemp("folds")
    (models / "tiny.toml").write_text("[localiser]\nbatch = 2\n[btrfly]\nbatch = 2")
    options = "--steps", 1, "--width", 2, "--settings", models / "tiny.toml"
    for fold in (1, 2, 3):
        assert run("train", corpus, "-o", models / f"fold{fold}", "--fold", fold, *options) == 0
    return corpus, models


def test_each_fold_leaves_out_its_own_subjects_and_the_test_cases(folds):
    _, models = folds
    assert [
        json.loads((models / f"fold{fold}/localiser.json").read_bytes())["trained_on"]
        for fold in (1, 2, 3)
    ] == [["b", "c", "knee"], ["a1", "a2", "c", "knee"], ["a1", "a2", "b"]]


def test_cross_validation_scores_each_scan_once_with_its_own_folds_model(folds):
    corpus, models = folds
    truth = json.loads((corpus / "scans/b/centres.mrk.json").read_bytes())["markups"][0]
    points = [Vertebra(p["label"], p["position"], 1, True) for p in truth["controlPoints"]]

    class RightInFoldOne:
        def __init__(self, folder, _device):
            self.labelling = Labelling(tuple(points) if folder.name == "fold1" else ())

        def label(self, _scan, _threshold):
            return self.labelling

    report = evaluate_corpus(corpus, models, cross_validation=True, load=RightInFoldOne)
    assert report["figures"]["all"]["identified_percent"] == 50
    assert list(report["wrong_scans"]) == ["b", "c"]
    assert report["labels_on_scans_without_a_spine"] == {"knee": 0}


def test_the_command_pools_the_folds(folds, tmp_path):
    corpus, models = folds
    options = "--cross-validation", "--model", models, "--json", tmp_path / "figures.json"
    assert run("evaluate", corpus, *options) == 0
    report = json.loads((tmp_path / "figures.json").read_bytes())
    assert (report["figures"]["all"]["scans"], report["left_out_as_trained_on"]) == (4, [])


def test_models_in_the_wrong_folds_folders_are_refused(folds, tmp_path):
    corpus, models = folds
    for fold in (1, 2, 3):
        shutil.copytree(models / f"fold{fold}", tmp_path / f"fold{fold % 3 + 1}")
    with pytest.raises(UserError, match="trained on a1, a2, b, c, knee"):
        evaluate_corpus(corpus, tmp_path, cross_validation=True)


def test_a_folds_model_is_not_scored_on_the_validation_cases_of_other_folds(folds):
    corpus, models = folds
    assert [s.case.fold for s in list_sources(corpus) if s.case.split == "validation"] == [2]
    with pytest.raises(UserError, match="trained on b"):
        evaluate_corpus(corpus, models / "fold1")
