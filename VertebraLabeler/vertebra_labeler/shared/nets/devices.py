"""Where torch computes, at what precision, and how arrays get there."""

from collections.abc import Callable

import numpy as np
import torch

from vertebra_labeler.errors import UserError
from vertebra_labeler.shared.base.volume import Array


def pick_device(name: str = "auto") -> torch.device:
    available: dict[str, Callable[[], bool]] = {
        "cuda": torch.cuda.is_available,
        "mps": torch.backends.mps.is_available,
        "cpu": lambda: True,
    }
    if name == "auto":
        return torch.device(next(kind for kind, check in available.items() if check()))
    if name not in available:
        raise UserError(f"unknown device {name!r}: choose auto, cpu, cuda or mps")
    if not available[name]():
        raise UserError(f"device {name!r} is not available here: choose auto or cpu")
    return torch.device(name)


def has_fast_bfloat16(device: torch.device) -> bool:
    """Emulated bfloat16 is slower than float32, so only native support counts."""
    if device.type == "cuda":
        return torch.cuda.get_device_capability(device)[0] >= 8
    # Older torch cannot tell, and stays in float32.
    return device.type == "cpu" and getattr(torch.cpu, "_is_avx512_bf16_supported", bool)()


# DLPack, because torch 2.2 (the last for Intel macOS) cannot convert numpy 2's arrays itself.
def to_tensor(array: Array, dtype: type = np.float32) -> torch.Tensor:
    return torch.from_dlpack(np.require(array, dtype, ["C", "W"]))


def to_array(tensor: torch.Tensor) -> Array:
    return np.from_dlpack(tensor.detach().float().cpu().contiguous())
