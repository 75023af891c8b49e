"""What each label of a mask is: its name, colour and terminology."""

from dataclasses import dataclass

from vertebra_labeler.shared.base import levels
from vertebra_labeler.shared.base.levels import ALL_LEVELS

SACRUM_LEVEL = "S2"  # Its centre stands for all of the sacrum below S1.
LABEL_OF_LEVEL = levels.LABEL_OF_LEVEL | {SACRUM_LEVEL: levels.SACRUM_LABEL}
OTHER_BONE_LABEL = 100
BONE_NAME = "Bone"

_BONE_COLOUR = (241, 214, 145)
# Okabe and Ito's palette, in turn, so that neighbours differ for colour-blind readers too.
_VERTEBRA_COLOURS = ((86, 180, 233), (213, 94, 0), (0, 158, 115), (204, 121, 167), (0, 114, 178))
_STRUCTURE = "SCT^123037004^Anatomical Structure"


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
    def terminology(self) -> str:
        """Slicer's lists have no levels, so a vertebra's level is in its name alone."""
        kind = "SCT^85756007^Tissue~SCT^272673000^Bone"
        if self.level == SACRUM_LEVEL:
            kind = f"{_STRUCTURE}~SCT^54735007^Sacrum"
        elif self.level:
            kind = f"{_STRUCTURE}~SCT^51282000^Vertebra"
        return (
            f"Segmentation category and type - DICOM master list~{kind}~^^"
            "~Anatomic codes - DICOM master list~^^~^^"
        )
