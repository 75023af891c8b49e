"""A model's networks on a device, each loaded when it is first used."""

import logging
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, TypeVar

import torch
from torch import nn

from vertebra_labeler.shared.base.model_files import reading_part, write_part

from .devices import has_fast_bfloat16, pick_device, to_array, to_tensor
from .layers import for_inference

Result = TypeVar("Result")
Networks = Mapping[str, Callable[[Mapping[str, Any]], nn.Module]]  # Made from their settings.


class LoadedNetworks:
    def __init__(self, folder: Path, networks: Networks, device: str, reduced_precision: bool):
        self._folder, self._makers, self._reduced_precision = folder, networks, reduced_precision
        self._may_use_cpu = device == "auto"
        self.device = pick_device(device)
        self._loaded: dict[str, nn.Module] = {}

    def __getitem__(self, name: str) -> nn.Module:
        if name not in self._loaded:
            reduced = self._reduced_precision and has_fast_bfloat16(self.device)
            self._loaded[name] = for_inference(
                load_network(self._folder, name, self._makers),
                self.device,
                torch.bfloat16 if reduced else torch.float32,
            )
        return self._loaded[name]

    def compute(self, work: Callable[[], Result]) -> Result:
        """On device "auto", the CPU takes over if a GPU fails."""
        try:
            return work()
        except RuntimeError as error:
            if self.device.type == "cpu" or not self._may_use_cpu:
                raise
            logging.getLogger(__name__).warning(
                "Finishing on the CPU, as the GPU failed: %s", error
            )
        self.device = torch.device("cpu")
        self._loaded.clear()
        return work()


def save_network(folder: Path, name: str, network: nn.Module, description: dict[str, Any]) -> None:
    """`description` holds the network's width, and how it was trained."""
    tensors = {
        key: to_array(tensor)
        for key, tensor in network.state_dict().items()
        if tensor.is_floating_point()
    }
    write_part(folder, name, description, tensors, "F16")


def load_network(folder: Path, name: str, networks: Networks) -> nn.Module:
    with reading_part(folder, name) as (description, tensors):
        network = networks[name](description)
        network.load_state_dict({key: to_tensor(tensor) for key, tensor in tensors.items()})
    return network
