"""What to train, and the default settings of each network."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from vertebra_labeler.shared.fitting.settings import Settings, changed

_FROM_SCRATCH = {
    "bone": Settings(steps=10000, width=32, batch=6),
    "vertebra": Settings(steps=6000, width=16, batch=6, learning_rate=4e-3),
    "naming": Settings(steps=4000, width=16, batch=4, learning_rate=5e-3),
}
_FINE_TUNING = {
    "bone": Settings(steps=1000, batch=6, learning_rate=7e-4),
    "vertebra": Settings(steps=1000, batch=6, learning_rate=7e-4),
    # A few cases show only some of the bones, and the others must not be forgotten.
    "naming": Settings(steps=300, batch=4, learning_rate=2e-4, frozen_norm=True),
}
PARTS = (*_FROM_SCRATCH, "classifiers")
EXTRA_STAGES = ("prior", "zones")  # Masking leaves these off, so they are fitted only on request.


@dataclass(frozen=True)
class Recipe:
    parts: Collection[str] = PARTS
    changes: Mapping[str, Any] = field(default_factory=dict)  # To the networks' settings.
    start: Path | None = None  # A model to fine-tune.
    teacher: Path | None = None  # A model that labels the first round's scans.
    rounds: int = 1
    hold_out: Collection[str] = ()
    stages: Collection[str] = ()

    def settings(self, network: str) -> Settings:
        return changed((_FINE_TUNING if self.start else _FROM_SCRATCH)[network], self.changes)
