"""The training loop that all networks share."""

import json
import math
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, Generic, Protocol, TypeVar

import numpy as np
import torch
from numpy.random import Generator
from torch import nn

from ..devices import has_fast_bfloat16
from ..errors import UserError
from ..files import replacing
from ..model import NETWORKS, Networks, load_network, save_network
from ..model_files import reading_part
from ..networks.layers import channels_last
from ..progress import ProgressBar
from .checkpoint import load_checkpoint, save_checkpoint
from .corpus import Case
from .settings import Settings

Sample = dict[str, torch.Tensor]

_ROUND_STEPS = 50
_USES_PER_DRAW = 4  # Drawing a sample in 3D costs more than learning from it.
_VALIDATIONS = 10
_CHECKPOINT_SECONDS = 30


class _OfCase(Protocol):
    @property
    def case(self) -> Case: ...


Example = TypeVar("Example", bound=_OfCase)


@dataclass(frozen=True)
class Task(Generic[Example]):
    """All that differs between networks."""

    name: str
    training: Sequence[Example]
    held_out: Sequence[Example]
    weights: Sequence[float]
    draw: Callable[[Example, Generator], Sample]
    vary: Callable[[Sample, Generator], Sample]
    loss: Callable[[Any, Sample], torch.Tensor]
    validate: Callable[[nn.Module, Sequence[Example]], dict[str, float]]


def fit(
    task: Task,
    settings: Settings,
    folder: Path,
    device: torch.device,
    networks: Networks = NETWORKS,
    start: Path | None = None,
) -> None:
    """Trains one network into `folder`, going on from its checkpoint if there is one.

    `start` is a model whose weights take the place of random ones.
    """
    torch.manual_seed(settings.seed)
    description = {**asdict(settings), "trained_on": [e.case.name for e in task.training]}
    if start:
        network = load_network(start, task.name, networks)
        with reading_part(start, task.name) as (earlier, _):
            description |= {"width": earlier["width"], "started_from": earlier}
    else:
        network = networks[task.name](settings.width)
    network = channels_last(network.to(device))
    optimiser = torch.optim.AdamW(
        network.parameters(), weight_decay=settings.weight_decay, foreach=True
    )
    checkpoint = folder / "checkpoints" / f"{task.name}.safetensors"
    step = (
        load_checkpoint(checkpoint, network, optimiser) if _resumes(checkpoint, description) else 0
    )
    progress = ProgressBar(task.name, settings.steps, step)
    if step:
        progress.say(f"{task.name}: resuming at step {step}")

    saved_at, validated_at = time.monotonic(), step
    while step < settings.steps:
        # Each round is seeded by itself, so that a resumed run sees what an unbroken one would.
        random = np.random.default_rng([settings.seed, step])
        torch.manual_seed(int(random.integers(1 << 31)))
        network.train()
        for batch in _round(task, min(_ROUND_STEPS, settings.steps - step), settings.batch, random):
            optimiser.param_groups[0]["lr"] = settings.learning_rate * _schedule(
                step / settings.steps
            )
            loss = _learn(task, network, optimiser, {k: v.to(device) for k, v in batch.items()})
            step += 1
            progress.advance(f"loss {loss:.3f}")
        finished = step == settings.steps
        if finished or time.monotonic() - saved_at > _CHECKPOINT_SECONDS:
            save_checkpoint(checkpoint, network, optimiser, step)
            saved_at = time.monotonic()
        if task.held_out and (finished or step - validated_at >= settings.steps / _VALIDATIONS):
            figures = task.validate(network.eval(), task.held_out)
            summary = ", ".join(f"{name} {value:.4g}" for name, value in figures.items())
            progress.say(f"{task.name} validation at step {step}: {summary}")
            validated_at = step
    save_network(folder, task.name, network, description)


def _resumes(checkpoint: Path, description: dict[str, Any]) -> bool:
    """Whether this same run has a checkpoint. Another run's work is never overwritten."""
    record = checkpoint.with_suffix(".json")
    weights = checkpoint.parent.parent / checkpoint.name
    if checkpoint.exists() and record.exists() and json.loads(record.read_bytes()) == description:
        return True
    if checkpoint.exists() or weights.exists():
        raise UserError(
            f"{weights.parent} holds a model with other settings or cases: choose a new folder"
        )
    with replacing(record) as scratch:
        scratch.write_text(json.dumps(description))
    return False


def _round(task: Task, steps: int, batch: int, random: Generator) -> Iterator[Sample]:
    chances = np.divide(task.weights, sum(task.weights))
    chosen = random.choice(len(chances), math.ceil(steps * batch / _USES_PER_DRAW), p=chances)
    drawn = [task.draw(task.training[index], random) for index in chosen]
    for indices in (random.permutation(steps * batch) % len(drawn)).reshape(steps, batch):
        samples = [task.vary(drawn[index], random) for index in indices]
        yield {key: torch.stack([sample[key] for sample in samples]) for key in samples[0]}


def _schedule(fraction: float) -> float:
    return min(0.02 + fraction / 0.03, 1, 2 * (1 - fraction))


def _learn(
    task: Task, network: nn.Module, optimiser: torch.optim.Optimizer, batch: Sample
) -> float:
    device = batch["input"].device
    reduced = has_fast_bfloat16(device)
    with torch.autocast(device.type if reduced else "cpu", torch.bfloat16, reduced):
        output = network(batch["input"])
    loss = task.loss(output, batch)
    optimiser.zero_grad()
    loss.backward()
    nn.utils.clip_grad_norm_(network.parameters(), 5.0, error_if_nonfinite=True, foreach=True)
    optimiser.step()
    return loss.item()
