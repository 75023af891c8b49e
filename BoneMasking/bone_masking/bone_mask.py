"""The result of masking a scan."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from vertebra_labeler.shared.base import terminology as codes
from vertebra_labeler.shared.base.levels import ALL_LEVELS
from vertebra_labeler.shared.base.volume import Array, Volume

from .bone_names import (
    BONE_COLOUR,
    BONE_NAME,
    COLOUR_OF_BONE,
    LABEL_OF_BONE,
    LABEL_OF_LEVEL,
    LABEL_OF_RIB,
    LABEL_OF_UNKNOWN_RIB,
    OTHER_BONE,
    OTHER_BONE_LABEL,
    RIB,
    RIB_COLOURS,
    SACRUM_LEVEL,
    UNKNOWN_VERTEBRA_LABEL,
    UNNUMBERED_RIB,
    UNNUMBERED_VERTEBRA,
    VERTEBRA_COLOURS,
)

__all__ = ["BoneMask", "Segment"]


@dataclass(frozen=True)
class Segment:
    """One part of a mask.

    Attributes:
        label: Its value in the mask's voxels.
        level: A vertebra's level, such as "T7". None for all other bone.
        sure: False if a vertebra's level or a rib's number may be wrong.
        kind: "rib", "skull", "sternum", "clavicle", "scapula", "humerus", "hip bone", "femur" or
            "other bone". None for a vertebra, and for bone that nothing has tried to name.
        side: "Left" or "Right", for a bone that has a side.
        number: A rib's number, from 1 to 13.

    Example:
        >>> segment = Segment.vertebra("T7", sure=False)
        >>> segment.label, segment.name
        (14, 'T7?')
        >>> Segment.rib("Left", 7, sure=True).name, Segment.bone("femur", "Right").label
        ('Left rib 7', 42)
    """

    label: int
    level: str | None = None
    sure: bool = True
    kind: str | None = None
    side: str | None = None
    number: int | None = None

    @classmethod
    def vertebra(cls, level: str, sure: bool) -> "Segment":
        """The segment of a level, with VerSe's number as its label."""
        return cls(LABEL_OF_LEVEL[level], level, sure)

    @classmethod
    def rib(cls, side: str, number: int, sure: bool) -> "Segment":
        """The segment of a rib on the "Left" or the "Right"."""
        return cls(LABEL_OF_RIB[side, number], None, sure, RIB, side, number)

    @classmethod
    def bone(cls, kind: str, side: str | None = None) -> "Segment":
        """The segment of a bone that is neither a vertebra nor a rib."""
        return cls(LABEL_OF_BONE[kind, side], kind=kind, side=side)

    @classmethod
    def other_bone(cls) -> "Segment":
        """The segment of what is left when all the bones have been named."""
        return cls(OTHER_BONE_LABEL, kind=OTHER_BONE)

    @classmethod
    def unnumbered(cls, side: str | None = None) -> "Segment":
        """The segment of a rib on that side, or else of a vertebra, that the count leaves out."""
        return cls(
            OTHER_BONE_LABEL, kind=UNNUMBERED_RIB if side else UNNUMBERED_VERTEBRA, side=side
        )

    @property
    def is_named(self) -> bool:
        """Whether it is one particular bone, with a number of its own."""
        return bool(self.level or self.kind) and self.label != OTHER_BONE_LABEL

    @property
    def plain_name(self) -> str:
        """The name without any mark of doubt."""
        if self.level:
            return "Sacrum" if self.level == SACRUM_LEVEL else self.level
        words = [str(word) for word in (self.side, self.kind, self.number) if word]
        return " ".join(words).capitalize() or BONE_NAME

    @property
    def name(self) -> str:
        """The name to show. A level or a number that may be wrong carries a question mark."""
        return self.plain_name if self.sure else f"{self.plain_name}?"

    @property
    def training_label(self) -> int:
        """Its number in a training case, where what is in doubt must not pass for the truth."""
        if self.sure and self.kind not in (UNNUMBERED_RIB, UNNUMBERED_VERTEBRA):
            return self.label
        return LABEL_OF_UNKNOWN_RIB[self.side] if self.side else UNKNOWN_VERTEBRA_LABEL

    @property
    def colour(self) -> tuple[float, ...]:
        """Red, green and blue, from 0 to 1."""
        if self.level:
            colour = VERTEBRA_COLOURS[ALL_LEVELS.index(self.level) % len(VERTEBRA_COLOURS)]
        elif self.number:
            colour = RIB_COLOURS[self.number % len(RIB_COLOURS)]
        else:
            colour = COLOUR_OF_BONE.get((self.kind or "", self.side), BONE_COLOUR)
        return tuple(round(channel / 255, 4) for channel in colour)

    @property
    def concepts(self) -> tuple[codes.Concept, codes.Concept]:
        """Its coded category and type. What may be wrong is not coded as fact."""
        if self.level == SACRUM_LEVEL:
            return codes.STRUCTURE, codes.SACRUM
        if self.level:
            return codes.STRUCTURE, codes.level_concept(self.level) if self.sure else codes.VERTEBRA
        if self.number:
            return codes.STRUCTURE, codes.rib_concept(self.number) if self.sure else codes.RIB
        if self.kind in (UNNUMBERED_RIB, UNNUMBERED_VERTEBRA):
            return codes.STRUCTURE, codes.RIB if self.side else codes.VERTEBRA
        if self.kind in codes.BONES:
            return codes.STRUCTURE, codes.BONES[self.kind]
        return codes.TISSUE, codes.BONE

    @property
    def laterality(self) -> codes.Concept | None:
        """Its coded side, which modifies its type."""
        return codes.SIDES[self.side] if self.side else None

    @property
    def terminology(self) -> str:
        """Its `TerminologyEntry` tag in Slicer."""
        return codes.terminology_entry(*self.concepts, self.laterality)


# Every bone that a mask can name, by its label, in the order in which a mask lists them.
NAMED_SEGMENTS = {
    segment.label: segment
    for segment in (
        *(Segment.vertebra(level, sure=True) for level in ALL_LEVELS),
        *(Segment.bone(kind, side) for kind, side in LABEL_OF_BONE),
        *(Segment.rib(side, number, sure=True) for side, number in LABEL_OF_RIB),
    )
}


def relabelled(voxels: Array, new_labels: Mapping[int, int]) -> Array:
    """Bytes with each label's new one, and 0 for any label that is not given."""
    table = np.zeros(max(new_labels, default=0) + 2, np.uint8)
    table[list(new_labels)] = list(new_labels.values())
    if voxels.ndim < 3:
        return table.take(voxels, mode="clip")
    result = np.empty(voxels.shape, np.uint8)
    for old, new in zip(voxels, result, strict=True):  # numpy widens its indices eightfold.
        table.take(old, mode="clip", out=new)
    return result


class UnnumberedRib(NamedTuple):
    """A rib on a vertebra that gives it no number. A corrected count may yet give it one."""

    side: str
    level: str  # Of the vertebra that it joins.
    indices: Array  # (N, 3), into the mask's voxels, where it is other bone.


@dataclass(frozen=True)
class BoneMask:
    """The bones of a scan.

    Attributes:
        labels: A uint8 `Volume` with the scan's own grid and axis order. All that is not 0 is bone.
        segments: What each label stands for. Unnamed bone is first, then the vertebrae from the
            head down, then any other named bones.
        model: The digest of the model that made it.
        doubt: The share of the mask's volume, from 0 to 1, that the model expects to have wrong.
        edited: Whether it comes from Slicer, where the user may have changed it.
        note: What the reader chose or interpolated, if the mask comes from `mask_bones`.
        unnumbered_ribs: What Slicer needs to renumber them. It is not part of the public API.

    Example:
        >>> cube = Volume.axial(np.ones((10, 10, 10), np.uint8), spacing=2, origin=(0, 0, 0))
        >>> BoneMask(cube).summary()
        '8 mL of bone.'
    """

    labels: Volume
    segments: tuple[Segment, ...] = (Segment(1),)
    model: str = ""
    doubt: float = 0.0
    edited: bool = False
    note: str = ""
    unnumbered_ribs: tuple[UnnumberedRib, ...] = field(default=(), repr=False)

    @property
    def millilitres(self) -> float:
        """The volume of all segments together."""
        voxel = abs(np.linalg.det(self.labels.affine))
        return float(np.count_nonzero(self.labels.voxels) * voxel / 1000)

    @property
    def doubtful(self) -> list[str]:
        """The names of the vertebrae whose level may be wrong."""
        return [each.plain_name for each in self.segments if each.level and not each.sure]

    @property
    def cut_off(self) -> list[str]:
        """Those of `doubtful` that the scan's edge cuts, and that follow on from a sure one."""
        vertebrae = [segment for segment in self.segments if segment.level]
        if len(vertebrae) < 2:
            return []
        faces = [np.moveaxis(self.labels.voxels, axis, 0)[[0, -1]] for axis in range(3)]
        ends = (vertebrae[0], vertebrae[1]), (vertebrae[-1], vertebrae[-2])
        return [
            end.plain_name
            for end, neighbour in ends
            if neighbour.sure and not end.sure and any(end.label in face for face in faces)
        ]

    def summary(self) -> str:
        """The result in a few sentences, as the command prints it."""
        if not (millilitres := self.millilitres):
            return "No bone found."
        sentences = [f"{millilitres:,.0f} mL of bone."]
        if names := [segment.name for segment in self.segments if segment.level]:
            sentences.append(f"Vertebrae: {' to '.join(dict.fromkeys([names[0], names[-1]]))}.")
        elif self.segments[0].label != 1:
            sentences.append("No vertebra found.")
        ribs = [segment for segment in self.segments if segment.kind == RIB]
        if self.segments[0].kind == OTHER_BONE:
            others = sum(segment.is_named for segment in self.segments) - len(names) - len(ribs)
            sentences.append(f"Ribs: {len(ribs)}. Other named bones: {others}.")
        cut_off = self.cut_off
        if doubtful := [name for name in self.doubtful if name not in cut_off]:
            which = "all" if len(doubtful) == len(names) else ", ".join(doubtful)
            sentences.append(f"Doubtful: {which}.")
        if cut_off:
            sentences.append(f"Cut by the scan's end: {', '.join(f'{name}?' for name in cut_off)}.")
        if doubtful_ribs := sum(not rib.sure for rib in ribs):
            sentences.append(f"Ribs with a doubtful number: {doubtful_ribs}.")
        return " ".join(sentences)
