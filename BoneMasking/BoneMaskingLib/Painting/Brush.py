"""What the cursor takes: the panel's size, or the one that the wheel has set for this place."""

import numpy as np

from bone_masking.painting.dense_levels import Kind
from bone_masking.painting.things import THING_LEVEL, Things
from vertebra_labeler.shared.base.volume import Array

from .PaintOptions import PaintOptions

_NEARBY_MM = 30  # The wheel's size holds this far from where it was set or last used.


class Brush:
    def __init__(self, things: Things, options: PaintOptions):
        self._things = things
        self._options = options
        self._setting = options.level
        self._resized: tuple[int, Array] | None = None  # A level, and where it was set.

    @property
    def level(self) -> int:
        if self._setting != self._options.level:
            self._setting = self._options.level
            self._resized = None
        return self._resized[0] if self._resized else self._setting

    def moveTo(self, position: Array) -> None:
        """Goes back to the panel's size, if the cursor has left the place that was resized."""
        if self._resized:
            here, there = self._things.canvas.scan.to_lps([position, self._resized[1]])
            if np.linalg.norm(here - there) > _NEARBY_MM:
                self._resized = None

    def stayAt(self, position: Array) -> None:
        """Makes the wheel's size follow the painting."""
        if self._resized:
            self._resized = self._resized[0], position

    def resize(self, position: Array, step: int) -> None:
        """Takes the next larger or smaller group at a position."""
        supervoxel = self._things.canvas.owners(position[None])[0]
        self._resized = self._things.next_level(supervoxel, self.level, step), position

    def selection(self, positions: Array, start: Array) -> Array:
        """What part of a stroke takes, given where the stroke began.

        One that takes whole things, and began on something dense, may slip off it harmlessly.
        """
        things = self._things
        chosen = things.under_brush(positions, self._options.radius, self.level)
        began = things.kinds[things.canvas.owners(start[None])[0]]
        if self.level >= THING_LEVEL and began >= Kind.DENSE:
            chosen &= things.kinds >= Kind.DENSE
        return chosen
