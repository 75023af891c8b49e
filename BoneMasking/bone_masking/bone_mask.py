"""The result of masking a scan."""

from dataclasses import dataclass

import numpy as np

from vertebra_labeler.shared.base import levels
from vertebra_labeler.shared.base import terminology as codes
from vertebra_labeler.shared.base.levels import ALL_LEVELS
from vertebra_labeler.shared.base.volume import Volume

SACRUM_LEVEL = "S2"  # Its centre stands for all of the sacrum below S1.
LABEL_OF_LEVEL = levels.LABEL_OF_LEVEL | {SACRUM_LEVEL: levels.SACRUM_LABEL}
OTHER_BONE_LABEL = 100
BONE_NAME = "Bone"
_BONE_COLOUR = (241, 214, 145)
# Okabe and Ito's palette, in turn, so that neighbours differ for colour-blind readers too.
_VERTEBRA_COLOURS = ((86, 180, 233), (213, 94, 0), (0, 158, 115), (204, 121, 167), (0, 114, 178))


@dataclass(frozen=True)
class Segment:
    label: int
    level: str | None = None  # None for bone that is not named further.
    sure: bool = True

    @classmethod
    def vertebra(cls, level: str, sure: bool) -> "Segment":
        return cls(LABEL_OF_LEVEL[level], level, sure)

    @property
    def name(self) -> str:
        """A level that may be wrong carries a question mark."""
        name = "Sacrum" if self.level == SACRUM_LEVEL else self.level or BONE_NAME
        return name + "?" * (not self.sure)

    @property
    def colour(self) -> tuple[float, ...]:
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
    labels: Volume  # uint8 on the scan's own grid. All that is not 0 is bone.
    segments: tuple[Segment, ...] = (Segment(1),)
    model: str = ""  # Its digest.
    doubt: float = 0.0  # The share of the mask's volume that the model expects to have wrong.
    edited: bool = False

    @property
    def millilitres(self) -> float:
        voxel = abs(np.linalg.det(self.labels.affine))
        return float(np.count_nonzero(self.labels.voxels) * voxel / 1000)

    @property
    def doubtful(self) -> list[str]:
        return [segment.name.rstrip("?") for segment in self.segments if not segment.sure]

    def summary(self) -> str:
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
