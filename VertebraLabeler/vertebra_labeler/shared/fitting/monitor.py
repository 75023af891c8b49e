"""What a run shows of itself: its progress, its validation scores and TensorBoard's logs."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from torch import nn

from vertebra_labeler.shared.base.progress import ProgressBar

from .ranks import rank
from .task import Task

_VALIDATIONS = 10


class Monitor:
    """Follows a run from step `first` to step `last`. Only the first rank's shows anything."""

    def __init__(self, task: Task, first: int, last: int, logs: Path | None):
        self._task = task
        self._last = last
        self._validated_at = first
        self._note = ""
        self._progress = ProgressBar(task.name, last, first, shown=rank() == 0)
        self._writer = _log_writer(logs, first) if logs and rank() == 0 else None
        if first:
            self._progress.say(f"{task.name}: resuming at step {first}")

    def end_step(self) -> None:
        self._progress.advance(self._note)

    def end_round(self, network: nn.Module, step: int, losses: Mapping[str, float]) -> None:
        """Shows the round's mean losses, and validates the network if that is due."""
        self._note = f"loss {losses['loss']:.3f}"
        self._log(losses, step)
        due = step == self._last or step - self._validated_at >= self._last / _VALIDATIONS
        if due and self._task.held_out and rank() == 0:
            self._validate(network, step)

    def close(self) -> None:
        if self._writer:
            self._writer.close()

    def _validate(self, network: nn.Module, step: int) -> None:
        scores = self._task.validate(network.eval(), self._task.held_out)
        self._validated_at = step
        summary = ", ".join(f"{name} {value:.4g}" for name, value in scores.items())
        self._progress.say(f"{self._task.name} validation at step {step}: {summary}")
        self._log({f"validation/{name}": value for name, value in scores.items()}, step)

    def _log(self, figures: Mapping[str, float], step: int) -> None:
        if self._writer:
            for name, value in figures.items():
                self._writer.add_scalar(name, value, step)


def _log_writer(folder: Path, step: int) -> Any:
    """TensorBoard's writer, which forgets what an interrupted run logged after `step`."""
    from torch.utils.tensorboard import SummaryWriter

    return SummaryWriter(str(folder), purge_step=step + 1)
