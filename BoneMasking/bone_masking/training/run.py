"""Training a model from a corpus folder or its cache."""

import sys
from collections.abc import Collection, Sequence
from dataclasses import replace
from pathlib import Path

from bone_masking.classification.decision import SHIPPED_MODEL, load_classifier, save_classifier
from bone_masking.classification.prior import save_atlases
from bone_masking.nets.networks import NETWORKS
from vertebra_labeler.errors import UserError
from vertebra_labeler.shared.base.extras import require_extra
from vertebra_labeler.shared.base.model_files import copy_missing_parts
from vertebra_labeler.shared.base.training_record import learnt_cases, write_record
from vertebra_labeler.shared.fitting.loop import Run, fit
from vertebra_labeler.shared.nets.devices import pick_device
from vertebra_labeler.shared.nets.loading import LoadedNetworks

from .atlases import build_atlases
from .bone_task import bone_task
from .classifiers import adapt_classifier, fit_classifier
from .examples import Example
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
    earlier = _train_earlier_rounds(cases, model, recipe, device)
    training, held_out = split(cases.examples(earlier or recipe.teacher, device), recipe.hold_out)
    if "bone" in recipe.parts:
        run = Run.on(pick_device(device), model, earlier or recipe.start)
        fit(bone_task(training, held_out), recipe.settings("bone"), run, NETWORKS)
    if "vertebra" in recipe.parts:
        _train_vertebra_network(training, held_out, model, recipe, device)
    if recipe.start:
        copy_missing_parts(recipe.start, model, "bone", "vertebra", "atlases")
    if "classifiers" in recipe.parts:
        _train_classifiers(training, model, recipe, device)
    elif recipe.start:
        copy_missing_parts(recipe.start, model, "classifiers")


def split(
    examples: Sequence[Example], hold_out: Collection[str]
) -> tuple[list[Example], list[Example]]:
    """The examples to learn from, and those to validate on. A test case is in neither."""
    if unknown := set(hold_out) - {example.case.name for example in examples}:
        raise UserError(f"cannot hold out {min(unknown)}: no case with a mask has that name")
    usable = [example for example in examples if example.case.split != "test"]
    subjects = {example.case.subject for example in examples if example.case.name in hold_out}
    held_out = [e for e in usable if e.case.split == "validation" or e.case.subject in subjects]
    training = [example for example in usable if example not in held_out]
    if not any(example.tissues and example.source != "synthetic" for example in training):
        raise UserError("there is no masked scan to train on: all of them are held out")
    return training, held_out


def _train_earlier_rounds(
    cases: TrainingSet, model: Path, recipe: Recipe, device: str
) -> Path | None:
    """The folder of the last round but one. Each round's network labels the scans for the next."""
    earlier, settings = None, recipe.settings("bone")
    for number in range(1, recipe.rounds):
        folder = model / "rounds" / str(number)
        if not (folder / "bone.json").exists():
            task = bone_task(
                *split(cases.examples(earlier or recipe.teacher, device), recipe.hold_out)
            )
            # The labels improve from round to round, so the later ones get more of the time.
            steps = max(settings.steps * number // recipe.rounds, 1)
            run = Run.on(pick_device(device), folder, earlier or recipe.start)
            fit(task, replace(settings, steps=steps, seed=settings.seed + number), run, NETWORKS)
        earlier = folder
    return earlier


def _train_vertebra_network(
    training: Sequence[Example],
    held_out: Sequence[Example],
    model: Path,
    recipe: Recipe,
    device: str,
) -> None:
    task = vertebra_task(training, held_out)
    if task.training:
        run = Run.on(pick_device(device), model, recipe.start)
        fit(task, recipe.settings("vertebra"), run, NETWORKS)
    else:
        print("No case has vertebra masks, so the vertebra network is copied.", file=sys.stderr)
        copy_missing_parts(recipe.start or SHIPPED_MODEL, model, "vertebra")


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
