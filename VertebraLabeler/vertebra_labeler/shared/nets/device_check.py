"""Whether a GPU computes what the CPU does. Some releases of torch are silently wrong on some."""

import copy

import torch
from torch import nn
from torch.nn import functional

from .layers import Block, UpBlock, for_inference, on_device
from .unet import CELL_VOXELS, UNet, cells_as_channels, channels_as_cells

# As shares of the CPU's result. The faults on record are as large as the result itself, while
# rounding moves outputs by thousandths. It moves gradients further, as it flips some ReLUs.
_OUTPUT_TOLERANCE = 0.02
_GRADIENT_TOLERANCE = 0.25
_WIDTH = 16  # That of the shipped networks, since such faults depend on the number of channels.


class _Probe(nn.Module):
    """A small network with the 3D and 2D layers that the real ones are made of."""

    def __init__(self) -> None:
        super().__init__()
        self.volumes = UNet(CELL_VOXELS, CELL_VOXELS, _WIDTH)
        self.planes = Block(2, 16, _WIDTH)
        self.up = UpBlock(2, _WIDTH, _WIDTH)

    def forward(self, scans: torch.Tensor) -> torch.Tensor:
        voxels = channels_as_cells(self.volumes(cells_as_channels(scans)))
        planes = self.planes(voxels[:, 0])
        pixels = self.up(functional.max_pool2d(planes, 2), planes)
        return torch.cat([voxels.flatten(), pixels.flatten()])


def agrees_with_cpu(device: torch.device, training: bool) -> bool:
    """Whether the device gives the CPU's outputs on a small input, and for training its gradients.

    Raises whatever torch raises for a device that cannot run the layers at all.
    """
    with torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(0)
        probe = _Probe()
        scans = torch.randn(2, 1, 16, 16, 16)
    for layer in probe.modules():
        if isinstance(layer, nn.BatchNorm2d | nn.BatchNorm3d):
            layer.momentum = 1.0
    with torch.no_grad():
        probe(scans)  # Sets the norms' statistics. Without them the deep layers would barely show.
    trials = [(_outputs, _OUTPUT_TOLERANCE)]
    if training:
        trials.append((_gradients, _GRADIENT_TOLERANCE))
    for trial, tolerance in trials:
        expected = trial(copy.deepcopy(probe), scans, torch.device("cpu"))
        found = trial(copy.deepcopy(probe), scans, device)
        for truth, result in zip(expected, found, strict=True):
            if not (result.cpu() - truth).norm() <= tolerance * truth.norm():  # NaN fails too.
                return False
    return True


def _outputs(probe: nn.Module, scans: torch.Tensor, device: torch.device) -> list[torch.Tensor]:
    return [for_inference(probe, device, torch.float32)(scans.to(device))]


@torch.enable_grad()
def _gradients(probe: nn.Module, scans: torch.Tensor, device: torch.device) -> list[torch.Tensor]:
    loss = on_device(probe, device)(scans.to(device)).square().mean()
    return list(torch.autograd.grad(loss, list(probe.parameters())))
