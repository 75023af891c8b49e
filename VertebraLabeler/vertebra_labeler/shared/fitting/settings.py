"""The settings of one network's training, and the file that changes them."""

import json
import tomllib
from collections.abc import Mapping
from dataclasses import asdict, dataclass, fields, replace
from pathlib import Path
from typing import Any, Literal, TypeVar, get_args

from vertebra_labeler.errors import UserError
from vertebra_labeler.shared.base.files import read_text

_NUMBER_LIMIT = 1e12  # Far above any sensible setting, and well within what torch can count.
AnySettings = TypeVar("AnySettings", bound="Settings")


@dataclass(frozen=True)
class Settings:
    """How one network is trained. A value that it cannot use raises UserError."""

    steps: int
    width: int = 16
    batch: int = 12
    learning_rate: float = 3e-3
    weight_decay: float = 0.05
    seed: int = 0
    schedule: Literal["linear", "stepped"] = "linear"
    frozen_norm: bool = False
    adversary: Literal["none", "energy", "wasserstein"] = "none"
    adversary_weight: float = 1.0
    adversary_batch: int = 0  # The samples of each batch that it sees; 0 is all.
    adversary_pool: Literal[1, 2, 4] = 2
    margin: float = 5.0

    def __post_init__(self) -> None:
        for field in fields(self):
            self._require(field.name, *_fits(getattr(self, field.name), field.type))
        for name in ("steps", "width", "batch", "learning_rate"):
            self._require(name, getattr(self, name) > 0, "above 0")

    def _require(self, name: str, holds: bool, demand: str) -> None:
        if not holds:
            raise UserError(f"{name} cannot be {getattr(self, name)!r}: it must be {demand}")


Recipe = Mapping[str, Settings]  # By network.


def read_recipe(path: Path, base: Recipe) -> Recipe:
    """`base` as changed by a TOML file, which has a table for each network that it changes."""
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


def recipe_text(recipe: Recipe) -> str:
    """The recipe as the TOML that `read_recipe` reads."""
    return "\n".join(
        f"[{name}]\n" + "".join(f"{key} = {json.dumps(v)}\n" for key, v in asdict(settings).items())
        for name, settings in recipe.items()
    )


def changed(settings: AnySettings, changes: Mapping[str, Any]) -> AnySettings:
    """A copy with these changes, which may be spelt as people type them: `Learning-Rate = 1`."""
    kinds = {field.name: field.type for field in fields(settings)}
    values = {}
    for key, value in changes.items():
        name = key.lower().replace("-", "_")
        if name not in kinds:
            raise UserError(f"there is no setting {key!r}: choose among {', '.join(kinds)}")
        values[name] = _as_meant(value, kinds[name])
    return replace(settings, **values)


def _as_meant(value: Any, kind: Any) -> Any:
    """Words in lower case, and numbers in the field's own type where that loses nothing."""
    if isinstance(value, str):
        return value.lower()
    if kind is float:
        return float(value) if type(value) is int and value < _NUMBER_LIMIT else value
    return int(value) if isinstance(value, float) and value.is_integer() else value


def _fits(value: Any, kind: Any) -> tuple[bool, str]:
    """Whether a field of this type can hold the value, and in words what it can hold."""
    if choices := get_args(kind):
        is_choice = type(value) is type(choices[0]) and value in choices
        return is_choice, " or ".join(map(json.dumps, choices))
    if kind is bool:
        return type(value) is bool, "true or false"
    in_range = type(value) in (int, kind) and 0 <= value < _NUMBER_LIMIT
    return in_range, f"{'a whole number' if kind is int else 'a number'} from 0 to under 1e12"
