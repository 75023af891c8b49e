"""The training loop that all networks share."""

import json
import os
import time
from collections.abc import Mapping
from contextlib import nullcontext
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import torch

from vertebra_labeler.errors import UserError
from vertebra_labeler.shared.base.extras import require_extra
from vertebra_labeler.shared.base.files import write_text
from vertebra_labeler.shared.base.model_files import reading_part
from vertebra_labeler.shared.base.progress import ProgressBar
from vertebra_labeler.shared.nets.loading import Networks, load_network, save_network

from .batches import rounds_of_batches
from .checkpoint import load_checkpoint, save_checkpoint
from .learner import Learner
from .ranks import rank, rank_count, wait_for_all
from .settings import Settings
from .task import Task

_ROUND_STEPS = 50
_VALIDATIONS = 10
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
        """Unless told otherwise, the spare cores draw samples for a GPU."""
        if tensorboard:
            require_extra("training", "--tensorboard", "tensorboard")
        if workers is None:
            spare = (os.cpu_count() or 1) // rank_count() - 1
            workers = 0 if device.type == "cpu" else max(min(spare, _MOST_WORKERS), 0)
        return cls(folder, device, start, workers, tensorboard)


def fit(task: Task, settings: Settings, run: Run, networks: Networks) -> None:
    """Trains one network into the run's folder, going on from its checkpoint if there is one."""
    torch.manual_seed(settings.seed)
    description = {**asdict(settings), "trained_on": [e.case.name for e in task.training]}
    if rank_count() > 1:
        description["ranks"] = rank_count()
    if run.start:
        network = load_network(run.start, task.name, networks)
        with reading_part(run.start, task.name) as (earlier, _):
            description |= {"width": earlier["width"], "started_from": earlier}
    else:
        network = networks[task.name](description)
    learner = Learner(task, network, settings, run.device)
    checkpoint = run.folder / "checkpoints" / f"{task.name}.safetensors"
    first = load_checkpoint(checkpoint, learner.parts) if _resumes(checkpoint, description) else 0
    leads = rank() == 0
    progress = ProgressBar(task.name, settings.steps, first, shown=leads)
    if first:
        progress.say(f"{task.name}: resuming at step {first}")

    rounds = [
        range(start, min(start + _ROUND_STEPS, settings.steps))
        for start in range(first, settings.steps, _ROUND_STEPS)
    ]
    saved_at, validated_at, note = time.monotonic(), first, ""
    with _logger(run, task.name, first) if leads and run.tensorboard else nullcontext() as log:
        for steps, batches in zip(
            rounds, rounds_of_batches(task, settings, rounds, run.workers), strict=True
        ):
            learner.start_round()
            losses = []
            for step, batch in zip(steps, batches, strict=True):
                losses.append(learner.learn(batch, step / settings.steps))
                progress.advance(note)
            figures = _mean_losses(task.name, losses)
            note, finished = f"loss {figures['loss']:.3f}", steps.stop == settings.steps
            if leads and (finished or time.monotonic() - saved_at > _CHECKPOINT_SECONDS):
                save_checkpoint(checkpoint, learner.parts, steps.stop)
                saved_at = time.monotonic()
            due = finished or steps.stop - validated_at >= settings.steps / _VALIDATIONS
            if leads and task.held_out and due:
                scores, validated_at = task.validate(network.eval(), task.held_out), steps.stop
                summary = ", ".join(f"{name} {value:.4g}" for name, value in scores.items())
                progress.say(f"{task.name} validation at step {steps.stop}: {summary}")
                figures |= {f"validation/{name}": value for name, value in scores.items()}
            if log:
                for name, value in figures.items():
                    log.add_scalar(name, value, steps.stop)
    if leads:
        save_network(run.folder, task.name, network, description)
    wait_for_all()


def _mean_losses(name: str, losses: list[dict[str, torch.Tensor]]) -> dict[str, float]:
    means = {key: torch.stack([step[key] for step in losses]).mean() for key in losses[0]}
    if not all(mean.isfinite() for mean in means.values()):
        raise UserError(f"the {name}'s loss is no longer a number: lower the learning rate")
    return {key: mean.item() for key, mean in means.items()}


def _logger(run: Run, name: str, step: int) -> Any:
    from torch.utils.tensorboard import SummaryWriter

    return SummaryWriter(str(run.folder / "logs" / name), purge_step=step + 1)


def _resumes(checkpoint: Path, description: Mapping[str, Any]) -> bool:
    """Whether this same run has a checkpoint. Another run's work is never overwritten."""
    record = checkpoint.with_suffix(".json")
    weights = checkpoint.parent.parent / checkpoint.name
    # A record holds only the settings that existed when it was written.
    defaults = asdict(Settings(steps=0))
    same = record.exists() and defaults | json.loads(record.read_bytes()) == description
    resumes, taken = checkpoint.exists() and same, checkpoint.exists() or weights.exists()
    wait_for_all()
    if taken and not resumes:
        raise UserError(
            f"{weights.parent} holds a model with other settings or cases: choose a new folder"
        )
    if not resumes and rank() == 0:
        write_text(record, json.dumps(description))
    return resumes
