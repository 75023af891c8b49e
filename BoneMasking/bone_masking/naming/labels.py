"""The label of each supervoxel of a mask, for every bone but the vertebrae."""

from dataclasses import dataclass

import numpy as np

from bone_masking.bone_names import LABEL_OF_RIB, OTHER_BONE_LABEL, rib_number
from bone_masking.kinds import FIRST_SPARE_LABEL, NAME_OF_SIDE, Kind
from vertebra_labeler.shared.base.levels import counts_of, level_names
from vertebra_labeler.shared.base.volume import Array, Centres

from .bones import kinds_and_sides
from .ribs import UNPLACED, Ribs, place_ribs
from .skeleton import Skeleton


@dataclass(frozen=True)
class Names:
    """What each supervoxel of a skeleton is."""

    kinds: Array
    sides: Array
    labels: Array
    ribs: dict[int, tuple[str, str]]  # For each label of a rib, its side and its vertebra's level.


def name_skeleton(skeleton: Skeleton, centres: Centres) -> Names:
    """Names all but the vertebrae, which stay Other bone. So do ribs that cannot be counted."""
    kinds, sides = kinds_and_sides(skeleton)
    labels = np.full(len(kinds), OTHER_BONE_LABEL, np.uint8)
    for kind, side in set(zip(kinds.tolist(), sides.tolist(), strict=True)):
        labels[(kinds == kind) & (sides == side)] = Kind(kind).label(side)
    ribs: dict[int, tuple[str, str]] = {}
    for side, name in NAME_OF_SIDE.items():
        is_rib = (kinds == Kind.RIB) & (sides == side)
        for level, members in _ribs_by_level(skeleton, is_rib, centres).items():
            number = rib_number(level, centres)
            label = LABEL_OF_RIB[name, number] if number else FIRST_SPARE_LABEL + len(ribs)
            labels[members], ribs[label] = label, (name, level)
    return Names(kinds, sides, labels, ribs)


def _ribs_by_level(skeleton: Skeleton, is_rib: Array, centres: Centres) -> dict[str, Array]:
    """The supervoxels of one side's ribs, by the level of the vertebra that each belongs to."""
    if not is_rib.any() or len(centres) < 2:
        return {}
    levels = level_names(*counts_of(centres))
    ranks = [levels.index(level) for level in centres]
    # A centre that the user left out must not shift the ribs below it.
    every, points = np.arange(ranks[0], ranks[-1] + 1), np.array([*centres.values()])
    spine = np.transpose([np.interp(every, ranks, axis) for axis in points.T])
    ribs = Ribs(skeleton.graph.among(is_rib), skeleton.sizes[is_rib], skeleton.middles[is_rib])
    places = place_ribs(ribs, spine, levels.index("L1") - 1 - ranks[0])
    return {
        levels[ranks[0] + place]: np.flatnonzero(is_rib)[places == place]
        for place in np.unique(places[places != UNPLACED]).tolist()
        if 0 <= ranks[0] + place < len(levels)
    }
