"""Saving and loading a model's networks."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from torch import nn

from vertebra_labeler.paper.network import PaperBtrfly
from vertebra_labeler.shared.base.model_files import reading_part, write_part
from vertebra_labeler.shared.nets.devices import to_array, to_tensor

from .btrfly import Btrfly
from .localiser import Localiser

SHIPPED_MODEL = Path(__file__).parents[1] / "weights"
Networks = Mapping[str, Callable[[Mapping[str, Any]], nn.Module]]  # Made from their settings.
NETWORKS: Networks = {
    "localiser": lambda settings: Localiser(settings["width"]),
    "btrfly": lambda settings: Btrfly(settings["width"]),
    "paper": PaperBtrfly,
}


def save_network(folder: Path, name: str, network: nn.Module, description: dict[str, Any]) -> None:
    """`description` holds the network's width, and how it was trained."""
    tensors = {
        key: to_array(tensor)
        for key, tensor in network.state_dict().items()
        if tensor.is_floating_point()
    }
    write_part(folder, name, description, tensors, "F16")


def load_network(folder: Path, name: str, networks: Networks = NETWORKS) -> nn.Module:
    with reading_part(folder, name) as (description, tensors):
        network = networks[name](description)
        network.load_state_dict({key: to_tensor(tensor) for key, tensor in tensors.items()})
    return network
