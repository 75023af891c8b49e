"""The Muon optimiser (Jordan and colleagues), for convolutions.

torch's own takes only matrices, and older versions have none. The bone network learns several
times faster with it than with AdamW alone.
"""

from collections.abc import Iterable
from typing import Any

import torch

_MOMENTUM = 0.9
_NEWTON_SCHULZ = (3.4445, -4.775, 2.0315)  # The published polynomial, for five rounds.
_ADAM_STEP = 0.2  # AdamW's usual root mean square step, so that one learning rate suits both.


class Muon(torch.optim.AdamW):
    """Moves each convolution kernel equally in all of its directions, and the rest by AdamW."""

    def __init__(self, parameters: Iterable[torch.Tensor], exact: bool, **options: Any):
        """Without `exact` it computes in bfloat16, which is faster where the device has it."""
        super().__init__(parameters, **options)
        self._type = torch.float32 if exact else torch.bfloat16

    @torch.no_grad()
    def step(self, closure: None = None) -> None:  # type: ignore[override]
        (group,) = self.param_groups
        for kernel in group["params"]:
            if kernel.grad is None or kernel.shape[2:].numel() == 1:
                continue
            state = self.state[kernel]
            if "exp_avg" not in state:
                state["exp_avg"] = torch.zeros_like(kernel)
            state["exp_avg"].lerp_(kernel.grad, 1 - _MOMENTUM)
            ahead = kernel.grad.lerp(state["exp_avg"], _MOMENTUM).flatten(1)
            update = orthogonalised(ahead.to(self._type)).reshape(kernel.shape)
            kernel.mul_(1 - group["lr"] * group["weight_decay"])
            kernel.sub_(update, alpha=group["lr"] * _ADAM_STEP * max(ahead.shape) ** 0.5)
            kernel.grad = None  # So that AdamW passes over it.
        super().step()


def orthogonalised(matrix: torch.Tensor) -> torch.Tensor:
    """The matrix with the same singular vectors, and singular values near 1."""
    if len(matrix) > matrix.shape[1]:
        return orthogonalised(matrix.T).T
    linear, cubic, quintic = _NEWTON_SCHULZ
    matrix = matrix / (matrix.norm() + 1e-7)
    for _ in range(5):
        gram = matrix @ matrix.T
        matrix = linear * matrix + (cubic * gram + quintic * gram @ gram) @ matrix
    return matrix
