"""Checkpoints: networks, their optimisers and the step they reached, in one safetensors file."""

import json
from collections.abc import Mapping
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import nn

from vertebra_labeler.errors import UserError
from vertebra_labeler.shared.base.files import write_text
from vertebra_labeler.shared.base.model_files import read_tensors, write_tensors
from vertebra_labeler.shared.nets.devices import to_array, to_tensor

from .ranks import rank, wait_for_all
from .settings import Settings

FORMAT_VERSION = 1
Parts = Mapping[str, tuple[nn.Module, torch.optim.Optimizer]]  # By the prefix of their keys.


def can_resume(checkpoint: Path, description: Mapping[str, Any]) -> bool:
    """Whether the run so described has this checkpoint. If not, it claims the path for that run.

    Raises UserError if the model's folder holds another run's work, which is never overwritten.
    """
    record = checkpoint.with_suffix(".json")
    model = checkpoint.parent.parent
    resumes = checkpoint.exists() and record.exists() and _recorded(record) == description
    is_taken = checkpoint.exists() or (model / checkpoint.name).exists()
    wait_for_all()
    if is_taken and not resumes:
        raise UserError(f"{model} holds a model with other settings or cases: choose a new folder")
    if not resumes and rank() == 0:
        write_text(record, json.dumps(description))
    return resumes


def _recorded(record: Path) -> dict[str, Any]:
    """A run's description, with defaults for the settings that did not exist when it began."""
    return asdict(Settings(steps=1)) | json.loads(record.read_bytes())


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
    """Restores the parts in place, and returns the step that they had reached."""
    try:
        tensors = {key: to_tensor(array) for key, array in read_tensors(path).items()}
        if tensors["format"] > FORMAT_VERSION:
            raise UserError(f"the checkpoint {path} needs a newer version of SpineAndBone")
        for prefix, (network, optimiser) in parts.items():
            network.load_state_dict(_under(f"{prefix}network/", tensors))
            for name, parameter in network.named_parameters():
                state = optimiser.state[parameter]
                for key, value in _under(f"{prefix}optimiser/{name}/", tensors).items():
                    # A moment takes its parameter's device and layout. The step stays on the CPU.
                    state[key] = (
                        value if key == "step" else torch.empty_like(parameter).copy_(value)
                    )
        return int(tensors["step"])
    except (ValueError, KeyError, TypeError, RuntimeError) as error:
        raise UserError(f"the checkpoint {path} is damaged: delete it to start again") from error


def _under(prefix: str, tensors: Mapping[str, torch.Tensor]) -> dict[str, torch.Tensor]:
    """The tensors whose keys start with the prefix, by the rest of their keys."""
    return {key.removeprefix(prefix): tensors[key] for key in tensors if key.startswith(prefix)}
