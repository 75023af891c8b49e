import json
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from torch import nn

from vertebra_labeler.errors import UserError
from vertebra_labeler.shared.base.corpus import Case
from vertebra_labeler.shared.base.training_record import learnt_cases
from vertebra_labeler.shared.fitting import learner, loop
from vertebra_labeler.shared.fitting.loop import Run, fit
from vertebra_labeler.shared.fitting.muon import orthogonalised
from vertebra_labeler.shared.fitting.settings import Settings
from vertebra_labeler.shared.fitting.task import Task
from vertebra_labeler.shared.nets.layers import blocks
from vertebra_labeler.shared.nets.loading import load_network

CPU = torch.device("cpu")
SETTINGS = Settings(steps=4, batch=2)
NETWORKS = {"tiny": lambda _settings: blocks(2, 1, 4, 2)}


def task_on(name="a", **options):
    example = SimpleNamespace(
        case=Case(name, "scans", "train", True, 1), centres={"L1": np.zeros(3)}
    )
    return Task(
        "tiny",
        [example],
        [],
        [1],
        draw=lambda _, random: {"input": torch.tensor(random.random((1, 6, 6), np.float32))},
        vary=lambda sample, _: sample,
        loss=lambda output, batch: (output - batch["input"]).square().mean(),
        validate=None,
        **options,
    )


def weights(folder):
    return (folder / "tiny.safetensors").read_bytes()


def test_muon_makes_singular_values_near_one():
    matrix = torch.tensor(np.random.default_rng(0).normal(0, 5, (20, 6)))
    left, _, right = torch.linalg.svd(matrix, full_matrices=False)
    torch.testing.assert_close(
        left.T @ orthogonalised(matrix) @ right.T, torch.eye(6).double(), atol=0.35, rtol=0
    )


def test_a_run_with_muon_resumes_exactly(tmp_path, monkeypatch):
    monkeypatch.setattr(loop, "_ROUND_STEPS", 2)
    monkeypatch.setattr(loop, "_CHECKPOINT_SECONDS", -1)
    task = task_on(optimiser="muon")
    fit(task, SETTINGS, Run(tmp_path / "whole", CPU), NETWORKS)
    fit(task_on(), SETTINGS, Run(tmp_path / "adamw", CPU), NETWORKS)
    steps = iter(range(3))
    dying = replace(task, loss=lambda *given: task.loss(*given) + 0 * [0, 0][next(steps)])
    with pytest.raises(IndexError):
        fit(dying, SETTINGS, Run(tmp_path / "broken", CPU), NETWORKS)
    assert (tmp_path / "broken/checkpoints/tiny.safetensors").exists()
    fit(task, SETTINGS, Run(tmp_path / "broken", CPU), NETWORKS)
    assert (
        weights(tmp_path / "broken") == weights(tmp_path / "whole") != weights(tmp_path / "adamw")
    )


def test_a_checkpoint_of_another_network_is_refused(tmp_path):
    fit(task_on(), SETTINGS, Run(tmp_path, CPU), NETWORKS)
    with pytest.raises(UserError, match="damaged"):
        fit(task_on(), SETTINGS, Run(tmp_path, CPU), {"tiny": lambda _: blocks(2, 1, 4, 2, 2)})


def test_a_network_is_saved_in_its_own_format_and_a_later_one_is_refused(tmp_path, monkeypatch):
    for version in (2, 3):
        monkeypatch.setattr(nn.Sequential, "format_version", version, raising=False)
        fit(task_on(), SETTINGS, Run(tmp_path / str(version), CPU), NETWORKS)
    assert json.loads((tmp_path / "2/tiny.json").read_bytes())["format"] == 2
    load_network(tmp_path / "2", "tiny", NETWORKS)
    with pytest.raises(UserError, match="newer version"):
        load_network(tmp_path / "3", "tiny", NETWORKS)


@pytest.mark.parametrize("keeps_spines", [True, False])
def test_a_model_remembers_the_cases_of_all_that_it_started_from(tmp_path, keeps_spines):
    start = None
    for name in "abc":
        fit(task_on(name), SETTINGS, Run(tmp_path / name, CPU, start), NETWORKS)
        start = tmp_path / name
        if not keeps_spines:
            (start / "tiny.cases.json").unlink()
    found = {name: bool(spine) for name, spine in learnt_cases(start, "tiny")}
    assert found == dict.fromkeys("abc", keeps_spines)


def test_learning_works_on_a_device_without_foreach_kernels(tmp_path, monkeypatch):
    for check in ("_has_foreach_support", "_device_has_foreach_support"):
        monkeypatch.setattr(torch.nn.utils.clip_grad, check, lambda *_: False)
    fit(task_on(), SETTINGS, Run(tmp_path, CPU), NETWORKS)
    assert weights(tmp_path)


def test_half_precision_finds_its_scaler_where_torch_2_2_has_it(monkeypatch):
    monkeypatch.delattr(torch.amp, "GradScaler")
    monkeypatch.setattr(torch.cuda.amp, "GradScaler", lambda init_scale: init_scale)
    assert learner.gradient_scaler(torch.device("cuda")) == 1024
