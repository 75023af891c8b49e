"""A network, any adversary, and one step of learning for both."""

from typing import Any

import torch
from torch import nn

from vertebra_labeler.errors import UserError
from vertebra_labeler.paper.adversaries import Adversary
from vertebra_labeler.shared.nets.devices import has_fast_bfloat16
from vertebra_labeler.shared.nets.layers import channels_last

from .ranks import average_gradients
from .settings import Settings
from .task import Sample, Task

_LOSS_SCALE = 1024.0


def schedule(kind: str, progress: float) -> float:
    """The share of the learning rate. The paper's falls by a quarter in each eighth of a run."""
    if kind == "stepped":
        return max(0.75 ** int(8 * progress), 0.2)
    return min(0.02 + progress / 0.03, 1, 2 * (1 - progress))


def reduced_type(device: torch.device) -> torch.dtype | None:
    if has_fast_bfloat16(device):
        return torch.bfloat16
    return torch.float16 if device.type == "cuda" else None


class Learner:
    def __init__(self, task: Task, network: nn.Module, settings: Settings, device: torch.device):
        self._task, self._settings, self._device = task, settings, device
        self._reduced = reduced_type(device)
        self.network, self._adversary = network, None
        networks = {"": network}
        if settings.adversary != "none":
            if task.maps is None:
                raise UserError(f"the {task.name} has no level maps, so it can have no adversary")
            self._adversary = networks["adversary/"] = Adversary(settings)
        self.parts = {
            prefix: (
                channels_last(part.to(device)),
                torch.optim.AdamW(
                    part.parameters(), weight_decay=settings.weight_decay, foreach=True
                ),
            )
            for prefix, part in networks.items()
        }
        self._scaler: Any = None

    def start_round(self) -> None:
        self.network.train()
        for module in self.network.modules() if self._settings.frozen_norm else ():
            if isinstance(module, nn.BatchNorm2d | nn.BatchNorm3d):
                module.eval()
        if self._reduced == torch.float16:
            # A new one each round leaves no state for a checkpoint to keep.
            self._scaler = torch.amp.GradScaler(self._device.type, _LOSS_SCALE)

    def learn(self, batch: Sample, progress: float) -> dict[str, torch.Tensor]:
        """The losses stay on the device, so that the next batch is made while it works."""
        batch = {
            key: value.to(self._device, non_blocking=self._device.type == "cuda")
            for key, value in batch.items()
        }
        with self._autocast():
            output = self.network(batch["input"])
        losses = {"loss": self._task.loss(output, batch)}
        if self._adversary is None or self._task.maps is None:
            self._descend("", losses["loss"], progress)
        else:
            maps, truth = self._task.maps(output, batch)
            with self._autocast():
                losses["prior"] = self._adversary.requires_grad_(False).generator_loss(maps)
            self._descend("", losses["loss"] + losses["prior"], progress)
            with self._autocast():
                losses["adversary"] = self._adversary.requires_grad_().own_loss(
                    maps, truth, progress
                )
            self._descend("adversary/", losses["adversary"], progress)
        if self._scaler:
            self._scaler.update()
        return {name: loss.detach().float() for name, loss in losses.items()}

    def _autocast(self) -> torch.autocast:
        kind = self._device.type if self._reduced else "cpu"
        return torch.autocast(kind, self._reduced or torch.bfloat16, self._reduced is not None)

    def _descend(self, prefix: str, loss: torch.Tensor, progress: float) -> None:
        network, optimiser = self.parts[prefix]
        rate = self._settings.learning_rate * schedule(self._settings.schedule, progress)
        optimiser.param_groups[0]["lr"] = rate
        optimiser.zero_grad()
        (self._scaler.scale(loss) if self._scaler else loss).backward()
        average_gradients(network)
        if self._scaler:
            self._scaler.unscale_(optimiser)
        nn.utils.clip_grad_norm_(network.parameters(), 5.0, foreach=True)
        self._scaler.step(optimiser) if self._scaler else optimiser.step()
