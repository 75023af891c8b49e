"""These GPUs are simulated: they compute on the CPU, with the faults that a test gives them."""

import pytest
import torch
from torch.nn import functional
from torch.overrides import TorchFunctionMode

from vertebra_labeler.detection.model import NETWORKS, SHIPPED_MODEL
from vertebra_labeler.errors import UserError
from vertebra_labeler.shared.nets import devices
from vertebra_labeler.shared.nets.devices import pick_device
from vertebra_labeler.shared.nets.layers import on_device
from vertebra_labeler.shared.nets.loading import LoadedNetworks


class AppleGpu(TorchFunctionMode):
    """Between a move to it and the next move to the CPU, `faults` alter functions' results."""

    def __init__(self, faults=()):
        super().__init__()
        self.faults = dict(faults)
        self.in_use = False

    def __torch_function__(self, function, _types, args=(), kwargs=None):
        if function is torch.Tensor.to and args[1:] and isinstance(args[1], torch.device):
            self.in_use = args[1].type == "mps"
            args = (args[0], torch.device("cpu"), *args[2:])
        result = function(*args, **(kwargs or {}))
        return self.faults[function](result) if self.in_use and function in self.faults else result


@pytest.fixture(autouse=True)
def only_an_apple_gpu(monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    monkeypatch.setattr(torch.backends.mps, "is_available", lambda: True)


def scrambled(result):
    """As if its memory were read in the wrong layout."""
    return result.movedim(1, -1).reshape(result.shape)


def rounded(result):
    """To the ten bits that TF32 keeps, with the gradient left alone."""
    return result + (result.half().float() - result).detach()


def missing(_result):
    raise NotImplementedError("not on this device\nand a second line")


def wrong_gradient(result):
    if result.requires_grad:
        result.register_hook(scrambled)
    return result


@pytest.mark.parametrize("faults", [{}, {torch.conv3d: rounded, torch.conv2d: rounded}])
def test_auto_takes_a_gpu_that_agrees_with_the_cpu(faults):
    with AppleGpu(faults):
        assert pick_device().type == "mps"


@pytest.mark.parametrize(
    "faults",
    [
        {torch.conv3d: scrambled},
        {torch.conv3d: lambda result: scrambled(result) if result.shape[1] == 64 else result},
        {torch.conv3d: lambda result: result * torch.nan},
        {torch.conv2d: scrambled},
        {functional.interpolate: missing},
    ],
)
def test_auto_passes_over_a_faulty_gpu_and_says_so_in_a_line(faults, caplog):
    with AppleGpu(faults):
        assert LoadedNetworks(SHIPPED_MODEL, NETWORKS, "auto", True).device.type == "cpu"
    assert len(caplog.text.splitlines()) == 1 and "Using the CPU" in caplog.text


@pytest.mark.parametrize(("training", "kind"), [(True, "cpu"), (False, "mps")])
def test_wrong_gradients_bar_a_gpu_from_training_alone(training, kind):
    with AppleGpu({functional.batch_norm: wrong_gradient}):
        assert pick_device("auto", training).type == kind


def test_a_named_gpu_that_is_wrong_is_refused():
    with AppleGpu({torch.conv3d: scrambled}), pytest.raises(UserError, match="wrong results"):
        pick_device("mps")


def test_a_machine_without_a_gpu_checks_nothing(monkeypatch):
    monkeypatch.setattr(torch.backends.mps, "is_available", lambda: False)
    monkeypatch.setattr(devices, "agrees_with_cpu", lambda *_: pytest.fail("it was checked"))
    assert pick_device().type == "cpu"


def test_the_check_leaves_the_random_numbers_alone():
    before = torch.get_rng_state()
    with AppleGpu():
        pick_device()
    assert torch.equal(torch.get_rng_state(), before)


def test_a_sound_gpu_that_fails_later_hands_over_to_the_cpu():
    with AppleGpu():
        networks = LoadedNetworks(SHIPPED_MODEL, NETWORKS, "auto", True)
    tried = []

    def work():
        tried.append(networks.device.type)
        if networks.device.type == "mps":
            raise RuntimeError("out of memory")

    networks.compute(work)
    assert tried == ["mps", "cpu"]


@pytest.mark.parametrize(
    ("name", "shape"),
    [("localiser", (2, 1, 16, 16, 16)), ("btrfly", (2, 2, 8, 32, 64)), ("body", (2, 8, 32, 32))],
)
def test_no_layer_on_an_apple_gpu_has_its_channels_last(name, shape):
    with AppleGpu():
        network = on_device(NETWORKS[name]({"width": 2}), torch.device("mps"))
    inputs = []
    for layer in network.modules():
        if hasattr(layer, "weight"):
            layer.register_forward_hook(lambda _layer, given, _output: inputs.append(given[0]))
    network(torch.rand(shape))
    assert inputs and all(tensor.is_contiguous() for tensor in (*inputs, *network.parameters()))
