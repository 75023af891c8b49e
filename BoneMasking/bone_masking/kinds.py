"""The kinds of bone that the naming network tells apart, and the labels that they stand for."""

from enum import IntEnum

import numpy as np

from .bone_names import (
    LABEL_OF_BONE,
    LABEL_OF_LEVEL,
    LABEL_OF_RIB,
    LABEL_OF_UNKNOWN_RIB,
    OTHER_BONE_LABEL,
    SIDES,
    UNKNOWN_VERTEBRA_LABEL,
)

LEFT_SIDE, NO_SIDE, RIGHT_SIDE = 1, 0, -1
NAME_OF_SIDE = dict(zip((LEFT_SIDE, RIGHT_SIDE), SIDES, strict=True))
NO_KIND = 255
FIRST_SPARE_LABEL = 101  # From here on, labels stand for ribs whose vertebra gives them no number.


class Kind(IntEnum):
    """The numbers are channels of the network's output, so they must not change."""

    OTHER = 0
    STRAY = 1  # In the mask, but no part of the skeleton: cartilage, contrast or equipment.
    VERTEBRA = 2
    SACRUM = 3
    RIB = 4
    STERNUM = 5
    SKULL = 6
    CLAVICLE = 7
    SCAPULA = 8
    HUMERUS = 9
    HIP_BONE = 10
    FEMUR = 11

    @property
    def has_sides(self) -> bool:
        return self == Kind.RIB or self >= Kind.CLAVICLE

    def label(self, side: int) -> int:
        """Its label in a mask. Ribs and vertebrae are Other bone until they are numbered."""
        if self == Kind.SACRUM:
            return LABEL_OF_LEVEL["S2"]
        name = self.name.lower().replace("_", " ")
        return LABEL_OF_BONE.get((name, NAME_OF_SIDE.get(side)), OTHER_BONE_LABEL)


def _kinds_and_sides() -> tuple[np.ndarray, np.ndarray]:
    kinds, sides = np.full(256, NO_KIND, np.uint8), np.zeros(256, np.int8)
    kinds[OTHER_BONE_LABEL] = Kind.OTHER
    for level, label in LABEL_OF_LEVEL.items():
        kinds[label] = Kind.SACRUM if level.startswith("S") else Kind.VERTEBRA
    side_of_name = {name: side for side, name in NAME_OF_SIDE.items()}
    for (name, side), label in LABEL_OF_BONE.items():
        kinds[label] = Kind[name.upper().replace(" ", "_")]
        sides[label] = side_of_name[side] if side else NO_SIDE
    for (side, _), label in LABEL_OF_RIB.items():
        kinds[label], sides[label] = Kind.RIB, side_of_name[side]
    kinds[UNKNOWN_VERTEBRA_LABEL] = Kind.VERTEBRA
    for side, label in LABEL_OF_UNKNOWN_RIB.items():
        kinds[label], sides[label] = Kind.RIB, side_of_name[side]
    return kinds, sides


KIND_OF_LABEL, SIDE_OF_LABEL = _kinds_and_sides()
