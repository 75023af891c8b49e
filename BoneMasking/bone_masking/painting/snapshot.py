"""A mask's voxels as they once were, by which later edits of any size can be told."""

from dataclasses import dataclass

import numpy as np

from vertebra_labeler.shared.base.volume import Array

from .canvas import fingerprint
from .text_archives import archive_text, reading_text

FORMAT_VERSION = 1


@dataclass(frozen=True, eq=False)
class Snapshot:
    start: Array  # The index in the scan of a box's first voxel.
    bits: Array  # The box, with eight voxels of its last axis to a byte.

    @classmethod
    def of(cls, labels: Array, value: int, start: Array) -> "Snapshot":
        """Of the voxels that have this value in a box of a scan."""
        bits = np.zeros((*labels.shape[:2], -(-labels.shape[2] // 8)), np.uint8)
        for plane, packed in zip(labels, bits, strict=True):
            packed[...] = np.packbits(plane == value, -1, "little")
        return cls(start, bits)

    def read(self, indices: Array) -> Array:
        """Whether each of these voxels of the scan was in the mask."""
        at = indices - self.start
        inside = ((at >= 0) & (at < np.multiply(self.bits.shape, (1, 1, 8)))).all(1)
        planes, rows, columns = at[inside].T
        found = np.zeros(len(indices), bool)
        found[inside] = (self.bits[planes, rows, columns // 8] >> columns % 8) & 1
        return found

    def to_text(self, voxels: Array) -> str:
        """In base 64, and tied to the scan that has these voxels."""
        index = {"format": FORMAT_VERSION, "scan": fingerprint(voxels)}
        return archive_text(index, {"start": self.start, "bits": self.bits})

    @classmethod
    def from_text(cls, text: str, voxels: Array) -> "Snapshot | None":
        """The stored snapshot, or None if it is of a scan with other voxels than these."""
        complaint = "this segmentation's record of its unedited mask is damaged"
        with reading_text(text, FORMAT_VERSION, complaint) as (index, arrays):
            is_of_scan = index["scan"] == fingerprint(voxels)
            return cls(arrays["start"], arrays["bits"]) if is_of_scan else None
