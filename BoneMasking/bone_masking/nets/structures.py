"""The kinds of organ and bone that the bone network learns to tell apart."""

from enum import IntEnum

import numpy as np

from bone_masking.bone_names import LABEL_OF_BONE, LABEL_OF_LEVEL, LABEL_OF_RIB, SACRUM_LEVEL
from vertebra_labeler.shared.base.volume import Array


class Structure(IntEnum):
    """The numbers are channels of the network's output, so they must not change."""

    SOFT_TISSUE = 0
    ARTERY = 1
    VEIN = 2
    KIDNEY = 3
    BOWEL = 4
    CORD = 5
    LUNG = 6
    LIVER = 7
    COSTAL_CARTILAGE = 8
    VERTEBRA = 9
    SACRUM = 10
    RIB = 11
    STERNUM = 12
    SKULL = 13
    CLAVICLE = 14
    SCAPULA = 15
    HUMERUS = 16
    HIP = 17
    FEMUR = 18


UNNAMED = 255  # For a voxel whose structure is not known.
# By the words in the names of an anatomy map's labels. The first that fits counts.
_WORDS = {
    Structure.SACRUM: ("sacrum", "vertebrae_S"),
    Structure.VERTEBRA: ("vertebrae",),
    Structure.RIB: ("rib",),
    Structure.STERNUM: ("sternum",),
    Structure.SKULL: ("skull",),
    Structure.CLAVICLE: ("clavic",),
    Structure.SCAPULA: ("scapula",),
    Structure.HUMERUS: ("humerus",),
    Structure.HIP: ("hip",),
    Structure.FEMUR: ("femur",),
    Structure.ARTERY: ("aorta", "artery", "heart", "trunk", "atrial", "pulmonary"),
    Structure.VEIN: ("vena", "vein"),
    Structure.KIDNEY: ("kidney", "thyroid", "spleen"),
    Structure.BOWEL: ("bowel", "colon", "duodenum", "stomach", "bladder", "esophagus"),
    Structure.CORD: ("cord",),
    Structure.LUNG: ("lung",),
    Structure.LIVER: ("liver",),
    Structure.COSTAL_CARTILAGE: ("cartilage",),
}


def structures_of(anatomy: Array, names: dict[str, str]) -> Array:
    """Each voxel's `Structure`. `names` says what each label of the anatomy map is."""
    table = np.zeros(256, np.uint8)
    for label, name in names.items():
        fitting = (kind for kind, words in _WORDS.items() if any(word in name for word in words))
        table[int(label)] = next(fitting, Structure.SOFT_TISSUE)
    return table[anatomy.astype(np.uint8)]


def bones_of(anatomy: Array, names: dict[str, str]) -> Array:
    """Each voxel's label as a mask with named bones has it, or 0."""
    table = np.zeros(256, np.uint8)
    for label, name in names.items():
        table[int(label)] = _label_of(name)
    return table[anatomy.astype(np.uint8)]


def _label_of(name: str) -> int:
    """The label of a bone that an anatomy map calls, say, "rib_left_7" or "vertebrae_T7"."""
    kind, *rest = name.split("_")
    side = rest[0].capitalize() if rest else None
    if kind in ("vertebrae", "sacrum"):
        return LABEL_OF_LEVEL[rest[0] if rest else SACRUM_LEVEL]
    if kind == "rib" and side:
        return LABEL_OF_RIB[side, int(rest[1])]
    kind = {"clavicula": "clavicle", "hip": "hip bone"}.get(kind, kind)
    return LABEL_OF_BONE.get((kind, side), 0)
