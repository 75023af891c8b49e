"""All that differs between the networks that the loop trains."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Generic, Literal, Protocol, TypeVar

import torch
from numpy.random import Generator
from torch import nn

from vertebra_labeler.shared.base.corpus import Case
from vertebra_labeler.shared.base.volume import Centres

from .settings import Settings

Sample = dict[str, torch.Tensor]  # The network's "input", and whatever its loss needs.


class _OfCase(Protocol):
    @property
    def case(self) -> Case: ...

    @property
    def centres(self) -> Centres: ...


Example = TypeVar("Example", bound=_OfCase)


class MapJudge(nn.Module, ABC):
    """An adversary: a second network that learns to tell predicted level maps from true ones."""

    @abstractmethod
    def generator_loss(self, maps: torch.Tensor) -> torch.Tensor:
        """What it adds to the loss of the network that predicted the maps."""

    @abstractmethod
    def own_loss(self, maps: torch.Tensor, truth: torch.Tensor, progress: float) -> torch.Tensor:
        """What it minimises itself, at a `progress` from 0 to 1 through the run."""


@dataclass(frozen=True)
class Task(Generic[Example]):
    """What one network learns from, and how it is scored."""

    name: str
    training: Sequence[Example]
    held_out: Sequence[Example]
    weights: Sequence[float]  # How often each training example is drawn, in any unit.
    draw: Callable[[Example, Generator], Sample]  # Makes a sample, which may be slow.
    vary: Callable[[Sample, Generator], Sample]  # Changes one quickly, before each use.
    loss: Callable[[Any, Sample], torch.Tensor]
    validate: Callable[[nn.Module, Sequence[Example]], dict[str, float]]
    # The predicted and the true level maps, for an adversary.
    maps: Callable[[Any, Sample], tuple[torch.Tensor, torch.Tensor]] | None = None
    uses_per_draw: int = 4  # Drawing a sample in 3D costs more than learning from it.
    adversary: Callable[[Settings], MapJudge] | None = None  # Built if the settings name one.
    optimiser: Literal["adamw", "muon"] = "adamw"
