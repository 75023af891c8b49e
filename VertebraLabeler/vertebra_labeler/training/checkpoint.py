"""Checkpoints: a network, its optimiser and the step they reached, in one safetensors file."""

from pathlib import Path

import numpy as np
import torch
from torch import nn

from ..devices import to_array, to_tensor
from ..errors import UserError
from ..tensor_file import read_tensors, write_tensors

FORMAT_VERSION = 1


def save_checkpoint(
    path: Path, network: nn.Module, optimiser: torch.optim.Optimizer, step: int
) -> None:
    tensors = {"format": np.array(FORMAT_VERSION), "step": np.array(step)}
    tensors |= {f"network/{key}": to_array(value) for key, value in network.state_dict().items()}
    for name, parameter in network.named_parameters():
        for key, value in optimiser.state[parameter].items():
            tensors[f"optimiser/{name}/{key}"] = to_array(value)
    write_tensors(path, tensors, "F32")


def load_checkpoint(path: Path, network: nn.Module, optimiser: torch.optim.Optimizer) -> int:
    """Restores both in place, and returns the step."""
    try:
        tensors = {key: to_tensor(array) for key, array in read_tensors(path).items()}
        if tensors["format"] > FORMAT_VERSION:
            raise UserError(f"the checkpoint {path} needs a newer version of SpineAndBone")
        network.load_state_dict({key: tensors[f"network/{key}"] for key in network.state_dict()})
        for name, parameter in network.named_parameters():
            state = optimiser.state[parameter]
            state["step"] = tensors[f"optimiser/{name}/step"]
            for moment in ("exp_avg", "exp_avg_sq"):
                state[moment] = torch.empty_like(parameter).copy_(
                    tensors[f"optimiser/{name}/{moment}"]
                )
    except (ValueError, KeyError, TypeError, RuntimeError) as error:
        raise UserError(f"the checkpoint {path} is damaged: delete it to start again") from error
    return int(tensors["step"])
