import itertools

import numpy as np
import pytest
from highdicom.color import CIELabColor
from pydicom.sr.codedict import codes

from bone_masking.bone_mask import NAMED_SEGMENTS, BoneMask, Segment
from bone_masking.bone_names import rib_number
from vertebra_labeler.shared.base import terminology
from vertebra_labeler.shared.base.levels import level_names
from vertebra_labeler.shared.base.volume import Volume

BY_NAME = {segment.name: segment for segment in NAMED_SEGMENTS.values()}


def test_the_numbers_are_the_documented_ones():
    numbers = {"C1": 1, "L6": 25, "Sacrum": 26, "T13": 28, "S1": 29, "Skull": 31, "Sternum": 32}
    for kind, left in zip(
        ("clavicle", "scapula", "humerus", "hip bone", "femur"), range(33, 43, 2), strict=True
    ):
        numbers |= {f"Left {kind}": left, f"Right {kind}": left + 1}
    numbers |= {"Left rib 1": 51, "Left rib 13": 63, "Right rib 1": 71, "Right rib 13": 83}
    assert {name: BY_NAME[name].label for name in numbers} == numbers
    assert len(BY_NAME) == 28 + 12 + 26


def test_what_is_left_is_other_bone_only_once_all_bones_are_named():
    assert (Segment(100).name, Segment.other_bone().name) == ("Bone", "Other bone")


@pytest.mark.parametrize(
    ("thoracic", "level", "number"),
    [
        (12, "T1", 1),
        (12, "T12", 12),
        (12, "L1", 13),
        (11, "L1", 12),
        (13, "T13", 13),
        (13, "L1", None),
        (12, "L2", None),
        (12, "C7", None),
    ],
)
def test_a_rib_takes_its_number_from_its_vertebra(thoracic, level, number):
    assert rib_number(level, level_names(thoracic)) == number


def test_a_doubtful_rib_is_coded_by_its_side_alone():
    rib = Segment.rib("Left", 7, sure=False)
    assert rib.name == "Left rib 7?"
    assert "~SCT^113197003^Rib~SCT^7771000^Left~" in rib.terminology


def test_the_codes_are_those_of_dicoms_tables():
    for concept in (terminology.RIB, *terminology.BONES.values(), *terminology.SIDES.values()):
        assert getattr(codes.SCT, concept.meaning).value == concept.value


def test_bones_that_meet_differ_in_colour():
    pairs = [("Skull", "C1"), ("Skull", "C2"), ("Left hip bone", "Right hip bone")]
    for side in ("Left", "Right"):
        chain = ["Sternum", *(f"{side} {kind}" for kind in ("clavicle", "scapula", "humerus"))]
        pairs += itertools.pairwise(chain)
        pairs += [(f"{side} hip bone", other) for other in ("S1", "Sacrum", f"{side} femur")]
        for number in range(1, 13):
            near = f"T{number}", f"T{number + 1}", f"{side} rib {number + 1}", *chain[:3]
            pairs += [(f"{side} rib {number}", other) for other in near]

    def lab(name):
        lightness, a, b = CIELabColor.from_rgb(
            *(round(255 * c) for c in BY_NAME[name].colour)
        ).value
        return np.array([lightness / 655.35, a / 257, b / 257])

    assert [pair for pair in pairs if np.linalg.norm(lab(pair[0]) - lab(pair[1])) < 30] == []


def test_the_summary_counts_the_named_bones():
    segments = (
        Segment.other_bone(),
        Segment.vertebra("T7", sure=False),
        Segment.bone("sternum"),
        Segment.rib("Left", 7, sure=False),
        Segment.rib("Left", 8, sure=True),
    )
    mask = BoneMask(Volume.axial(np.ones((10, 10, 10), np.uint8), 2, (0, 0, 0)), segments)
    assert mask.summary() == (
        "8 mL of bone. Vertebrae: T7?. Ribs: 2. Other named bones: 1. Doubtful: all. "
        "Ribs with a doubtful number: 1."
    )


def test_a_vertebra_that_only_the_scans_end_puts_in_doubt_is_listed_apart():
    sure = {"T6": False, "T7": True, "T8": False}
    segments = Segment(100), *(Segment.vertebra(level, sure[level]) for level in sure)
    voxels = np.pad(np.array([13, 14, 15], np.uint8)[:, None, None], ((1, 0), (1, 1), (1, 1)))
    mask = BoneMask(Volume.axial(voxels, 10, (0, 0, 0)), segments)
    assert mask.summary().endswith("Doubtful: T6. Cut by the scan's end: T8?.")
    assert mask.doubtful == ["T6", "T8"]
