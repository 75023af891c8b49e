"""Where torch computes, at what precision, and how arrays get there."""

import logging
from collections.abc import Callable
from contextlib import suppress

import numpy as np
import torch

from vertebra_labeler.errors import UserError
from vertebra_labeler.shared.base.volume import Array

from .device_check import agrees_with_cpu

# What torch raises for a device that lacks memory, a driver, an operation or a type.
_DEVICE_FAILURES = (RuntimeError, AssertionError, TypeError)
_WRONG_RESULTS = f"gives wrong results with torch {torch.__version__}"


def pick_device(name: str = "auto", training: bool = True) -> torch.device:
    """The device of that name. "auto" is a GPU that agrees with the CPU, or else the CPU.

    A GPU that is named and gives wrong results is refused. For `training`, its gradients count too.
    """
    is_available: dict[str, Callable[[], bool]] = {
        "cuda": torch.cuda.is_available,
        "mps": torch.backends.mps.is_available,
    }
    if name == "auto":
        gpus = (torch.device(kind) for kind, check in is_available.items() if check())
        return next((gpu for gpu in gpus if _is_sound(gpu, training)), torch.device("cpu"))
    if name == "cpu":
        return torch.device(name)
    if name not in is_available:
        raise UserError(f"unknown device {name!r}: choose auto, cpu, cuda or mps")
    if not is_available[name]():
        raise UserError(f"device {name!r} is not available here: choose auto or cpu")
    with suppress(*_DEVICE_FAILURES):  # If it cannot run at all, the work itself will say why.
        if not agrees_with_cpu(torch.device(name), training):
            raise UserError(f"device {name!r} {_WRONG_RESULTS}: choose cpu, or update torch")
    return torch.device(name)


def _is_sound(gpu: torch.device, training: bool) -> bool:
    """Whether the GPU agrees with the CPU. If not, the log says why it is passed over."""
    try:
        if agrees_with_cpu(gpu, training):
            return True
        fault = _WRONG_RESULTS
    except _DEVICE_FAILURES as error:
        fault = "failed: " + str(error).partition("\n")[0]
    logging.getLogger(__name__).warning("Using the CPU, as the GPU (%s) %s", gpu.type, fault)
    return False


def has_fast_bfloat16(device: torch.device) -> bool:
    """Whether the device has bfloat16 in hardware. Emulated, it is slower than float32."""
    if device.type == "cuda":
        return torch.cuda.get_device_capability(device)[0] >= 8
    check = getattr(torch.cpu, "_is_avx512_bf16_supported", None)  # Older torch cannot tell.
    return device.type == "cpu" and check is not None and check()


# DLPack, because torch 2.2 (the last for Intel macOS) cannot convert numpy 2's arrays itself.
def to_tensor(array: Array, dtype: type = np.float32) -> torch.Tensor:
    """The array as a tensor, which shares its memory if it has that type and C order."""
    return torch.from_dlpack(np.require(array, dtype, ["C", "W"]))


def to_array(tensor: torch.Tensor) -> Array:
    """The tensor as a float32 array, from any device."""
    return np.from_dlpack(tensor.detach().float().cpu().contiguous())
