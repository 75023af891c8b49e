"""Training a model from a dataset's folder or its cache."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
from torch import nn

from vertebra_labeler.datasets.store import Handle, Store, load_examples, opened_store
from vertebra_labeler.detection.model import NETWORKS
from vertebra_labeler.errors import UserError
from vertebra_labeler.shared.base.files import write_text
from vertebra_labeler.shared.fitting.loop import Run, fit
from vertebra_labeler.shared.fitting.ranks import joining, rank
from vertebra_labeler.shared.fitting.settings import Recipe, recipe_text
from vertebra_labeler.shared.fitting.task import Task
from vertebra_labeler.shared.nets.devices import pick_device

from .body_task import body_task
from .btrfly_task import btrfly_task
from .localiser_task import localiser_task
from .recipes import DEFAULT_SETTINGS


def _examples(data: Path, store: Store, _settings: Any) -> list[Handle]:
    return load_examples(data, store)


@dataclass(frozen=True)
class Trainable:
    """A kind of network that a recipe can name. Each function's last argument is its settings."""

    network: Callable[[Mapping[str, Any]], nn.Module]
    task: Callable[[Sequence[Handle], Sequence[Handle], Any], Task]  # Of training and held out.
    cases: Callable[[Path, Store, Any], list[Handle]] = _examples


TRAINABLES = {
    "localiser": Trainable(NETWORKS["localiser"], localiser_task),
    "btrfly": Trainable(NETWORKS["btrfly"], btrfly_task),
    "body": Trainable(NETWORKS["body"], body_task),
}


def train(
    data: Path,
    model: Path,
    recipe: Recipe = DEFAULT_SETTINGS,
    fold: int | None = None,
    device: str = "auto",
    start: Path | None = None,
    set_aside: Collection[str] = (),
    cache: Store | None = None,
    workers: int | None = None,
    tensorboard: bool = False,
    trainables: Mapping[str, Trainable] = TRAINABLES,
) -> None:
    """Trains the networks that `recipe` names into the folder `model`.

    A `fold` replaces the validation split, and the subjects of the cases named in `set_aside` are
    held out as well. Prepared cases, which are images of patients, are only kept in a `cache`.
    """
    with joining(_device_for(recipe, device)) as target, opened_store(cache) as store:
        run = Run.on(target, model, start, workers, tensorboard)
        # Every case is read before any training, so that a faulty one costs no time.
        cases = {name: trainables[name].cases(data, store, recipe[name]) for name in recipe}
        for name, settings in recipe.items():
            training, held_out = _divided(cases[name], fold, set_aside)
            if not any(handle.centres for handle in training):
                raise UserError(
                    f"{data} has no labelled case to train on: all of them are held out"
                )
            task = trainables[name].task(training, held_out, settings)
            fit(task, settings, run, {name: trainables[name].network})
            if rank() == 0:
                write_text(model / f"{name}.toml", recipe_text({name: settings}))


def _device_for(recipe: Recipe, name: str) -> torch.device:
    device = pick_device(name)
    has_adversary = any(settings.adversary != "none" for settings in recipe.values())
    if name == "auto" and device.type == "mps" and has_adversary:
        # The device's check does not cover their 3D pooling, which older torch lacks there.
        return torch.device("cpu")
    return device


def _divided(
    handles: Sequence[Handle], fold: int | None, set_aside: Collection[str]
) -> tuple[list[Handle], list[Handle]]:
    """The cases to learn from, and those to validate on. Test cases are in neither."""
    subjects_aside = {handle.case.subject for handle in handles if handle.case.name in set_aside}
    training, held_out = [], []
    for handle in handles:
        case = handle.case
        if case.split == "test":
            continue
        if not (case.is_held_out(fold) or case.subject in subjects_aside):
            training.append(handle)
        elif case.levels_sure:
            held_out.append(handle)
    return training, held_out
