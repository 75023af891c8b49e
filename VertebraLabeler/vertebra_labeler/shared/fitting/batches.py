"""Batches of samples. Other processes may draw them, and that changes nothing about them."""

import itertools
import math
from collections.abc import Iterator, Sequence

import numpy as np
import torch
from torch.utils.data import DataLoader, Dataset

from .ranks import rank
from .settings import Settings
from .task import Sample, Task


class _Draws(Dataset[Sample]):
    """The sample that each seed gives."""

    def __init__(self, task: Task):
        self._task = task
        self._chances = np.divide(task.weights, sum(task.weights))

    def __getitem__(self, seed: tuple[int, ...]) -> Sample:
        random = np.random.default_rng(seed)
        example = self._task.training[random.choice(len(self._chances), p=self._chances)]
        return self._task.draw(example, random)


def rounds_of_batches(
    task: Task, settings: Settings, rounds: Sequence[range], workers: int
) -> Iterator[Iterator[Sample]]:
    """For each round of steps, a batch for each step.

    Every round is seeded by itself, so a resumed run sees what an unbroken one would.
    """
    counts = [math.ceil(len(steps) * settings.batch / task.uses_per_draw) for steps in rounds]
    seeds = [
        (settings.seed, rank(), steps.start, number + 1)
        for steps, count in zip(rounds, counts, strict=True)
        for number in range(count)
    ]
    # The workers keep a whole round ahead.
    ahead = max(counts, default=1) // workers + 1 if workers else None
    draws = iter(
        DataLoader(_Draws(task), None, sampler=seeds, num_workers=workers, prefetch_factor=ahead)
    )
    for steps, count in zip(rounds, counts, strict=True):
        random = np.random.default_rng((settings.seed, rank(), steps.start))
        # Copied out of shared memory, where each tensor holds a file open.
        drawn = [{k: v.clone() for k, v in draw.items()} for draw in itertools.islice(draws, count)]
        torch.manual_seed(int(random.integers(1 << 31)))
        yield _batches(task, drawn, (len(steps), settings.batch), random)


def _batches(
    task: Task, drawn: list[Sample], shape: tuple[int, int], random: np.random.Generator
) -> Iterator[Sample]:
    """Deals the drawn samples out evenly into `shape`: so many batches of so many samples."""
    for indices in (random.permutation(math.prod(shape)) % len(drawn)).reshape(shape):
        samples = [task.vary(drawn[index], random) for index in indices]
        yield {key: torch.stack([sample[key] for sample in samples]) for key in samples[0]}
