"""The segments of a mask whose voxels have been labelled, and which of them are in doubt."""

from collections.abc import Collection, Mapping
from dataclasses import replace

import numpy as np

from bone_masking.bone_mask import NAMED_SEGMENTS, BoneMask, Segment, UnnumberedRib
from bone_masking.bone_names import OTHER_BONE_LABEL
from bone_masking.kinds import FIRST_SPARE_LABEL

from .labels import Rib


def with_segments(
    mask: BoneMask, unnamed: Segment, ribs: Mapping[int, Rib], sure: Collection[str]
) -> BoneMask:
    """Lists the bones that the mask's voxels hold. Ribs with spare labels become Other bone.

    A vertebra is sure if its level is in `sure`, and so is a rib that was matched to it.
    """
    voxels, present = mask.labels.voxels, np.zeros(256, bool)
    for plane in voxels:
        present[plane[plane > 0]] = True
    segments, unnumbered = [unnamed], []
    for label, segment in NAMED_SEGMENTS.items():
        if present[label]:
            is_sure = segment.level is None or segment.level in sure
            if label in ribs:
                is_sure = ribs[label].is_matched and ribs[label].level in sure
            segments.append(replace(segment, sure=is_sure))
    for label, (side, level, _) in ribs.items():
        if label >= FIRST_SPARE_LABEL and present[label]:
            indices = np.argwhere(voxels == label)
            voxels[tuple(indices.T)] = OTHER_BONE_LABEL
            unnumbered.append(UnnumberedRib(side, level, indices))
    return replace(mask, segments=tuple(segments), unnumbered_ribs=tuple(unnumbered))
