"""A small bone model in format 1, which has no context network, and its checkpoint."""

import json
import shutil

import pytest

from bone_masking.masker import Masker
from commands import bone_masking as run
from samples import ROOT

MODEL = ROOT / "Testing" / "stored" / "bone-model"
MILLILITRES = 246.9  # What it masked of the block when it was stored.


def test_it_gives_the_mask_that_it_gave(block):
    mask = Masker(MODEL, "cpu", reduced_precision=False).mask(block)
    assert mask.millilitres == pytest.approx(MILLILITRES, rel=0.02)


def test_it_is_fine_tuned(masked_corpus, block, tmp_path):
    options = "--fine-tune", MODEL, "--steps", 2, "--parts", "bone", "classifiers"
    assert run("train", masked_corpus, "-o", tmp_path, *options) == 0
    description = json.loads((tmp_path / "bone.json").read_bytes())
    assert (description["format"], description["started_from"]["format"]) == (2, 1)
    assert Masker(tmp_path, "cpu").mask(block).millilitres == pytest.approx(MILLILITRES, rel=0.2)


def test_its_run_resumes(masked_corpus, tmp_path, capfd):
    shutil.copytree(MODEL / "checkpoints", tmp_path / "checkpoints")
    options = "--parts", "bone", "--width", 2, "--steps", 60, "--learning-rate", 0.02
    assert run("train", masked_corpus, "-o", tmp_path, *options) == 0
    assert "resuming at step 60" in capfd.readouterr().err
