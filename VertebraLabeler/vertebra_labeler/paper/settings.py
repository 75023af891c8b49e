"""The paper's settings, and what each of its experiments changes in them."""

from dataclasses import dataclass
from typing import Any, Literal, get_args

from vertebra_labeler.shared.fitting.settings import Recipe, Settings
from vertebra_labeler.training.recipes import DEFAULT_SETTINGS

SIZE_MULTIPLE = 32  # The paper's network halves its images five times.
Projection = Literal["naive", "localised", "localised+mean"]


@dataclass(frozen=True)
class PaperSettings(Settings):
    """How the paper's network is built and trained. docs/paper.md explains each setting."""

    steps: int = 80_000
    width: int = 32
    batch: int = 2
    learning_rate: float = 1e-3
    weight_decay: float = 0.0
    schedule: Literal["linear", "stepped"] = "stepped"
    adversary: Literal["none", "energy", "wasserstein"] = "energy"
    separate_views: bool = False
    projection: Projection = "localised"
    dropout: float = 0.5
    sigma_mm: float = 8.0
    slabs: int = 10
    rows: int = 320
    columns: int = 128
    shift_pixels: float = 10.0
    turn_degrees: float = 5.0
    scaling: float = 0.2

    def __post_init__(self) -> None:
        super().__post_init__()
        for name in ("sigma_mm", "slabs"):
            self._require(name, getattr(self, name) > 0, "above 0")
        for name in ("dropout", "scaling"):
            self._require(name, getattr(self, name) < 1, "from 0 to under 1")
        for name in ("rows", "columns"):
            size = getattr(self, name)
            demand = f"a positive multiple of {SIZE_MULTIPLE}"
            self._require(name, size > 0 and size % SIZE_MULTIPLE == 0, demand)


PRESETS: dict[str, Recipe] = {
    "default": DEFAULT_SETTINGS,
    "paper": {"localiser": DEFAULT_SETTINGS["localiser"], "paper": PaperSettings()},
}
_BEST_NETWORK = {"separate_views": False, "adversary": "energy"}
EXPERIMENTS: dict[str, dict[str, dict[str, Any]]] = {
    "networks": {
        "Cor.+Sag.": {"separate_views": True, "adversary": "none"},
        "Btrfly": _BEST_NETWORK | {"adversary": "none"},
        "Btrfly, Wasserstein prior": _BEST_NETWORK | {"adversary": "wasserstein"},
        "Btrfly, energy-based prior": _BEST_NETWORK,
    },
    "projections": {name: _BEST_NETWORK | {"projection": name} for name in get_args(Projection)},
}
