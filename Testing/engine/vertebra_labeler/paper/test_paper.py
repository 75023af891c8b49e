import json
import math
import subprocess
import sys
from dataclasses import replace
from functools import partial
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from samples import SAMPLE
from vertebra_labeler.cli import EXPERIMENT_NAMES, PRESET_NAMES, main
from vertebra_labeler.datasets.store import in_memory
from vertebra_labeler.errors import UserError
from vertebra_labeler.evaluation.analysis import box_iou
from vertebra_labeler.evaluation.scoring import (
    identified_over_distance,
    precision_and_recall,
    score_scan,
    summarise,
)
from vertebra_labeler.labelling import Labelling, Vertebra
from vertebra_labeler.paper import task as paper_training
from vertebra_labeler.paper.adversaries import Adversary, Critic, energy_loss, wasserstein_loss
from vertebra_labeler.paper.inference import locate
from vertebra_labeler.paper.network import PaperBtrfly
from vertebra_labeler.paper.settings import EXPERIMENTS, PRESETS, PaperSettings
from vertebra_labeler.paper.trainables import ALL_TRAINABLES
from vertebra_labeler.paper.views import Views, make_views
from vertebra_labeler.shared.base.corpus import Case
from vertebra_labeler.shared.base.model_files import read_tensors
from vertebra_labeler.shared.base.volume import Volume
from vertebra_labeler.shared.fitting import learner, loop
from vertebra_labeler.shared.fitting.settings import Settings, read_recipe, recipe_text
from vertebra_labeler.shared.simulation.drawing import draw_tube
from vertebra_labeler.training import run
from vertebra_labeler.training.btrfly_loss import median_frequency_weights, paper_loss

train = partial(run.train, trainables=ALL_TRAINABLES)
TINY = PaperSettings(steps=4, width=2, batch=2, rows=32, columns=32, slabs=2, adversary_pool=4)


def test_the_papers_loss_matches_a_value_worked_out_by_hand():
    truth = torch.tensor([0, math.log(3)]).view(1, 1, 1, 1, 2)  # Its softmax is (1/4, 3/4).
    maps = torch.tensor([math.log(3), 0]).view_as(truth)
    cross_entropy = -math.log(3 / 4) / 4 - 3 * math.log(1 / 4) / 4
    loss = paper_loss(maps, truth, torch.tensor([1.0, 2.0]))
    assert loss.item() == pytest.approx(math.sqrt(2) * math.log(3) + 2 * cross_entropy)


def test_rare_levels_weigh_more_and_the_background_least():
    scans = [
        SimpleNamespace(centres=levels) for levels in (["T1", "T2"], ["T1", "T2"], ["T1"], ["T1"])
    ]
    blob = 2 * math.log(2) * math.pi * 3**2
    weights = median_frequency_weights(scans, 3, 1000)
    assert weights[[0, 1, 8, 9]].tolist() == pytest.approx([blob / 4000, 1, 1 / 4, 1 / 2])


def test_the_adversaries_losses_match_values_worked_out_by_hand():
    assert (
        energy_loss(torch.tensor([1.0, 2]), torch.tensor([3.0, 9]), 5).item() == (1 + 2 + 2 + 0) / 2
    )
    # A linear critic has the slope (3, 4) everywhere, of length 5.
    loss = wasserstein_loss(
        lambda x: x @ torch.tensor([3.0, 4]), torch.ones(1, 2), torch.zeros(1, 2)
    )
    assert loss.item() == 0 - 7 + 10 * (5 - 1) ** 2


@pytest.mark.parametrize(("kind", "sign"), [("energy", 1), ("wasserstein", -1)])
def test_each_view_has_its_own_judge_and_the_background_is_ignored(kind, sign):
    adversary = Adversary(Settings(1, adversary=kind, adversary_weight=3))
    adversary.judges = torch.nn.ModuleList(torch.nn.Flatten() for _ in range(2))
    maps = torch.zeros(2, 2, 4, 4, 27)
    maps[..., 0], maps[0, 1, :2, :2, 5] = 1, 8
    assert adversary.generator_loss(maps).item() == sign * 3 * 8 / 2


def test_the_margin_decays_to_zero():
    torch.manual_seed(0)
    adversary, maps = (
        Adversary(Settings(1, adversary="energy", margin=1000)).eval(),
        torch.rand(1, 2, 16, 16, 27),
    )
    start, middle, end = (
        adversary.own_loss(maps, maps, progress).item() for progress in (0, 0.5, 1)
    )
    assert (start, middle) == pytest.approx((2000, 1000))
    assert end == pytest.approx(adversary.generator_loss(maps).item())


def test_the_critic_gives_one_number_for_any_size_from_1820():
    critic = Critic()
    assert critic.score.in_features == 1820
    assert [critic(torch.rand(2, 1, 26, rows, 24)).shape for rows in (24, 70)] == [(2,), (2,)]


def test_the_preset_has_the_papers_widths_and_schedule():
    with torch.device("meta"):
        joint, separate = (
            PaperBtrfly(vars(PaperSettings(separate_views=apart))) for apart in (False, True)
        )
    assert [
        body.bottleneck[0].convolution.out_channels for body in (*joint.bodies, *separate.bodies)
    ] == [1024, 512, 512]
    shares = [
        learner.schedule("stepped", step / 80_000) for step in (9_999, 10_000, 20_000, 79_999)
    ]
    assert shares == [1, 0.75, 0.5625, 0.2]


@pytest.mark.parametrize("apart", [False, True])
def test_only_the_butterfly_lets_one_view_inform_the_other(apart):
    torch.manual_seed(0)
    network = PaperBtrfly(vars(replace(TINY, separate_views=apart, projection="localised+mean")))
    torch.nn.init.normal_(network.arms[0].maps.weight)
    views = torch.rand(2, 2, 2, 32, 32, requires_grad=True)
    network(views)[:, 0].square().sum().backward()
    assert bool(views.grad[:, 1].any()) != apart


@given(st.integers(0, 10_000), st.sampled_from([0, 0.6]))
def test_inference_finds_the_maxima_of_the_outer_product(seed, threshold):
    maps, views = (
        np.random.default_rng(seed).normal(0, 0.3, (2, 6, 5, 26)),
        Views(None, np.array([1.0, 2, 3])),
    )
    kept = np.where(maps > threshold, maps, 0)
    product = kept[0][:, :, None] * kept[1][:, None]
    found = locate(maps, views, threshold).vertebrae
    expected = [
        np.unravel_index(level.argmax(), level.shape)
        for level in np.moveaxis(product, -1, 0)
        if level.any()
    ]
    np.testing.assert_allclose(
        views.pixels([v.position for v in found]), np.reshape(expected, (-1, 3)), atol=1e-6
    )
    assert not any(vertebra.sure for vertebra in found)


def beads():
    centres = {"L1": np.array([60.0, 70, 90]), "L2": np.array([66.0, 60, 50])}
    scan = Volume.axial(np.zeros((70, 60, 90), np.float32), 2.0, np.zeros(3))
    for point in centres.values():
        draw_tube(scan, np.array([point, point]), 5, 1000)
    draw_tube(scan, np.array([[170.0, 10, 70], [170, 110, 70]]), 5, 2000)  # A rib.
    return scan, centres


def test_the_three_projections():
    scan, centres = beads()
    images = {
        name: paper_training.Projected.of(
            Case("a", "scans", "train", True, 1), scan, centres, replace(TINY, projection=name)
        ).whole
        for name in ("naive", "localised", "localised+mean")
    }
    assert images["naive"].images.max() > 1900 and images["localised"].images.max() < 1100
    for views in images.values():
        row, sagittal, coronal = np.rint(views.pixels(centres["L2"])[0]).astype(int)
        assert min(views.images[0, 0, row, sagittal], views.images[1, 0, row, coronal]) > 900
    assert 250 < views.images[0, 1, row, sagittal] < 450  # 10 mm of bead in a Gaussian 28 mm wide.
    slabs = make_views(scan, "naive", None, None, 30, np.random.default_rng(0)).images
    assert 0 < (slabs[:, 0].max((1, 2, 3)) > 1900).sum() < 30


def test_targets_stay_on_their_vertebrae_through_the_papers_augmentation():
    settings, random = replace(TINY, rows=96, columns=64), np.random.default_rng(0)
    example = paper_training.Projected.of(Case("a", "scans", "train", True, 1), *beads(), settings)
    task = paper_training.paper_task(
        [
            in_memory(
                replace(example, slabs=replace(example.whole, images=example.whole.images[None]))
            )
        ],
        [],
        settings,
    )
    for _ in range(10):
        batch = {key: value[None] for key, value in task.draw(task.training[0], random).items()}
        truth = task.maps(None, batch)[1][0]
        assert truth.amax((0, 1, 2)).gt(0.9).nonzero().ravel().tolist() == [0, 20, 21]
        assert batch["input"][0, :, 0][truth[..., 0] < 0.05].min() > 1.8


def labelling(**heights):
    return Labelling(tuple(Vertebra(level, (0, 0, z), 1, True) for level, z in heights.items()))


def test_the_metrics_match_values_worked_out_by_hand():
    truth = {
        level: np.array([0, 0, z]) for level, z in (("L1", 100), ("L2", 70), ("L3", 40), ("L4", 10))
    }
    # VerSe's rule: L1 is just within 20 mm, L2 is nearer to L3, L4 is missed, and L5 is not there.
    scores = [
        score_scan(labelling(L1=120, L2=54, L3=37, L5=-20), truth, None),
        score_scan(labelling(L1=106), {"L1": truth["L1"]}, None),
    ]
    figures = summarise(scores)["lumbosacral"]
    assert (
        figures["identified_percent"] == 60 and figures["distance_all_mm"] == (20 + 16 + 3 + 6) / 4
    )
    assert figures["distance_spread_mm"] == pytest.approx(
        math.sqrt((400 + 256 + 9 + 36) / 4 - 11.25**2)
    )
    assert precision_and_recall(scores) == {"precision": 75, "recall": 75, "f1": 75}
    assert identified_over_distance(scores)["all"] == {
        "5": 20,
        "10": 40,
        "15": 40,
        "20": 60,
        "25": 60,
        "30": 60,
    }
    assert box_iou(np.array([[0, 0, 0], [2, 2, 2]]), np.array([[1, 0, 0], [3, 2, 2]])) == 1 / 3


def test_the_command_offers_every_preset_and_experiment():
    assert (tuple(PRESETS), tuple(EXPERIMENTS)) == (PRESET_NAMES, EXPERIMENT_NAMES)


def test_a_settings_file_as_people_save_it(tmp_path):
    path = tmp_path / "settings.toml"
    path.write_text(
        '# Mine\r\n\r\n[Paper]\r\nSteps = 1e3\r\nlearning-rate = 1\r\nadversary = "None"\r\n',
        "utf-8-sig",
    )
    recipe = read_recipe(path, PRESETS["paper"])
    assert recipe["paper"] == PaperSettings(steps=1000, learning_rate=1.0, adversary="none")
    path.write_text(recipe_text(recipe))
    assert read_recipe(path, PRESETS["paper"]) == recipe
    for text, cause in (
        ("stpes = 1", "no setting"),
        ("steps = 0.5", "whole number"),
        ("rows = 50", "multiple of 32"),
        ("adversary = 1", "energy"),
        ("[btrfly]", "paper"),
        ("steps:", "TOML"),
    ):
        path.write_text(f"[paper]\n{text}")
        with pytest.raises(UserError, match=cause):
            read_recipe(path, PRESETS["paper"])


@pytest.mark.parametrize("adversary", ["energy", "wasserstein"])
def test_an_adversarial_run_resumes_exactly_whoever_draws_its_samples(
    cache, tmp_path, monkeypatch, adversary
):
    monkeypatch.setattr(loop, "_ROUND_STEPS", 2)
    monkeypatch.setattr(loop, "_CHECKPOINT_SECONDS", 0)
    recipe, learn = {"paper": replace(TINY, adversary=adversary)}, learner.Learner.learn
    train(cache, tmp_path / "whole", recipe, device="cpu", workers=1, tensorboard=True)
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr(
            learner.Learner,
            "learn",
            lambda self, batch, progress: learn(self, batch, progress) if progress < 0.7 else 1 / 0,
        )
        train(cache, tmp_path / "broken", recipe, device="cpu")
    train(cache, tmp_path / "broken", recipe, device="cpu")
    train(cache, tmp_path / "plain", {"paper": replace(TINY, adversary="none")}, device="cpu")
    whole, broken, plain = (
        (tmp_path / name / "paper.safetensors").read_bytes()
        for name in ("whole", "broken", "plain")
    )
    assert whole == broken != plain
    events = EventAccumulator(str(tmp_path / "whole" / "logs" / "paper")).Reload()
    assert [event.step for event in events.Scalars("adversary")] == [2, 4]
    assert (
        read_recipe(tmp_path / "whole" / "paper.toml", PRESETS["paper"])["paper"] == recipe["paper"]
    )


def test_the_projects_own_btrfly_takes_an_adversary_and_scaled_half_precision(
    cache, tmp_path, monkeypatch
):
    monkeypatch.setattr(learner, "reduced_type", lambda _device: torch.float16)
    settings = Settings(3, width=2, batch=1, adversary="energy", adversary_pool=4)
    train(cache, tmp_path, {"btrfly": settings}, device="cpu")
    tensors = read_tensors(tmp_path / "checkpoints" / "btrfly.safetensors")
    assert all(np.isfinite(tensor).all() for tensor in tensors.values())
    assert tensors["network/arms.0.maps.weight"].any()


def test_two_ranks_stay_in_step_on_different_samples(cache, tmp_path):
    script = tmp_path / "run.py"
    script.write_text(
        """
import os, sys, torch
from vertebra_labeler.cli import main
from vertebra_labeler.shared.fitting.learner import Learner
learn = Learner.learn
def spy(self, batch, progress):
    losses = learn(self, batch, progress)
    weights = [p.detach().flatten() for part, _ in self.parts.values() for p in part.parameters()]
    torch.save((batch["input"], torch.cat(weights)), f"{sys.argv[0]}.{os.environ['RANK']}")
    return losses
Learner.learn = spy
sys.exit(main(sys.argv[1:]))
"""
    )
    (tmp_path / "tiny.toml").write_text(
        recipe_text({"paper": replace(TINY, adversary="wasserstein")})
    )
    launcher = [
        sys.executable,
        "-m",
        "torch.distributed.run",
        "--nproc-per-node=2",
        "--rdzv-backend=c10d",
        "--rdzv-endpoint=127.0.0.1:0",
        "--local-addr=127.0.0.1",
    ]
    options = (
        "--preset",
        "paper",
        "--network",
        "paper",
        "--settings",
        tmp_path / "tiny.toml",
        "--device",
        "cpu",
    )
    subprocess.run(
        [*launcher, script, "train", cache, "-o", tmp_path / "model", *options], check=True
    )
    first, second = (torch.load(f"{script}.{rank}") for rank in (0, 1))
    assert not torch.equal(first[0], second[0]) and torch.equal(first[1], second[1])
    assert json.loads((tmp_path / "model" / "paper.json").read_bytes())["ranks"] == 2


def test_one_command_runs_every_experiment(small_corpus, tmp_path, capfd):
    (tmp_path / "tiny.toml").write_text(recipe_text({"paper": replace(TINY, steps=2)}))
    options = ["--settings", str(tmp_path / "tiny.toml"), "--runs", "1", "--localiser"]
    assert main(["reproduce", str(small_corpus), "-o", str(tmp_path), *options]) == 0
    results = json.loads((tmp_path / "results.json").read_bytes())
    assert [len(results[name]) for name in ("networks", "projections")] == [4, 3]
    assert len(list((tmp_path / "models").iterdir())) == 6
    assert results["networks"]["Btrfly"][0]["analysis"]["localiser"]["mean_iou"] > 0.7
    assert (
        "Wasserstein" in capfd.readouterr().out
        and (tmp_path / "networks" / "precision_recall.png").exists()
    )
    model = tmp_path / "models" / "btrfly-energy-naive-1"
    assert (
        main(["label", str(SAMPLE), "-o", str(tmp_path / "a.mrk.json"), "--model", str(model)]) == 0
    )
    assert "Doubtful: all" in capfd.readouterr().out
