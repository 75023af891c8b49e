"""What the user has done to one segment."""

from dataclasses import dataclass, field, replace

import numpy as np

from vertebra_labeler.shared.base.volume import Array

from .canvas import Canvas
from .text_archives import archive_text, reading_text

FORMAT_VERSION = 1


@dataclass(frozen=True, eq=False)
class Strokes:
    painted: Array  # The supervoxels that the user has set, either way.
    decided: Array  # Each supervoxel's label before the user's edits, or as learning left it.
    masked: bool  # Whether the segment began as the automatic mask.
    # A row for each voxel that was scribbled on: its index, and its label.
    scribbles: Array = field(default_factory=lambda: np.zeros((0, 4), np.int32))

    @classmethod
    def none(cls, decided: Array, masked: bool) -> "Strokes":
        return cls(np.zeros_like(decided), decided, masked)

    def corrected(self, present: Array) -> Array:
        """The supervoxels whose labels the user has changed, with any effect."""
        return present != self.decided

    def settled(self, present: Array) -> Array:
        """Those, and the ones that the user has set as they were."""
        return self.painted | self.corrected(present)

    def with_learnt(self, changed: Array) -> "Strokes":
        """What learning changed is settled, but is no example to learn from again."""
        return replace(self, painted=self.painted | changed, decided=self.decided ^ changed)

    def with_painted(self, chosen: Array) -> "Strokes":
        return replace(self, painted=self.painted | chosen)

    def with_scribble(self, voxels: Array, label: bool) -> "Strokes":
        added = np.c_[voxels, np.full(len(voxels), label)].astype(np.int32)
        return replace(self, scribbles=np.r_[self.scribbles, added])

    def to_text(self, canvas: Canvas) -> str:
        """The strokes in base 64, which a segment's tag can hold."""
        arrays = {name: np.packbits(getattr(self, name)) for name in ("painted", "decided")}
        index = {"format": FORMAT_VERSION, "canvas": canvas.identity, "masked": self.masked}
        return archive_text(index, arrays | {"scribbles": self.scribbles})

    @classmethod
    def from_text(cls, text: str, canvas: Canvas) -> "Strokes | None":
        """The stored strokes, or None if they were made on other supervoxels."""
        complaint = "this segment's record of strokes is damaged"
        with reading_text(text, FORMAT_VERSION, complaint) as (index, arrays):
            if index["canvas"] != canvas.identity:
                return None
            painted, decided = (
                np.unpackbits(arrays[name], count=canvas.count).view(bool)
                for name in ("painted", "decided")
            )
            return cls(painted, decided, index["masked"], arrays["scribbles"])
