"""The result of masking a scan."""

from dataclasses import dataclass

import numpy as np

from vertebra_labeler.shared.base import levels
from vertebra_labeler.shared.base import terminology as codes
from vertebra_labeler.shared.base.levels import ALL_LEVELS
from vertebra_labeler.shared.base.volume import Volume

__all__ = ["BoneMask", "Segment"]

SACRUM_LEVEL = "S2"  # Its centre stands for all of the sacrum below S1.
LABEL_OF_LEVEL = levels.LABEL_OF_LEVEL | {SACRUM_LEVEL: levels.SACRUM_LABEL}
OTHER_BONE_LABEL = 100
BONE_NAME = "Bone"
_BONE_COLOUR = (241, 214, 145)
# Okabe and Ito's palette, in turn, so that neighbours differ for colour-blind readers too.
_VERTEBRA_COLOURS = ((86, 180, 233), (213, 94, 0), (0, 158, 115), (204, 121, 167), (0, 114, 178))


@dataclass(frozen=True)
class Segment:
    """One part of a mask.

    Attributes:
        label: Its value in the mask's voxels.
        level: The vertebra's level, such as "T7", or None for bone that is not named further.
        sure: False if the level may be wrong.

    Example:
        >>> segment = Segment.vertebra("T7", sure=False)
        >>> segment.label, segment.name
        (14, 'T7?')
    """

    label: int
    level: str | None = None
    sure: bool = True

    @classmethod
    def vertebra(cls, level: str, sure: bool) -> "Segment":
        """The segment of a level, with VerSe's number as its label."""
        return cls(LABEL_OF_LEVEL[level], level, sure)

    @property
    def name(self) -> str:
        """The name to show. A level that may be wrong carries a question mark."""
        name = "Sacrum" if self.level == SACRUM_LEVEL else self.level or BONE_NAME
        return name if self.sure else f"{name}?"

    @property
    def colour(self) -> tuple[float, ...]:
        """Red, green and blue, from 0 to 1."""
        colour = _BONE_COLOUR
        if self.level:
            colour = _VERTEBRA_COLOURS[ALL_LEVELS.index(self.level) % len(_VERTEBRA_COLOURS)]
        return tuple(round(channel / 255, 4) for channel in colour)

    @property
    def concepts(self) -> tuple[codes.Concept, codes.Concept]:
        """Its coded category and type. A level that may be wrong is not coded as fact."""
        if self.level is None:
            return codes.TISSUE, codes.BONE
        if self.level == SACRUM_LEVEL:
            return codes.STRUCTURE, codes.SACRUM
        return codes.STRUCTURE, codes.level_concept(self.level) if self.sure else codes.VERTEBRA

    @property
    def terminology(self) -> str:
        """Its `TerminologyEntry` tag in Slicer."""
        return codes.terminology_entry(*self.concepts)


@dataclass(frozen=True)
class BoneMask:
    """The bones of a scan.

    Attributes:
        labels: A uint8 `Volume` with the scan's own grid and axis order. All that is not 0 is bone.
        segments: What each label stands for. Unnamed bone is first, then vertebrae from the head.
        model: The digest of the model that made it.
        doubt: The share of the mask's volume, from 0 to 1, that the model expects to have wrong.
        edited: Whether it comes from Slicer, where the user may have changed it.
        note: What the reader chose or interpolated, if the mask comes from `mask_bones`.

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

    @property
    def millilitres(self) -> float:
        """The volume of all segments together."""
        voxel = abs(np.linalg.det(self.labels.affine))
        return float(np.count_nonzero(self.labels.voxels) * voxel / 1000)

    @property
    def doubtful(self) -> list[str]:
        """The names of the vertebrae whose level may be wrong."""
        return [segment.name.rstrip("?") for segment in self.segments if not segment.sure]

    def summary(self) -> str:
        """The result in a few sentences, as the command prints it."""
        if not (millilitres := self.millilitres):
            return "No bone found."
        sentences = [f"{millilitres:,.0f} mL of bone."]
        if names := [segment.name for segment in self.segments if segment.level]:
            sentences.append(f"Vertebrae: {' to '.join(dict.fromkeys([names[0], names[-1]]))}.")
        elif self.segments[0].label != 1:
            sentences.append("No vertebra found.")
        if doubtful := self.doubtful:
            which = "all" if len(doubtful) == len(names) else ", ".join(doubtful)
            sentences.append(f"Doubtful: {which}.")
        return " ".join(sentences)
