"""A network, any adversary, and one step of learning for both."""

from typing import Any

import torch
from torch import nn

from vertebra_labeler.errors import UserError
from vertebra_labeler.shared.nets.devices import has_fast_bfloat16
from vertebra_labeler.shared.nets.layers import on_device

from .muon import Muon
from .ranks import average_gradients
from .settings import Settings
from .task import MapJudge, Sample, Task

_LOSS_SCALE = 1024.0  # Keeps small gradients above the least that float16 can hold.
_LARGEST_GRADIENT = 5.0  # Longer ones are clipped, so that one odd batch cannot derail a run.
_NETWORK, _ADVERSARY = "", "adversary/"  # The prefixes of their keys in a checkpoint.


def schedule(kind: str, progress: float) -> float:
    """The share of the learning rate that applies at a `progress` from 0 to 1 through the run."""
    if kind == "stepped":  # The paper's falls by a quarter in each eighth, to a fifth.
        return max(0.75 ** int(8 * progress), 0.2)
    warming_up = 0.02 + progress / 0.03  # Through the first 3% of the run.
    cooling_down = 2 * (1 - progress)  # Through its second half.
    return min(warming_up, 1, cooling_down)


def reduced_type(device: torch.device) -> torch.dtype | None:
    """The 16-bit type that trains faster than float32 on this device, if there is one."""
    if has_fast_bfloat16(device):
        return torch.bfloat16
    return torch.float16 if device.type == "cuda" else None


def gradient_scaler(device: torch.device) -> Any:
    """What scales the loss, and unscales the gradients, when training in float16."""
    if hasattr(torch.amp, "GradScaler"):
        return torch.amp.GradScaler(device.type, _LOSS_SCALE)
    return torch.cuda.amp.GradScaler(_LOSS_SCALE)  # Its home in torch 2.2, deprecated since.


class Learner:
    """Moves a network to its device, and teaches it one batch at a time."""

    def __init__(self, task: Task, network: nn.Module, settings: Settings, device: torch.device):
        self.network = network
        self._task = task
        self._settings = settings
        self._device = device
        self._reduced = reduced_type(device)
        self._scaler: Any = None
        self._adversary: MapJudge | None = None
        self.parts = {_NETWORK: self._with_optimiser(network)}
        if settings.adversary != "none":
            if task.adversary is None:
                raise UserError(f'the {task.name} can have no adversary: set it to "none"')
            self._adversary = task.adversary(settings)
            self.parts[_ADVERSARY] = self._with_optimiser(self._adversary)

    def start_round(self) -> None:
        """Readies the network for learning, as validation leaves it in evaluation mode."""
        self.network.train()
        if self._settings.frozen_norm:
            for module in self.network.modules():
                if isinstance(module, nn.BatchNorm2d | nn.BatchNorm3d):
                    module.eval()
        if self._reduced == torch.float16:
            # A new one each round leaves no state for a checkpoint to keep.
            self._scaler = gradient_scaler(self._device)

    def learn(self, batch: Sample, progress: float) -> dict[str, torch.Tensor]:
        """Takes one step. Returns its losses on the device, which need not be waited for."""
        batch = {
            key: value.to(self._device, non_blocking=self._device.type == "cuda")
            for key, value in batch.items()
        }
        with self._autocast():
            output = self.network(batch["input"])
        losses = {"loss": self._task.loss(output, batch)}
        if self._adversary is None or self._task.maps is None:
            self._descend(_NETWORK, losses["loss"], progress)
        else:
            maps, truth = self._task.maps(output, batch)
            with self._autocast():
                losses["prior"] = self._adversary.requires_grad_(False).generator_loss(maps)
            self._descend(_NETWORK, losses["loss"] + losses["prior"], progress)
            self._adversary.requires_grad_()
            with self._autocast():
                losses["adversary"] = self._adversary.own_loss(maps, truth, progress)
            self._descend(_ADVERSARY, losses["adversary"], progress)
        if self._scaler:
            self._scaler.update()
        return {name: loss.detach().float() for name, loss in losses.items()}

    def _with_optimiser(self, network: nn.Module) -> tuple[nn.Module, torch.optim.Optimizer]:
        network = on_device(network, self._device)
        options: dict[str, Any] = {
            "weight_decay": self._settings.weight_decay,
            "foreach": self._device.type != "mps",  # Faster, but torch has none for Apple's GPUs.
        }
        if self._task.optimiser == "muon":
            exact = not has_fast_bfloat16(self._device)
            return network, Muon(network.parameters(), exact, **options)
        return network, torch.optim.AdamW(network.parameters(), **options)

    def _autocast(self) -> torch.autocast:
        if self._reduced is None:
            return torch.autocast("cpu", enabled=False)
        return torch.autocast(self._device.type, self._reduced)

    def _descend(self, part: str, loss: torch.Tensor, progress: float) -> None:
        network, optimiser = self.parts[part]
        rate = self._settings.learning_rate * schedule(self._settings.schedule, progress)
        optimiser.param_groups[0]["lr"] = rate
        optimiser.zero_grad()
        (self._scaler.scale(loss) if self._scaler else loss).backward()
        average_gradients(network)
        if self._scaler:
            self._scaler.unscale_(optimiser)
        nn.utils.clip_grad_norm_(network.parameters(), _LARGEST_GRADIENT)
        if self._scaler:
            self._scaler.step(optimiser)
        else:
            optimiser.step()
