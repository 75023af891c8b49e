import json
from dataclasses import replace

import numpy as np
import pytest

from made_evidence import made_evidence, place, run_of
from vertebra_labeler.cli import main
from vertebra_labeler.constraints import UNCONSTRAINED
from vertebra_labeler.decoding.assessment import assess
from vertebra_labeler.decoding.search import find_numbering
from vertebra_labeler.decoding.weights import FITTED, Weights
from vertebra_labeler.detection.model import SHIPPED_MODEL
from vertebra_labeler.evaluation import observations
from vertebra_labeler.evaluation.observations import Observation
from vertebra_labeler.evaluation.stress import Labelled
from vertebra_labeler.shared.base.corpus import list_cases
from vertebra_labeler.shared.base.volume import Volume
from vertebra_labeler.training import decoder_fit

GRID = Volume.axial(np.zeros((400, 2, 2)), 1, (0, 0, -350))


def observation(evidence, first, last):
    centres = {level: np.array(place(index)) for index, level in enumerate(run_of(first, last))}
    return Observation("made", evidence, Labelled(GRID, centres))


def test_the_fit_learns_to_distrust_level_maps_that_mislead(monkeypatch):
    monkeypatch.setattr(decoder_fit, "_ROUNDS", 4)
    misled = replace(made_evidence("T11", "L2"), levels=made_evidence("T10", "L1").levels)
    start = replace(FITTED, level=0.5, role=0.3)
    assert list(find_numbering(misled, weights=start)) == run_of("T10", "L1")
    fitted = decoder_fit.fit_weights([observation(misled, "T11", "L2")], start)
    assert list(find_numbering(misled, weights=fitted)) == run_of("T11", "L2")


def test_calibration_gives_an_estimate_the_rate_at_which_it_is_right():
    evidence = made_evidence("T4", "T9")
    seen = 7 * [observation(evidence, "T4", "T9")] + 3 * [observation(evidence, "T5", "T10")]
    fitted = decoder_fit.fit_calibration(seen, FITTED)
    labelling = assess(evidence, UNCONSTRAINED, find_numbering(evidence), weights=fitted)
    assert np.mean([v.confidence for v in labelling.vertebrae]) == pytest.approx(0.7, abs=0.03)


def test_the_command_fits_to_the_training_split_alone(small_corpus, tmp_path, monkeypatch):
    monkeypatch.setattr(observations, "stressed", lambda *_: ())
    monkeypatch.setattr(decoder_fit, "_ROUNDS", 1)
    (tmp_path / "tiny.toml").write_text("[btrfly]\nsteps = 1\nwidth = 1\nbatch = 2")
    options = ["-o", str(tmp_path), "--settings", str(tmp_path / "tiny.toml")]
    assert main(["calibrate", str(small_corpus), *options]) == 0
    written = json.loads((tmp_path / "decoder.json").read_bytes())
    assert written["fitted_to"] == ["one"]
    assert Weights(**written["weights"]).centre != FITTED.centre
    assert "one" not in json.loads((tmp_path / "fold1/btrfly.json").read_bytes())["trained_on"]


def test_the_shipped_decoder_was_fitted_to_training_cases_alone(corpus):
    fitted_to = json.loads((SHIPPED_MODEL / "decoder.json").read_bytes())["fitted_to"]
    assert fitted_to
    assert set(fitted_to) <= {case.name for case in list_cases(corpus) if case.split == "train"}
