"""The label of each supervoxel of a mask, for every bone but the vertebrae."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from bone_masking.bone_names import LABEL_OF_RIB, OTHER_BONE_LABEL, rib_number
from bone_masking.kinds import FIRST_SPARE_LABEL, NAME_OF_SIDE, Kind
from vertebra_labeler.shared.base.levels import counts_of, level_names
from vertebra_labeler.shared.base.volume import Array, Centres

from .bones import kinds_and_sides
from .skeleton import Skeleton


class Rib(NamedTuple):
    side: str
    level: str  # Of its vertebra.
    is_matched: bool  # Whether it was seen to join that vertebra, and not only counted.


@dataclass(frozen=True)
class Names:
    """What each supervoxel of a skeleton is."""

    kinds: Array
    sides: Array
    labels: Array
    ribs: dict[int, Rib]  # By label.


def name_skeleton(skeleton: Skeleton, centres: Centres) -> Names:
    """Names all but the vertebrae, which stay Other bone. So do ribs that cannot be counted."""
    kinds, sides = kinds_and_sides(skeleton)
    labels = np.full(len(kinds), OTHER_BONE_LABEL, np.uint8)
    for kind, side in set(zip(kinds.tolist(), sides.tolist(), strict=True)):
        labels[(kinds == kind) & (sides == side)] = Kind(kind).label(side)
    ribs: dict[int, Rib] = {}
    for side, name in NAME_OF_SIDE.items():
        is_rib = (kinds == Kind.RIB) & (sides == side)
        for rib, members in _find_ribs(skeleton, is_rib, name, centres).items():
            number = rib_number(rib.level, centres)
            label = LABEL_OF_RIB[name, number] if number else FIRST_SPARE_LABEL + len(ribs)
            labels[members], ribs[label] = label, rib
    return Names(kinds, sides, labels, ribs)


def _find_ribs(skeleton: Skeleton, is_rib: Array, side: str, centres: Centres) -> dict[Rib, Array]:
    """The supervoxels of each rib of one side."""
    # Imported here, as its parts of scipy would add a tenth of a second to every plain mask.
    from .ribs import UNPLACED, Ribs, place_ribs

    if not is_rib.any() or len(centres) < 2:
        return {}
    levels = level_names(*counts_of(centres))
    ranks = [levels.index(level) for level in centres]
    # A centre that the user left out must not shift the ribs below it.
    every, points = np.arange(ranks[0], ranks[-1] + 1), np.array([*centres.values()])
    spine = np.transpose([np.interp(every, ranks, axis) for axis in points.T])
    ribs = Ribs(skeleton.graph.among(is_rib), skeleton.sizes[is_rib], skeleton.middles[is_rib])
    places, trusted = place_ribs(ribs, spine, levels.index("L1") - 1 - ranks[0])
    guessed, found = np.setdiff1d(every, ranks), {}
    for place in np.unique(places[places != UNPLACED]).tolist():
        if 0 <= (rank := ranks[0] + place) < len(levels):
            is_matched = place in trusted and not (np.abs(guessed - rank) <= 1).any()
            found[Rib(side, levels[rank], is_matched)] = np.flatnonzero(is_rib)[places == place]
    return found
