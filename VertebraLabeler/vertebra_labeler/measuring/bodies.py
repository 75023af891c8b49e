"""What is measured of one body whatever its name, in a form that a scene can store."""

import json
from collections.abc import Iterable
from dataclasses import asdict, dataclass
from typing import Any, NamedTuple

import numpy as np

from vertebra_labeler.constraints import Position
from vertebra_labeler.errors import UserError
from vertebra_labeler.shared.base.volume import Array

from .sites import Site

FORMAT_VERSION = 1
Line = tuple[Position, Position]  # From the upper endplate to the lower one.


class Region(NamedTuple):
    """An ellipsoid: its centre, and the three vectors from there to the ends of its axes."""

    centre: Position
    axes: tuple[Position, Position, Position]  # Towards the body's left, back and top.

    def ring(self, first: int, second: int, count: int = 32) -> Array:
        """Points around its section through two of its axes. Axes 1 and 2 give the sagittal one."""
        angles = np.linspace(0, 2 * np.pi, count, endpoint=False)[:, None]
        return self.centre + np.cos(angles) * self.axes[first] + np.sin(angles) * self.axes[second]


@dataclass(frozen=True)
class Body:
    """The geometry and density of the vertebral body at a site, in LPS millimetres.

    Attributes:
        site: Where it was looked for.
        frame: Its own (left, posterior, superior) unit vectors.
        lines: The anterior, middle and posterior heights, each from its upper end to its lower
            end. There are none if the heights cannot be trusted.
        upper_normal: The upward unit normal of the upper endplate, if that is plainly in view.
        lower_normal: The same for the lower endplate.
        region: Where the density was taken, if it can be trusted.
        trabecular_hu: The mean there, without any islands.
        no_heights: Why there are no heights, or "".
        no_density: Why there is no density, or "".
        model: The digest of the outline network that found it.
    """

    site: Site
    frame: tuple[Position, ...]
    lines: tuple[Line, ...] = ()
    upper_normal: Position | None = None
    lower_normal: Position | None = None
    region: Region | None = None
    trabecular_hu: float | None = None
    no_heights: str = ""
    no_density: str = ""
    model: str = ""

    @property
    def heights(self) -> Array:
        """The lengths of `lines`."""
        return np.array([np.linalg.norm(np.subtract(*line)) for line in self.lines])


def bodies_to_json(bodies: Iterable[Body]) -> str:
    """The bodies as text that `bodies_from_json` reads."""
    return json.dumps({"format": FORMAT_VERSION, "bodies": [asdict(body) for body in bodies]})


def bodies_from_json(text: str) -> list[Body]:
    """Reads the text of `bodies_to_json`. Raises `UserError` if a newer version wrote it."""
    stored = json.loads(text)
    if stored["format"] > FORMAT_VERSION:
        raise UserError("these measurements were saved by a newer version of SpineAndBone")
    bodies = []
    for entry in stored["bodies"]:
        fields = {name: _frozen(value) for name, value in entry.items()}
        fields["site"] = Site(*fields["site"])
        fields["region"] = fields["region"] and Region(*fields["region"])
        bodies.append(Body(**fields))
    return bodies


def as_tuples(array: Array) -> Any:
    """An array as a `Body` holds it: in nested tuples, without needless decimals."""
    return _frozen(np.round(array, 4).tolist())


def _frozen(value: Any) -> Any:
    return tuple(map(_frozen, value)) if isinstance(value, list) else value
