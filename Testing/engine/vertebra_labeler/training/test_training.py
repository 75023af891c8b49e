import json
import shutil
import subprocess
import sys
import time
from dataclasses import replace

import numpy as np
import pytest
import safetensors.numpy
import torch

from vertebra_labeler.cli import main
from vertebra_labeler.datasets.examples import read_cache
from vertebra_labeler.datasets.layouts import list_sources
from vertebra_labeler.datasets.preparation import prepare
from vertebra_labeler.datasets.store import in_memory
from vertebra_labeler.detection import localising
from vertebra_labeler.detection.btrfly import Btrfly
from vertebra_labeler.detection.model import NETWORKS, SHIPPED_MODEL
from vertebra_labeler.errors import UserError
from vertebra_labeler.reading import read_volume
from vertebra_labeler.shared.base.centre_files import read_centres
from vertebra_labeler.shared.base.corpus import list_cases
from vertebra_labeler.shared.base.model_files import read_tensors, write_tensors
from vertebra_labeler.shared.fitting.cache import encoded
from vertebra_labeler.shared.fitting.settings import Settings
from vertebra_labeler.shared.nets.layers import for_inference
from vertebra_labeler.shared.nets.loading import load_network
from vertebra_labeler.shared.simulation.drawing import draw_tube
from vertebra_labeler.shared.simulation.mask_centres import body_centres
from vertebra_labeler.training import btrfly_task
from vertebra_labeler.training.recipes import DEFAULT_SETTINGS
from vertebra_labeler.training.run import train

# Trains as `vertebra-labeler train` does, where only torch, numpy and scipy can be imported.
BARE_TRAINING = """
import sys
from pathlib import Path
sys.modules.update(dict.fromkeys(["SimpleITK", "PIL", "safetensors", "pydicom", "tqdm"]))
import vertebra_labeler.cli, vertebra_labeler.paper.trainables
from vertebra_labeler.shared.fitting import loop
from vertebra_labeler.shared.fitting.settings import Settings
from vertebra_labeler.training import run
loop._CHECKPOINT_SECONDS, loop._ROUND_STEPS = 0, 4
settings = dict.fromkeys(["localiser", "btrfly"], Settings(steps=24, width=2, batch=2))
run.train(Path(sys.argv[1]), Path(sys.argv[2]), settings, device="cpu")
"""


def test_a_killed_run_resumes_and_ends_as_an_unbroken_one(cache, tmp_path):
    command = [sys.executable, "-c", BARE_TRAINING, cache]
    subprocess.run([*command, tmp_path / "whole"], check=True)
    with subprocess.Popen([*command, tmp_path / "killed"]) as process:
        while not (tmp_path / "killed/checkpoints/btrfly.safetensors").exists():
            assert process.poll() is None
            time.sleep(0.01)
        process.kill()
    assert not (tmp_path / "killed/btrfly.safetensors").exists()
    log = subprocess.run(
        [*command, tmp_path / "killed"], check=True, capture_output=True, text=True
    ).stderr
    assert "btrfly: resuming at step" in log and "btrfly validation at step 24" in log
    for name in ("localiser.safetensors", "btrfly.safetensors"):
        assert (tmp_path / "killed" / name).read_bytes() == (tmp_path / "whole" / name).read_bytes()


def test_the_localiser_learns_and_never_from_validation_cases(cache, tmp_path, capfd, monkeypatch):
    monkeypatch.setattr(localising, "_CERTAIN_HEAT", 0.4)  # So short a run is never certain.
    train(cache, tmp_path, {"localiser": Settings(steps=600, width=8, batch=6)}, device="cpu")
    last = capfd.readouterr().err.splitlines()[-1]
    assert float(last.split("within 10 mm % ")[1].split(",")[0]) > 60
    assert json.loads((tmp_path / "localiser.json").read_bytes())["trained_on"] == ["one", "wall"]


def test_the_commands_train_from_a_folder_and_evaluate(small_corpus, tmp_path, capfd):
    arguments = ["train", str(small_corpus), "-o", str(tmp_path), "--width", "2", "--steps"]
    assert main([*arguments, "1"]) == 0
    assert main([*arguments, "2"]) == 1
    assert "other settings" in capfd.readouterr().err
    assert isinstance(load_network(tmp_path, "btrfly", NETWORKS), Btrfly)
    assert main(["evaluate", str(small_corpus), "--json", str(tmp_path / "figures.json")]) == 0
    assert (
        json.loads((tmp_path / "figures.json").read_bytes())["figures"]["thoracic"][
            "identified_percent"
        ]
        == 100
    )
    assert "lumbosacral" in capfd.readouterr().out


def test_targets_stay_on_their_vertebrae_through_augmentation(cache, monkeypatch):
    example = read_cache(cache)[0]
    beads = example.spine.with_voxels(np.zeros(example.spine.voxels.shape, np.float32))
    for point in example.points:
        draw_tube(beads, np.array([point, point]), 4, 1000)
    example = replace(example, spine=encoded(beads))
    monkeypatch.setattr(btrfly_task, "varied", lambda scan, *_: scan)
    random, errors = np.random.default_rng(0), []
    for _ in range(12):
        drawn = btrfly_task.vary(btrfly_task.draw(in_memory(example), random), random)
        for row in np.flatnonzero((drawn["to_centre"].abs() <= 1) * drawn["upright"]):
            for view, slab in ((0, 3), (1, 2)):
                line = drawn["input"][view, slab, row]
                bright = np.flatnonzero(line > (line.max() + line[24:40].median()) / 2)
                errors.append(
                    abs((bright.mean() - 31.5) * 2 - drawn["across"][view, row])
                    if len(bright)
                    else 99
                )
    assert len(errors) > 100
    assert np.quantile(errors, 0.8) < 1.5


def test_folding_batch_norm_changes_nothing():
    network, views = (
        load_network(SHIPPED_MODEL, "btrfly", NETWORKS).eval(),
        torch.linspace(0, 2, 32768).view(1, 2, 8, 32, 64),
    )
    before = network(views)
    after = for_inference(network, torch.device("cpu"), torch.float32)(views)
    torch.testing.assert_close(tuple(after), tuple(before), atol=1e-2, rtol=1e-3)


def test_tensor_files_are_safetensors(tmp_path):
    tensors = {"a": np.arange(6, dtype=np.float32).reshape(2, 3).T, "b": np.array(2, np.float32)}
    write_tensors(tmp_path / "ours", tensors, "F32")
    np.testing.assert_equal(safetensors.numpy.load_file(tmp_path / "ours"), tensors)
    safetensors.numpy.save_file({"a": tensors["a"].copy()}, tmp_path / "theirs", {"note": "x"})
    np.testing.assert_equal(read_tensors(tmp_path / "theirs"), {"a": tensors["a"]})


def test_a_manifest_from_a_spreadsheet_reads_the_same(small_corpus, tmp_path):
    folder = shutil.copytree(small_corpus, tmp_path / "corpus")
    (folder / "cases.csv").write_text(
        "Our cases;\r\n;\r\nSplit;Case\r\n\r\nValidation ;two\r\n;\r\n", "utf-8-sig"
    )
    assert list_cases(folder) == list_cases(small_corpus)
    (folder / "cases.csv").write_text("case,split\nTwo,validation\n")
    with pytest.raises(UserError, match="Two, which has no folder"):
        list_cases(folder)


def test_the_shipped_model_has_the_default_recipe_and_no_validation_case(corpus):
    training = {case.name for case in list_cases(corpus) if case.split == "train"}
    for name, settings in DEFAULT_SETTINGS.items():
        description = json.loads((SHIPPED_MODEL / f"{name}.json").read_bytes())
        assert set(description.pop("trained_on")) <= training
        assert description.pop("format") == 1 and Settings(**description) == settings


def test_centres_from_a_mask_are_body_centres(corpus):
    found = body_centres(read_volume(corpus / "scans/verse005/vertebrae.nii.gz"))
    truth = read_centres(corpus / "scans/verse005/centres.mrk.json")
    assert max(np.linalg.norm(found[level] - truth[level]) for level in truth) < 2


@pytest.mark.parametrize(("name", "level"), [("verse631", "T13"), ("s0001", "L3")])
def test_a_label_map_becomes_a_scan_with_marrow_at_its_centres(corpus, name, level):
    example = prepare(next(source for source in list_sources(corpus) if source.case.name == name))
    code = example.spine.around(example.centres[level], 2).voxels.mean()
    assert 60 < code * 20 - 1000 < 320


def test_a_seed_of_zero_outranks_the_settings_file(cache, tmp_path):
    (tmp_path / "tiny.toml").write_text("[localiser]\nseed = 5\nsteps = 1\nwidth = 1\nbatch = 2")
    options = ["--network", "localiser", "--settings", str(tmp_path / "tiny.toml"), "--seed", "0"]
    assert main(["train", str(cache), "-o", str(tmp_path), *options]) == 0
    assert json.loads((tmp_path / "localiser.json").read_bytes())["seed"] == 0
