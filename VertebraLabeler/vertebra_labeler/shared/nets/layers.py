"""Layers that all networks use, in two or three dimensions."""

import itertools
from typing import Any

import torch
from torch import nn
from torch.nn import functional

_LAYOUT_SENSITIVE = (
    nn.Conv2d,
    nn.Conv3d,
    nn.ConvTranspose2d,
    nn.ConvTranspose3d,
    nn.BatchNorm2d,
    nn.BatchNorm3d,
)


class Block(nn.Module):
    """Convolution, batch norm and ReLU."""

    def __init__(self, dims: int, inputs: int, outputs: int, kernel: Any = 3, **options: Any):
        super().__init__()
        convolution, norm = (
            (nn.Conv2d, nn.BatchNorm2d) if dims == 2 else (nn.Conv3d, nn.BatchNorm3d)
        )
        options.setdefault("padding", 1)
        self.convolution = convolution(inputs, outputs, kernel, bias=False, **options)
        self.norm: nn.Module = norm(outputs)

    def forward(self, features: torch.Tensor) -> torch.Tensor:
        return self.norm(self.convolution(features)).relu_()

    def fold_norm(self) -> None:
        """Merges the norm into the convolution, which is faster but can no longer learn."""
        self.convolution = nn.utils.fuse_conv_bn_eval(self.convolution, self.norm)  # type: ignore[arg-type]
        self.norm = nn.Identity()


def blocks(dims: int, *widths: int) -> nn.Sequential:
    """A chain of blocks, from each of these numbers of channels to the next."""
    return nn.Sequential(*(Block(dims, *pair) for pair in itertools.pairwise(widths)))


class UpBlock(nn.Module):
    """Doubles the resolution and joins the skip connection."""

    def __init__(self, dims: int, inputs: int, outputs: int):
        super().__init__()
        self.narrow = Block(dims, inputs, outputs, 1, padding=0)
        self.blend = Block(dims, outputs, outputs)

    def forward(self, coarse: torch.Tensor, skip: torch.Tensor) -> torch.Tensor:
        return self.blend(functional.interpolate(self.narrow(coarse), scale_factor=2.0).add_(skip))


def on_device(network: nn.Module, device: torch.device) -> nn.Module:
    """Moves the network to `device`, in the memory layout that suits it there."""
    network.to(device)
    if device.type != "mps":
        return channels_last(network)
    # On Apple's GPUs, many releases of torch crash or are silently wrong in these layers when
    # their input has its channels last, as it has after a permutation.
    for layer in network.modules():
        if isinstance(layer, _LAYOUT_SENSITIVE):
            layer.register_forward_pre_hook(lambda _layer, inputs: inputs[0].contiguous())
    return network


def channels_last(network: nn.Module) -> nn.Module:
    """Stores the network's kernels with their channels last, where convolutions are fastest."""
    for parameter in network.parameters():
        layout = {4: torch.channels_last, 5: torch.channels_last_3d}.get(parameter.ndim)
        if layout:
            parameter.data = parameter.data.contiguous(memory_format=layout)
    return network


def for_inference(network: nn.Module, device: torch.device, dtype: torch.dtype) -> nn.Module:
    """The same network with batch norm folded away, ready on `device`."""
    network.eval()
    for block in [module for module in network.modules() if isinstance(module, Block)]:
        block.fold_norm()
    return on_device(network.requires_grad_(False).to(dtype), device)


def run(network: nn.Module, batch: torch.Tensor) -> Any:
    """The network's output for a batch that may be on any device."""
    weight = next(network.parameters())
    return network(batch.to(weight.device, weight.dtype))
