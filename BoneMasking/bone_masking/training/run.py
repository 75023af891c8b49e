"""Training a model from a corpus folder or its cache."""

import shutil
import sys
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from typing import Any

from bone_masking.classification.decision import SHIPPED_MODEL, save_classifier
from bone_masking.classification.prior import save_atlases
from bone_masking.nets.networks import NETWORKS
from vertebra_labeler.errors import UserError
from vertebra_labeler.shared.base.extras import require_extra
from vertebra_labeler.shared.base.progress import ProgressBar
from vertebra_labeler.shared.fitting.loop import Run, fit
from vertebra_labeler.shared.fitting.settings import changed
from vertebra_labeler.shared.nets.devices import pick_device
from vertebra_labeler.shared.nets.loading import LoadedNetworks

from .atlases import build_atlases, has_landmark
from .bone_task import bone_task
from .classifiers import fit_classifier
from .corpus import list_cases
from .examples import Example, read_cache
from .recipes import FINE_TUNING, FROM_SCRATCH
from .review import read_review
from .supervoxel_samples import draw_samples
from .vertebra_task import vertebra_task


def load_examples(
    data: Path, review: Path | None = None, teacher: Path | None = None, device: str = "auto"
) -> list[Example]:
    if not data.is_dir():
        if review or teacher:
            raise UserError("a cache is already labelled: give --review and --teacher to cache")
        return read_cache(data)
    from .preparation import prepare  # Needs SimpleITK, which training from a cache does without.

    if teacher and not review:
        raise UserError("--teacher needs --review, which lists the scans that it may label")
    cases, corrections = list_cases(data), read_review(review) if review else {}
    if unknown := corrections.keys() - {case.name for case in cases}:
        raise UserError(f"{review} lists {min(unknown)}, which has no folder in {data}")
    network = LoadedNetworks(teacher, NETWORKS, device, True)["bone"] if teacher else None
    progress, examples = ProgressBar("preparing", len(cases)), []
    for case in cases:
        if example := prepare(data, case, corrections.get(case.name), network):
            examples.append(example)
        progress.advance(case.name)
    return examples


def train(
    examples: Sequence[Example],
    model: Path,
    parts: Collection[str],
    changes: Mapping[str, Any],
    start: Path | None = None,
    hold_out: Collection[str] = (),
    device: str = "auto",
) -> None:
    """`changes` replaces fields of the networks' settings, and `start` is a model to fine-tune."""
    if unknown := set(hold_out) - {example.case.name for example in examples}:
        raise UserError(f"cannot hold out {min(unknown)}: no case with a mask has that name")
    held_out = [e for e in examples if e.case.split != "train" or e.case.name in hold_out]
    training = [e for e in examples if e not in held_out]
    if not any(example.tissues and example.source != "synthetic" for example in training):
        raise UserError("there is no masked scan to train on: all of them are held out")
    if "classifiers" in parts and any(map(has_landmark, training)):
        require_extra("training", "building the atlases", "sklearn")

    run = Run.on(pick_device(device), model, start)
    for name, make_task in (("bone", bone_task), ("vertebra", vertebra_task)):
        if name not in parts:
            continue
        task = make_task(training, held_out)
        if task.training:
            settings = changed(FINE_TUNING if start else FROM_SCRATCH[name], changes)
            fit(task, settings, run, NETWORKS)
        else:
            print(f"No case has vertebra masks, so the {name} network is copied.", file=sys.stderr)
            for path in (start or SHIPPED_MODEL).glob(f"{name}.*"):
                model.mkdir(parents=True, exist_ok=True)
                shutil.copyfile(path, model / path.name)
    if "classifiers" in parts:
        network = LoadedNetworks(model, NETWORKS, device, True)["bone"]
        atlases, members = build_atlases(training)
        tables = draw_samples(network, training, atlases)
        classifier = fit_classifier(
            tables, [e.case.name for e in training if e.source != "synthetic"]
        )
        save_atlases(model, atlases, members)
        save_classifier(model, classifier)
