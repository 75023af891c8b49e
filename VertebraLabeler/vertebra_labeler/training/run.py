"""Training a model from a dataset's folder or its cache."""

import functools
import tempfile
from collections.abc import Collection, Sequence
from contextlib import ExitStack
from pathlib import Path

from vertebra_labeler.datasets.examples import read_cache
from vertebra_labeler.datasets.layouts import list_sources
from vertebra_labeler.datasets.source import Source
from vertebra_labeler.datasets.store import Handle, in_memory, load_examples, stored
from vertebra_labeler.detection.model import NETWORKS
from vertebra_labeler.errors import UserError
from vertebra_labeler.paper.task import Projected, paper_task
from vertebra_labeler.shared.base.files import write_text
from vertebra_labeler.shared.fitting.cache import File, decoded
from vertebra_labeler.shared.fitting.loop import Run, fit
from vertebra_labeler.shared.fitting.ranks import joining, rank
from vertebra_labeler.shared.fitting.settings import (
    DEFAULT_SETTINGS,
    PaperSettings,
    Recipe,
    Settings,
    recipe_text,
)
from vertebra_labeler.shared.fitting.task import Task
from vertebra_labeler.shared.nets.devices import pick_device

from . import btrfly_task, localiser_task
from .btrfly_loss import btrfly_loss, btrfly_maps, level_weights


def train(
    data: Path,
    model: Path,
    recipe: Recipe = DEFAULT_SETTINGS,
    fold: int | None = None,
    device: str = "auto",
    start: Path | None = None,
    set_aside: Collection[str] = (),
    cache: Path | None = None,
    workers: int | None = None,
    tensorboard: bool = False,
) -> None:
    """Trains the networks that `recipe` names. A `fold` replaces the validation split.

    Prepared cases are kept in `cache`, or else deleted afterwards, as they are images of patients.
    """
    with ExitStack() as stack:
        target = stack.enter_context(joining(pick_device(device)))
        run = Run.on(target, model, start, workers, tensorboard)
        folder = cache or Path(stack.enter_context(tempfile.TemporaryDirectory()))
        # Every case is read before any training, so that a faulty one costs no time.
        cases = {name: _cases_for(settings, data, folder) for name, settings in recipe.items()}
        for name, settings in recipe.items():
            handles = [handle for handle in cases[name] if handle.case.split != "test"]
            aside = [h.case.is_held_out(fold) or h.case.name in set_aside for h in handles]
            training = [h for h, out in zip(handles, aside, strict=True) if not out]
            held_out = [
                h for h, out in zip(handles, aside, strict=True) if out and h.case.levels_sure
            ]
            if not any(handle.centres for handle in training):
                raise UserError(
                    f"{data} has no labelled case to train on: all of them are held out"
                )
            fit(_task(name, settings, training, held_out), settings, run, NETWORKS)
            if rank() == 0:
                write_text(model / f"{name}.toml", recipe_text({name: settings}))


def _cases_for(settings: Settings, data: Path, folder: Path) -> list[Handle]:
    if not isinstance(settings, PaperSettings):
        return load_examples(data, folder)
    if not data.is_dir():
        if settings.projection == "naive":
            raise UserError(
                "a cache holds only the spine at 2 mm, so naive projections need the folder"
            )
        return [
            in_memory(Projected.of(e.case, decoded(e.spine), e.centres, settings))
            for e in read_cache(data)
            if e.spine and e.case.group == "scans"
        ]
    from vertebra_labeler.datasets.preparation import training_scan

    def write(source: Source, file: File) -> None:
        Projected.of(source.case, *training_scan(source), settings).write(file)

    sources = [source for source in list_sources(data) if source.case.group == "scans"]
    return stored(sources, folder, f"{settings.projection} {settings.slabs}", write, Projected.read)


def _task(
    name: str, settings: Settings, training: Sequence[Handle], held_out: Sequence[Handle]
) -> Task:
    if name == "localiser":
        parts = (
            localiser_task.draw,
            localiser_task.vary,
            localiser_task.loss,
            localiser_task.validate,
        )
        return Task(name, training, held_out, localiser_task.weights(training), *parts)
    training, held_out = ([h for h in handles if h.centres] for handles in (training, held_out))
    if isinstance(settings, PaperSettings):
        return paper_task([h for h in training if h.case.levels_sure], held_out, settings)
    return Task(
        name,
        training,
        held_out,
        btrfly_task.weights(training),
        btrfly_task.draw,
        btrfly_task.vary,
        functools.partial(btrfly_loss, weights=level_weights(training, btrfly_task.ROWS)),
        btrfly_task.validate,
        btrfly_maps,
    )
