"""All that differs between the networks that the loop trains."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Generic, Protocol, TypeVar

import torch
from numpy.random import Generator
from torch import nn

from vertebra_labeler.shared.base.corpus import Case

Sample = dict[str, torch.Tensor]


class _OfCase(Protocol):
    @property
    def case(self) -> Case: ...


Example = TypeVar("Example", bound=_OfCase)


@dataclass(frozen=True)
class Task(Generic[Example]):
    name: str
    training: Sequence[Example]
    held_out: Sequence[Example]
    weights: Sequence[float]
    draw: Callable[[Example, Generator], Sample]
    vary: Callable[[Sample, Generator], Sample]
    loss: Callable[[Any, Sample], torch.Tensor]
    validate: Callable[[nn.Module, Sequence[Example]], dict[str, float]]
    # The predicted and the true level maps, for an adversary.
    maps: Callable[[Any, Sample], tuple[torch.Tensor, torch.Tensor]] | None = None
    uses_per_draw: int = 4  # Drawing a sample in 3D costs more than learning from it.
