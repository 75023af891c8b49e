"""The training loop that all networks share."""

import os
import time
from collections.abc import Mapping
from contextlib import closing
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import torch

from vertebra_labeler.errors import UserError
from vertebra_labeler.shared.base.extras import require_extra
from vertebra_labeler.shared.base.model_files import reading_part
from vertebra_labeler.shared.base.training_record import learnt_cases, write_record
from vertebra_labeler.shared.nets.loading import Networks, load_network, save_network

from .batches import rounds_of_batches
from .checkpoint import can_resume, load_checkpoint, save_checkpoint
from .learner import Learner
from .monitor import Monitor
from .ranks import rank, rank_count, wait_for_all
from .settings import Settings
from .task import Task

_ROUND_STEPS = 50  # A round is seeded by itself, and a checkpoint can only fall between two.
_CHECKPOINT_SECONDS = 30
_MOST_WORKERS = 12


@dataclass(frozen=True)
class Run:
    """Where and how to train. None of it changes what is learnt, except `start`."""

    folder: Path
    device: torch.device
    start: Path | None = None  # A model whose weights take the place of random ones.
    workers: int = 0
    tensorboard: bool = False

    @classmethod
    def on(
        cls,
        device: torch.device,
        folder: Path,
        start: Path | None,
        workers: int | None = None,
        tensorboard: bool = False,
    ) -> "Run":
        """A run on that device. By default, the spare cores draw samples for a GPU."""
        if tensorboard:
            require_extra("training", "--tensorboard", "tensorboard")
        if workers is None:
            spare = (os.cpu_count() or 1) // rank_count() - 1
            workers = 0 if device.type == "cpu" else max(min(spare, _MOST_WORKERS), 0)
        return cls(folder, device, start, workers, tensorboard)


def fit(task: Task, settings: Settings, run: Run, networks: Networks) -> None:
    """Trains one network into the run's folder, going on from its checkpoint if there is one."""
    torch.manual_seed(settings.seed)
    description = _description(task, settings, run.start)
    if run.start:
        network = load_network(run.start, task.name, networks)
    else:
        network = networks[task.name](description)
    learner = Learner(task, network, settings, run.device)
    checkpoint = run.folder / "checkpoints" / f"{task.name}.safetensors"
    first = load_checkpoint(checkpoint, learner.parts) if can_resume(checkpoint, description) else 0
    _learn_from(first, learner, task, settings, run, checkpoint)
    if rank() == 0:
        _save(network, task, description, run)
    wait_for_all()


def _description(task: Task, settings: Settings, start: Path | None) -> dict[str, Any]:
    """All that decides what a run learns, as its model's JSON file records it."""
    description = {**asdict(settings), "trained_on": [e.case.name for e in task.training]}
    if rank_count() > 1:
        description["ranks"] = rank_count()
    if start:
        with reading_part(start, task.name) as (earlier, _):
            description |= {"width": earlier["width"], "started_from": earlier}
    return description


def _learn_from(
    first: int, learner: Learner, task: Task, settings: Settings, run: Run, checkpoint: Path
) -> None:
    """Takes the steps from `first` to the end, and keeps the checkpoint up to date."""
    last = settings.steps
    rounds = [range(s, min(s + _ROUND_STEPS, last)) for s in range(first, last, _ROUND_STEPS)]
    batches = rounds_of_batches(task, settings, rounds, run.workers)
    logs = run.folder / "logs" / task.name if run.tensorboard else None
    saved_at = time.monotonic()
    with closing(Monitor(task, first, last, logs)) as monitor:
        for steps, round_batches in zip(rounds, batches, strict=True):
            learner.start_round()
            losses = []
            for step, batch in zip(steps, round_batches, strict=True):
                losses.append(learner.learn(batch, step / last))
                monitor.end_step()
            means = _mean_losses(task.name, losses)
            is_due = steps.stop == last or time.monotonic() - saved_at > _CHECKPOINT_SECONDS
            if is_due and rank() == 0:
                save_checkpoint(checkpoint, learner.parts, steps.stop)
                saved_at = time.monotonic()
            monitor.end_round(learner.network, steps.stop, means)


def _mean_losses(name: str, losses: list[dict[str, torch.Tensor]]) -> Mapping[str, float]:
    means = {key: torch.stack([step[key] for step in losses]).mean() for key in losses[0]}
    if not all(mean.isfinite() for mean in means.values()):
        raise UserError(f"the {name}'s loss is no longer a number: lower the learning rate")
    return {key: mean.item() for key, mean in means.items()}


def _save(network: torch.nn.Module, task: Task, description: dict[str, Any], run: Run) -> None:
    cases = [(example.case.name, example.centres) for example in task.training]
    if run.start:
        cases += learnt_cases(run.start, task.name)
    write_record(run.folder, task.name, cases)
    save_network(run.folder, task.name, network, description)
