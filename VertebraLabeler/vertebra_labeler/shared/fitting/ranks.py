"""Training on several GPUs or machines, when torchrun has started the process."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta

import torch
from torch import distributed, nn

_PATIENCE = timedelta(hours=6)  # The others wait while one prepares cases or validates.


def rank() -> int:
    """This process's number among those that train together, or 0 outside `joining`."""
    return distributed.get_rank() if _joined() else 0


def is_first_process() -> bool:
    """Whether this process has rank 0. Unlike `rank`, it knows that outside `joining` too."""
    return "TORCHELASTIC_RUN_ID" not in os.environ or os.environ["RANK"] == "0"


def rank_count() -> int:
    return distributed.get_world_size() if _joined() else 1


def wait_for_all() -> None:
    if _joined():
        distributed.barrier()


@contextmanager
def joining(device: torch.device) -> Iterator[torch.device]:
    """Joins the other processes for the length of the block, and gives this one's own device."""
    if "TORCHELASTIC_RUN_ID" not in os.environ:
        yield device
        return
    if device.type == "cuda":
        device = torch.device("cuda", int(os.environ["LOCAL_RANK"]))
        torch.cuda.set_device(device)
    distributed.init_process_group("nccl" if device.type == "cuda" else "gloo", timeout=_PATIENCE)
    try:
        yield device
    finally:
        distributed.destroy_process_group()


def average_gradients(network: nn.Module) -> None:
    """Replaces each gradient with its mean over the processes.

    DistributedDataParallel would do this, but cannot follow a gradient penalty's second derivative.
    """
    if _joined():
        gradients = [p.grad for p in network.parameters() if p.grad is not None]
        flat = torch.cat([gradient.flatten() for gradient in gradients]) / rank_count()
        distributed.all_reduce(flat)
        for gradient, mean in zip(
            gradients, flat.split([g.numel() for g in gradients]), strict=True
        ):
            gradient.copy_(mean.view(gradient.shape))


def _joined() -> bool:
    return distributed.is_available() and distributed.is_initialized()
