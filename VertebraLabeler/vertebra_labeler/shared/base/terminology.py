"""The codes that say what a segment or a point is, for Slicer and DICOM alike."""

from typing import NamedTuple

CONTEXT_NAME = "Segmentation category and type - SpineAndBone"  # In SpineAndBone.term.json.
PRIVATE_SCHEME = "99SPINEANDBONE"  # DICOM leaves the designators that start with 99 to anyone.


class Concept(NamedTuple):
    """A coded concept, with its fields in the order of pydicom's `Code`."""

    value: str
    scheme: str
    meaning: str


TISSUE = Concept("85756007", "SCT", "Tissue")
STRUCTURE = Concept("123037004", "SCT", "Anatomical Structure")
BONE = Concept("272673000", "SCT", "Bone")
VERTEBRA = Concept("51282000", "SCT", "Vertebra")
SACRUM = Concept("54735007", "SCT", "Sacrum")
RIB = Concept("113197003", "SCT", "Rib")
SIDES = {"Left": Concept("7771000", "SCT", "Left"), "Right": Concept("24028007", "SCT", "Right")}
BONES = {
    "skull": Concept("89546000", "SCT", "Skull"),
    "sternum": Concept("56873002", "SCT", "Sternum"),
    "clavicle": Concept("51299004", "SCT", "Clavicle"),
    "scapula": Concept("79601000", "SCT", "Scapula"),
    "humerus": Concept("85050009", "SCT", "Humerus"),
    "hip bone": Concept("29836001", "SCT", "Hip"),  # As TotalSegmentator codes this bone.
    "femur": Concept("71341001", "SCT", "Femur"),
}
_RIBS = (
    Concept("48535007", "SCT", "First rib"),
    Concept("78247007", "SCT", "Second rib"),
    Concept("25888004", "SCT", "Third rib"),
    Concept("25523003", "SCT", "Fourth rib"),
    Concept("15339008", "SCT", "Fifth rib"),
    Concept("59558009", "SCT", "Sixth rib"),
    Concept("24915002", "SCT", "Seventh rib"),
    Concept("5953002", "SCT", "Eighth rib"),
    Concept("22565002", "SCT", "Ninth rib"),
    Concept("77644006", "SCT", "Tenth rib"),
    Concept("58830002", "SCT", "Eleventh rib"),
    Concept("43993008", "SCT", "Twelfth rib"),
    Concept("RIB13", PRIVATE_SCHEME, "Thirteenth rib"),
)
_SNOMED_LEVELS = {
    "C1": "14806007",
    "C2": "39976000",
    "C3": "113205007",
    "C4": "5329002",
    "C5": "36978003",
    "C6": "36054005",
    "C7": "87391001",
    "T1": "64864005",
    "T2": "53733008",
    "T3": "1626008",
    "T4": "73071006",
    "T5": "56401006",
    "T6": "45296009",
    "T7": "62487009",
    "T8": "11068009",
    "T9": "82687006",
    "T10": "7610001",
    "T11": "12989004",
    "T12": "23215003",
    "L1": "66794005",
    "L2": "14293000",
    "L3": "36470004",
    "L4": "11994002",
    "L5": "49668003",
    "S1": "65985001",
}


def level_concept(level: str) -> Concept:
    """A level's own code: SNOMED's, or a private one for T13, L6 and S2."""
    meaning = f"{level} vertebra"
    if level in _SNOMED_LEVELS:
        return Concept(_SNOMED_LEVELS[level], "SCT", meaning)
    return Concept(level, PRIVATE_SCHEME, meaning)


def rib_concept(number: int) -> Concept:
    """A rib's own code, without its side: SNOMED's, or a private one for the thirteenth."""
    return _RIBS[number - 1]


def terminology_entry(category: Concept, kind: Concept, modifier: Concept | None = None) -> str:
    """A segment's `TerminologyEntry` tag, as Slicer writes it."""
    concepts = category, kind, modifier or Concept("", "", "")
    codes = "~".join(f"{code.scheme}^{code.value}^{code.meaning}" for code in concepts)
    return f"{CONTEXT_NAME}~{codes}~Anatomic codes - DICOM master list~^^~^^"
