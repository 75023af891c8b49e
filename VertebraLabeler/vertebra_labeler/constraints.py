"""What the user has said about a spine. The decoder never contradicts it."""

from collections.abc import Iterable
from dataclasses import dataclass

from .errors import ConstraintError
from .shared.base.levels import ALL_LEVELS, LUMBAR_COUNTS, THORACIC_COUNTS, Counts

__all__ = ["Constraints", "Pin"]

Position = tuple[float, float, float]  # LPS millimetres


def as_position(point: Iterable[float]) -> Position:
    x, y, z = map(float, point)
    return x, y, z


@dataclass(frozen=True)
class Pin:
    """A place where a vertebra is known to be centred.

    Attributes:
        position: The centre of its body, as (left, posterior, superior) millimetres.
        level: Its name, such as "L1". None leaves the name to the image.

    Raises:
        ConstraintError: The name is not a level.
    """

    position: Position
    level: str | None = None

    def __post_init__(self) -> None:
        if self.level is not None and self.level not in ALL_LEVELS:
            raise ConstraintError(
                f"{self.level!r} is not a level: use C1-C7, T1-T13, L1-L6, S1 or S2"
            )


@dataclass(frozen=True)
class Constraints:
    """All that is known about a spine, for `decode` to obey.

    Attributes:
        pins: Places where a vertebra is centred.
        no_vertebra: Places where none is, in LPS millimetres.
        thoracic: The number of thoracic vertebrae: 11, 12 or 13. None leaves it to the image.
        lumbar: The number of lumbar vertebrae: 4, 5 or 6. None leaves it to the image.

    Raises:
        ConstraintError: A count is not one of those.

    Example:
        >>> Constraints(pins=(Pin((0.0, 40.0, -310.0), "L6"),)).counts()
        Counts(thoracic=None, lumbar=6)
    """

    pins: tuple[Pin, ...] = ()
    no_vertebra: tuple[Position, ...] = ()
    thoracic: int | None = None
    lumbar: int | None = None

    def __post_init__(self) -> None:
        thoracic_is_possible = self.thoracic in (None, *THORACIC_COUNTS)
        lumbar_is_possible = self.lumbar in (None, *LUMBAR_COUNTS)
        if not (thoracic_is_possible and lumbar_is_possible):
            raise ConstraintError("a spine has 11 to 13 thoracic and 4 to 6 lumbar vertebrae")

    def counts(self) -> Counts:
        """The thoracic and lumbar counts that were declared, or that a pinned name implies."""
        named = {pin.level for pin in self.pins}
        return Counts(
            self.thoracic or (13 if "T13" in named else None),
            self.lumbar or (6 if "L6" in named else None),
        )


UNCONSTRAINED = Constraints()
