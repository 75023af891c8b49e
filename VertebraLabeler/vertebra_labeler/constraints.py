"""What the user has said about a spine. The decoder never contradicts it."""

from collections.abc import Iterable
from dataclasses import dataclass

from .errors import ConstraintError
from .shared.base.levels import ALL_LEVELS, LUMBAR_COUNTS, THORACIC_COUNTS

Position = tuple[float, float, float]  # LPS millimetres


def as_position(point: Iterable[float]) -> Position:
    x, y, z = map(float, point)
    return x, y, z


@dataclass(frozen=True)
class Pin:
    """A vertebra is centred here; with a level, it is that one."""

    position: Position
    level: str | None = None

    def __post_init__(self) -> None:
        if self.level is not None and self.level not in ALL_LEVELS:
            raise ConstraintError(
                f"{self.level!r} is not a level: use C1-C7, T1-T13, L1-L6, S1 or S2"
            )


@dataclass(frozen=True)
class Constraints:
    pins: tuple[Pin, ...] = ()
    no_vertebra: tuple[Position, ...] = ()
    thoracic: int | None = None  # The number of thoracic vertebrae. None leaves it to the image.
    lumbar: int | None = None

    def __post_init__(self) -> None:
        if self.thoracic not in (None, *THORACIC_COUNTS) or self.lumbar not in (
            None,
            *LUMBAR_COUNTS,
        ):
            raise ConstraintError("a spine has 11, 12 or 13 thoracic and 5 or 6 lumbar vertebrae")

    def counts(self) -> tuple[int | None, int | None]:
        """The counts that were declared, or that a pinned T13 or L6 implies."""
        named = {pin.level for pin in self.pins}
        return (
            self.thoracic or (13 if "T13" in named else None),
            self.lumbar or (6 if "L6" in named else None),
        )
