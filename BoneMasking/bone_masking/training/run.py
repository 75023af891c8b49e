"""Training a model from a corpus folder or its cache."""

import sys
from collections.abc import Collection, Sequence
from dataclasses import replace
from pathlib import Path

from bone_masking.classification.decision import (
    SHIPPED_MODEL,
    folder_with,
    load_classifier,
    save_classifier,
)
from bone_masking.classification.prior import save_atlases
from bone_masking.nets.networks import NETWORKS
from vertebra_labeler.errors import UserError
from vertebra_labeler.shared.base.extras import require_extra
from vertebra_labeler.shared.base.model_files import copy_missing_parts
from vertebra_labeler.shared.base.training_record import learnt_cases, write_record
from vertebra_labeler.shared.fitting.loop import Run, fit
from vertebra_labeler.shared.fitting.settings import Settings
from vertebra_labeler.shared.fitting.task import Task
from vertebra_labeler.shared.nets.devices import pick_device
from vertebra_labeler.shared.nets.loading import LoadedNetworks

from .atlases import build_atlases
from .bone_task import bone_task
from .classifiers import adapt_classifier, fit_classifier
from .examples import Example
from .naming_task import naming_task
from .recipes import Recipe
from .supervoxel_samples import draw_samples
from .training_set import TrainingSet
from .vertebra_task import vertebra_task


def train(cases: TrainingSet, model: Path, recipe: Recipe, device: str = "auto") -> None:
    """Trains the recipe's parts into the folder `model`. The same call resumes."""
    if "prior" in recipe.stages:
        require_extra("training", "building the prior's atlases", "sklearn")
    if recipe.rounds > 1 and not cases.is_reviewed:
        raise UserError("--rounds needs --review, which lists the scans that each round may label")
    if recipe.rounds > 1 and "bone" not in recipe.parts:
        raise UserError("--rounds needs bone among --parts, as that network labels each next round")
    recipe = replace(recipe, hold_out=cases.with_their_subjects(recipe.hold_out))
    if "vertebra" in recipe.parts:
        task = vertebra_task(*split(cases.masked, recipe.hold_out))
        _fit_or_copy(task, recipe.settings("vertebra"), model, recipe.start, device)
    earlier = None
    for number in range(1, recipe.rounds):
        folder = model / "rounds" / str(number)
        if not (folder / "bone.json").exists():
            _train_round(cases, folder, earlier, number, recipe, device)
            copy_missing_parts(model, folder, "vertebra")
        earlier = folder
    training = _train_round(cases, model, earlier, recipe.rounds, recipe, device)
    if recipe.start:
        copy_missing_parts(recipe.start, model, "bone", "naming", "vertebra", "atlases")
    if "classifiers" in recipe.parts:
        _train_classifiers(training, model, recipe, device)
    elif recipe.start:
        copy_missing_parts(recipe.start, model, "classifiers")


def split(
    examples: Sequence[Example], hold_out: Collection[str]
) -> tuple[list[Example], list[Example]]:
    """The examples to learn from, and those to validate on. A test case is in neither."""
    usable = [example for example in examples if example.case.split != "test"]
    held_out = [e for e in usable if e.case.split == "validation" or e.case.name in hold_out]
    training = [example for example in usable if example not in held_out]
    if not any(example.tissues and example.source != "synthetic" for example in training):
        raise UserError("there is no masked scan to train on: all of them are held out")
    return training, held_out


def _train_round(
    cases: TrainingSet, folder: Path, earlier: Path | None, number: int, recipe: Recipe, device: str
) -> list[Example]:
    """Trains on from the `earlier` round, on the scans as it labels them. Returns those."""
    training, held_out = split(cases.examples(earlier or recipe.teacher, device), recipe.hold_out)
    # The bone network is last, so its file shows that a round is done.
    for name, make_task in (("naming", naming_task), ("bone", bone_task)):
        if name in recipe.parts:
            settings = recipe.settings(name)
            # The labels improve from round to round, so the later ones get more of the time.
            steps = max(settings.steps * number // recipe.rounds, 1)
            settings = replace(settings, steps=steps, seed=settings.seed + number % recipe.rounds)
            start = earlier or recipe.start
            _fit_or_copy(make_task(training, held_out), settings, folder, start, device)
    return training


def _fit_or_copy(
    task: Task, settings: Settings, folder: Path, start: Path | None, device: str
) -> None:
    """Trains one network. If no case can teach it, the starting or the shipped one is copied."""
    start = start and folder_with(task.name, start)
    if task.training:
        fit(task, settings, Run.on(pick_device(device), folder, start), NETWORKS)
    else:
        print(f"No case can teach the {task.name} network, so it is copied.", file=sys.stderr)
        copy_missing_parts(start or SHIPPED_MODEL, folder, task.name)


def _train_classifiers(
    training: Sequence[Example], model: Path, recipe: Recipe, device: str
) -> None:
    network = LoadedNetworks(model, NETWORKS, device, True)["bone"]
    cases = [(e.case.name, e.centres) for e in training if e.source != "synthetic"]
    names = [name for name, _ in cases]
    if recipe.start:
        samples = draw_samples(network, training, [])
        classifier = adapt_classifier(load_classifier(recipe.start), samples, names)
        cases += learnt_cases(recipe.start, "classifiers")
    else:
        atlases, members = build_atlases(training if "prior" in recipe.stages else [])
        save_atlases(model, atlases, members)
        samples = draw_samples(network, training, atlases)
        classifier = fit_classifier(samples, names, "zones" in recipe.stages)
    write_record(model, "classifiers", cases)
    save_classifier(model, classifier)
