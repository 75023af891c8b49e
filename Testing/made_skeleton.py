"""A mask of every bone, drawn as boxes around a scan's centres, for tests that need no network."""

import numpy as np

from bone_masking.bone_mask import NAMED_SEGMENTS, BoneMask, Segment, UnnumberedRib
from bone_masking.bone_names import rib_number

RIB_OFFSET = {"Left": np.array([55, 0, 0]), "Right": np.array([-55, 0, 0])}  # From the centre.
RIB_REACH = np.array([35, 4, 3])


def box(labels, middle, reach):
    """A view of the voxels within so many LPS millimetres of a point."""
    return labels.around([middle - np.array(reach), middle + np.array(reach)], 0).voxels


def made_skeleton(scan, labelling, bones=True):
    """Each vertebra has a bar for each rib, and so does C7, whose ribs have no number."""
    labels = scan.with_voxels(np.zeros(scan.shape, np.uint8))
    segments, unnumbered = {}, []

    def draw(segment, middle, reach):
        is_kept = bones or segment.level
        box(labels, middle, reach)[...] = segment.label if is_kept else 100
        if is_kept:
            segments[segment.label] = segment

    for vertebra in labelling.vertebrae:
        centre = np.array(vertebra.position)
        for side, offset in RIB_OFFSET.items():
            if number := rib_number(vertebra.level, labelling.centres):
                if number < 13:
                    draw(Segment.rib(side, number, vertebra.sure), centre + offset, RIB_REACH)
            elif vertebra.level == "C7" and bones:
                box(labels, centre + offset, RIB_REACH)[...] = 255
                unnumbered.append(UnnumberedRib(side, "C7", np.argwhere(labels.voxels == 255)))
                labels.voxels[labels.voxels == 255] = 100
        draw(Segment.vertebra(vertebra.level, vertebra.sure), centre, (18, 12, 4))
    draw(Segment.bone("sternum"), labelling.centres["T6"] + [0, -120, 0], (12, 5, 50))
    draw(Segment.other_bone(), labelling.centres["T6"] + [90, -80, 0], (6, 6, 30))
    first = Segment.other_bone() if bones else Segment(100)
    named = [segments[label] for label in NAMED_SEGMENTS if label in segments]
    return BoneMask(labels, (first, *named), "made", unnumbered_ribs=tuple(unnumbered))
