"""A model on disk: a folder with a safetensors file and a JSON file for each network."""

import json
from pathlib import Path
from typing import Any

from torch import nn

from .devices import to_array, to_tensor
from .errors import UserError
from .files import replacing
from .networks.btrfly import Btrfly
from .networks.localiser import Localiser
from .tensor_file import read_tensors, write_tensors

FORMAT_VERSION = 1
SHIPPED_MODEL = Path(__file__).parent / "weights"
NETWORKS = {"localiser": Localiser, "btrfly": Btrfly}


def save_network(folder: Path, name: str, network: nn.Module, description: dict[str, Any]) -> None:
    """`description` holds the network's width, and how it was trained."""
    tensors = {
        key: to_array(tensor)
        for key, tensor in network.state_dict().items()
        if tensor.is_floating_point()
    }
    write_tensors(folder / f"{name}.safetensors", tensors, "F16")
    with replacing(folder / f"{name}.json") as scratch:
        scratch.write_text(json.dumps({"format": FORMAT_VERSION, **description}, indent=2) + "\n")


def load_network(folder: Path, name: str) -> nn.Module:
    try:
        description = json.loads((folder / f"{name}.json").read_bytes())
        if description["format"] > FORMAT_VERSION:
            raise UserError(f"the model in {folder} needs a newer version of SpineAndBone")
        network = NETWORKS[name](description["width"])
        tensors = read_tensors(folder / f"{name}.safetensors")
        network.load_state_dict({key: to_tensor(tensor) for key, tensor in tensors.items()})
    except FileNotFoundError as error:
        raise UserError(
            f"{folder} is not a model: it has no {Path(error.filename).name}"
        ) from error
    except (OSError, ValueError, KeyError, TypeError, RuntimeError) as error:
        raise UserError(f"the model in {folder} cannot be read: its {name} is damaged") from error
    return network
