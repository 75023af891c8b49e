"""A model's networks on a device, each loaded when it is first used."""

import logging
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, TypeVar

import torch
from torch import nn

from vertebra_labeler.shared.base.model_files import FORMAT_VERSION, reading_part, write_part

from .devices import has_fast_bfloat16, pick_device, to_array, to_tensor
from .layers import for_inference

Result = TypeVar("Result")
Networks = Mapping[str, Callable[[Mapping[str, Any]], nn.Module]]  # Made from their settings.


class LoadedNetworks:
    """The networks of the model in `folder`, by name and ready for inference.

    Any that `borrowed` names come from the folder that it gives.
    """

    def __init__(
        self,
        folder: Path,
        networks: Networks,
        device: str,
        reduced_precision: bool,
        borrowed: Mapping[str, Path] | None = None,
    ):
        self.makers = networks
        self._folder = folder
        self._borrowed = borrowed or {}
        self._reduced_precision = reduced_precision
        self._may_use_cpu = device == "auto"
        self.device = pick_device(device, training=False)
        self._loaded: dict[str, nn.Module] = {}

    def __getitem__(self, name: str) -> nn.Module:
        if name not in self._loaded:
            reduced = self._reduced_precision and has_fast_bfloat16(self.device)
            self._loaded[name] = for_inference(
                load_network(self._borrowed.get(name, self._folder), name, self.makers),
                self.device,
                torch.bfloat16 if reduced else torch.float32,
            )
        return self._loaded[name]

    def compute(self, work: Callable[[], Result]) -> Result:
        """The result of `work`. On device "auto", the CPU does it again if a GPU fails."""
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
    """Writes the weights in float16, and a `description` of their width and their training.

    A network that earlier versions could not build says so with a higher `format_version`.
    """
    tensors = {
        key: to_array(tensor)
        for key, tensor in network.state_dict().items()
        if tensor.is_floating_point()
    }
    version = getattr(network, "format_version", FORMAT_VERSION)
    write_part(folder, name, {"format": version, **description}, tensors, "F16")


def load_network(folder: Path, name: str, networks: Networks) -> nn.Module:
    """A saved network on the CPU, as it was when its training ended."""
    with reading_part(folder, name) as (description, tensors):
        network = networks[name](description)
        network.load_state_dict({key: to_tensor(tensor) for key, tensor in tensors.items()})
    return network
