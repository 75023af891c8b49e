"""Training recipes, and the file that changes them."""

import json
import tomllib
from collections.abc import Mapping
from dataclasses import asdict, dataclass, fields, replace
from pathlib import Path
from typing import Any

from vertebra_labeler.errors import UserError
from vertebra_labeler.shared.base.files import read_text

PROJECTIONS = ("naive", "localised", "localised+mean")
_CHOICES = {
    "schedule": ("linear", "stepped"),
    "adversary": ("none", "energy", "wasserstein"),
    "adversary_pool": (1, 2, 4),
    "projection": PROJECTIONS,
}
_POSITIVE = ("steps", "width", "batch", "learning_rate", "sigma_mm", "slabs", "rows", "columns")
_FRACTIONS = ("dropout", "scaling")


@dataclass(frozen=True)
class Settings:
    steps: int
    width: int = 16
    batch: int = 12
    learning_rate: float = 3e-3
    weight_decay: float = 0.05
    seed: int = 0
    schedule: str = "linear"
    frozen_norm: bool = False
    adversary: str = "none"
    adversary_weight: float = 1.0
    adversary_batch: int = 0  # The samples of each batch that it sees; 0 is all.
    adversary_pool: int = 2
    margin: float = 5.0


@dataclass(frozen=True)
class PaperSettings(Settings):
    steps: int = 80_000
    width: int = 32
    batch: int = 2
    learning_rate: float = 1e-3
    weight_decay: float = 0.0
    schedule: str = "stepped"
    adversary: str = "energy"
    separate_views: bool = False
    projection: str = "localised"
    dropout: float = 0.5
    sigma_mm: float = 8.0
    slabs: int = 10
    rows: int = 320
    columns: int = 128
    shift_pixels: float = 10.0
    turn_degrees: float = 5.0
    scaling: float = 0.2


Recipe = Mapping[str, Settings]  # By network.

DEFAULT_SETTINGS: Recipe = {"localiser": Settings(steps=7000), "btrfly": Settings(steps=7000)}
PRESETS: dict[str, Recipe] = {
    "default": DEFAULT_SETTINGS,
    "paper": {"localiser": DEFAULT_SETTINGS["localiser"], "paper": PaperSettings()},
}
_SHARED = {"separate_views": False, "adversary": "energy"}
EXPERIMENTS: dict[str, dict[str, dict[str, Any]]] = {
    "networks": {
        "Cor.+Sag.": {"separate_views": True, "adversary": "none"},
        "Btrfly": _SHARED | {"adversary": "none"},
        "Btrfly, Wasserstein prior": _SHARED | {"adversary": "wasserstein"},
        "Btrfly, energy-based prior": _SHARED,
    },
    "projections": {name: _SHARED | {"projection": name} for name in PROJECTIONS},
}
# A few cases would shift the normalisation far, and the rest of the spine would be forgotten.
FINE_TUNING: Recipe = dict.fromkeys(
    DEFAULT_SETTINGS, Settings(steps=300, learning_rate=1.5e-4, frozen_norm=True)
)


def read_recipe(path: Path, base: Recipe) -> Recipe:
    """A TOML file with a table for each network whose settings it changes."""
    try:
        tables = tomllib.loads(read_text(path))
    except tomllib.TOMLDecodeError as error:
        raise UserError(f"{path} is not a TOML file: {error}") from error
    recipe = dict(base)
    for name, table in tables.items():
        if name.lower() not in base or not isinstance(table, dict):
            names = " or ".join(f"[{network}]" for network in base)
            raise UserError(f"{path}: with this preset, settings go under {names}, not {name!r}")
        try:
            recipe[name.lower()] = changed(base[name.lower()], table)
        except UserError as error:
            raise UserError(f"{path}: {error}") from error
    return recipe


def changed(settings: Settings, changes: Mapping[str, Any]) -> Settings:
    kinds, checked = {field.name: field.type for field in fields(settings)}, {}
    for key, value in changes.items():
        name = key.lower().replace("-", "_")
        if name not in kinds:
            raise UserError(f"there is no setting {key!r}: choose among {', '.join(kinds)}")
        kind: Any = kinds[name]
        if kind in (int, float) and type(value) in (int, float) and 0 <= value < 1e12:
            valid = kind(value) == value and (value > 0 or name not in _POSITIVE)
            valid &= (value < 1 or name not in _FRACTIONS) and not (
                name in ("rows", "columns") and value % 32
            )
        else:
            valid = kind in (str, bool) and type(value) is kind
        value = value.lower() if isinstance(value, str) else value
        if not valid or value not in _CHOICES.get(name, (value,)):
            raise UserError(f"{name} cannot be {value!r}: it must be {_allowed(name, kind)}")
        checked[name] = kind(value)
    return replace(settings, **checked)


def _allowed(name: str, kind: type) -> str:
    if name in _CHOICES:
        return " or ".join(map(json.dumps, _CHOICES[name]))
    if name in _FRACTIONS:
        return "from 0 to under 1"
    if name in ("rows", "columns"):
        return "a positive multiple of 32"
    sign = "above 0" if name in _POSITIVE else "from 0"
    return {bool: "true or false", int: f"a whole number {sign}"}.get(kind, f"a number {sign}")


def recipe_text(recipe: Recipe) -> str:
    """What `read_recipe` reads."""
    return "\n".join(
        f"[{name}]\n" + "".join(f"{key} = {json.dumps(v)}\n" for key, v in asdict(settings).items())
        for name, settings in recipe.items()
    )
