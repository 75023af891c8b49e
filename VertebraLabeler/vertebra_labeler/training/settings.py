"""The recipe of the shipped weights."""

from dataclasses import dataclass

FOLDS = 3


@dataclass(frozen=True)
class Settings:
    steps: int
    width: int = 16
    batch: int = 12
    learning_rate: float = 3e-3
    weight_decay: float = 0.05
    seed: int = 0


DEFAULT_SETTINGS = {"localiser": Settings(steps=7000), "btrfly": Settings(steps=7000)}
