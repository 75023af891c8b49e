"""The bones that a mask can name: their fixed numbers, their colours, and how ribs are counted."""

from collections.abc import Collection

from vertebra_labeler.shared.base import levels

Colour = tuple[int, int, int]

BONE_NAME = "Bone"
OTHER_BONE = "other bone"  # The kind of what is left when all the bones have been named.
RIB = "rib"
# The kinds of what a change of count has left without a number. In a file, they are other bone.
UNNUMBERED_RIB, UNNUMBERED_VERTEBRA = "unnumbered rib", "unnumbered vertebra"
SIDES = ("Left", "Right")
RIB_NUMBERS = range(1, 14)
SACRUM_LEVEL = "S2"  # Its centre stands for all of the sacrum below S1.

OTHER_BONE_LABEL = 100
LABEL_OF_LEVEL = levels.LABEL_OF_LEVEL | {SACRUM_LEVEL: levels.SACRUM_LABEL}
# By kind and side. The skull includes the mandible and the teeth.
LABEL_OF_BONE: dict[tuple[str, str | None], int] = {
    ("skull", None): 31,
    ("sternum", None): 32,
    ("clavicle", "Left"): 33,
    ("clavicle", "Right"): 34,
    ("scapula", "Left"): 35,
    ("scapula", "Right"): 36,
    ("humerus", "Left"): 37,
    ("humerus", "Right"): 38,
    ("hip bone", "Left"): 39,
    ("hip bone", "Right"): 40,
    ("femur", "Left"): 41,
    ("femur", "Right"): 42,
}
# By side and number: 51 to 63 on the left, and 71 to 83 on the right.
LABEL_OF_RIB = {
    (side, number): before_first + number
    for side, before_first in zip(SIDES, (50, 70), strict=True)
    for number in RIB_NUMBERS
}
# Only in a training case, for a bone whose level or number is in doubt.
UNKNOWN_VERTEBRA_LABEL = 30
LABEL_OF_UNKNOWN_RIB = {"Left": 50, "Right": 70}

BONE_COLOUR = (241, 214, 145)
# Okabe and Ito's palette, in turn, so that neighbours differ for colour-blind readers too.
VERTEBRA_COLOURS = ((86, 180, 233), (213, 94, 0), (0, 158, 115), (204, 121, 167), (0, 114, 178))
# No vertebra has these, so each rib stands out from the one that it joins.
RIB_COLOURS = ((240, 228, 66), (140, 80, 220), (165, 245, 225))
# The two sides share a colour, except the hip bones, which meet.
COLOUR_OF_BONE: dict[tuple[str, str | None], Colour] = {
    ("skull", None): (235, 235, 245),
    ("sternum", None): (200, 30, 70),
    **{("clavicle", side): (110, 190, 50) for side in SIDES},
    **{("scapula", side): (255, 160, 150) for side in SIDES},
    **{("humerus", side): (70, 90, 230) for side in SIDES},
    ("hip bone", "Left"): (240, 228, 66),
    ("hip bone", "Right"): (140, 80, 220),
    **{("femur", side): (200, 30, 70) for side in SIDES},
}


def rib_number(level: str, spine: Collection[str]) -> int | None:
    """The number of the ribs that join a vertebra, or None if a rib there has no number.

    T1 to T13 give their own numbers, and L1 gives the one after the last thoracic vertebra's.

    Args:
        level: The vertebra's level.
        spine: The levels that the spine is known to have, which tell its thoracic count.

    Example:
        >>> rib_number("T7", ["T7"]), rib_number("L1", ["T12", "L1"]), rib_number("C7", ["C7"])
        (7, 13, None)
    """
    if level.startswith("T"):
        return int(level[1:])
    thoracic, _ = levels.counts_of(spine)
    return thoracic + 1 if level == "L1" and thoracic + 1 in RIB_NUMBERS else None
