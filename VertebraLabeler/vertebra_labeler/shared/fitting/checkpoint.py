"""Checkpoints: networks, their optimisers and the step they reached, in one safetensors file."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np
import torch
from torch import nn

from vertebra_labeler.errors import UserError
from vertebra_labeler.shared.base.model_files import read_tensors, write_tensors
from vertebra_labeler.shared.nets.devices import to_array, to_tensor

FORMAT_VERSION = 1
Parts = Mapping[str, tuple[nn.Module, torch.optim.Optimizer]]  # By the prefix of their keys.


def save_checkpoint(path: Path, parts: Parts, step: int) -> None:
    tensors = {"format": np.array(FORMAT_VERSION), "step": np.array(step)}
    for prefix, (network, optimiser) in parts.items():
        for key, value in network.state_dict().items():
            tensors[f"{prefix}network/{key}"] = to_array(value)
        for name, parameter in network.named_parameters():
            for key, value in optimiser.state[parameter].items():
                tensors[f"{prefix}optimiser/{name}/{key}"] = to_array(value)
    write_tensors(path, tensors, "F32")


def load_checkpoint(path: Path, parts: Parts) -> int:
    """Restores them in place, and returns the step."""
    try:
        tensors = {key: to_tensor(array) for key, array in read_tensors(path).items()}
        if tensors["format"] > FORMAT_VERSION:
            raise UserError(f"the checkpoint {path} needs a newer version of SpineAndBone")
        for prefix, (network, optimiser) in parts.items():
            keys = network.state_dict()
            network.load_state_dict({key: tensors[f"{prefix}network/{key}"] for key in keys})
            for name, parameter in network.named_parameters():
                state, stem = optimiser.state[parameter], f"{prefix}optimiser/{name}"
                state["step"] = tensors[f"{stem}/step"]
                for moment in ("exp_avg", "exp_avg_sq"):
                    state[moment] = torch.empty_like(parameter).copy_(tensors[f"{stem}/{moment}"])
    except (ValueError, KeyError, TypeError, RuntimeError) as error:
        raise UserError(f"the checkpoint {path} is damaged: delete it to start again") from error
    return int(tensors["step"])
