"""Telling two patients apart by their images, where an anonymiser has made their headers alike."""

import itertools
from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from vertebra_labeler.errors import ScanError
from vertebra_labeler.shared.base.volume import Array

from .pixels import plane_reader
from .slices import FEWEST_SLICES, LONGEST_GAP_MM, Slice, heights_of

_BODY_HU = -500
# Two patients' slices nearly always differ in more of their outline than this.
_MOST_CHANGE = 0.2
# One body's outline can too, as at the shoulders, but then it also changes on either side.
_MOST_CHANGE_OVER_USUAL = 3


def split_patients(stack: Sequence[Slice]) -> list[list[Slice]]:
    """A stack as one for each patient. Two patients' files lie in different folders, or have
    different frames of reference.
    """
    groups = defaultdict(list)
    for each in stack:
        groups[each.path.parent, each.frame_of_reference].append(each)
    parts = [part for part in groups.values() if len(part) >= FEWEST_SLICES]
    if len(parts) < 2 or any(each.fault for each in stack):
        return [list(stack)]
    patients: list[list[Slice]] = []
    for part in sorted(parts, key=lambda part: heights_of(part).min()):
        for patient in patients:
            is_same_frame = patient[0].frame_of_reference == part[0].frame_of_reference
            if is_same_frame and _may_be_one_body(patient, part):
                patient += part
                break
        else:
            patients.append(part)
    if len(patients) == 1:
        return [list(stack)]
    # A few slices by themselves cannot be judged, and may be anybody's: `choose` reports them.
    return sorted(patients, key=lambda patient: patient[0].path)


def check_one_body(slices: Sequence[Slice]) -> None:
    """Refuses slices, in order of position, whose body changes where their numbering breaks."""
    seams = [
        index
        for index, (lower, upper) in enumerate(itertools.pairwise(slices), 1)
        if not _are_consecutive(lower, upper)
    ]
    parts = [slices[start:stop] for start, stop in itertools.pairwise([0, *seams, len(slices)])]
    for lower, upper in itertools.pairwise(parts):
        if min(len(lower), len(upper)) >= FEWEST_SLICES and not _may_be_one_body(lower, upper):
            raise ScanError(
                f"{lower[-1].path.name} and {upper[0].path.name} are neighbours, but show two "
                "patients, or one in two positions: put each one's files in a folder of their own"
            )


def _are_consecutive(one: Slice, other: Slice) -> bool:
    steps = abs(one.order[0] - other.order[0]) + abs(one.order[1] - other.order[1])
    return steps == 1 and one.acquisition == other.acquisition


def _may_be_one_body(one: Sequence[Slice], other: Sequence[Slice]) -> bool:
    """Compares two sets of slices where they come nearest. True if there is no telling."""
    distances = np.abs(heights_of(one)[:, None] - heights_of([one[0], *other])[1:])
    if distances.min() > LONGEST_GAP_MM:
        return True
    nearest = np.argwhere(distances < distances.min() + 0.01)
    index, other_index = nearest[len(nearest) // 2]
    try:
        outline, usual = _outline_and_change(one, index, distances.min())
        other_outline, other_usual = _outline_and_change(other, other_index, distances.min())
    except ScanError:
        return True  # The damaged file is reported if its series is chosen.
    most = max(_MOST_CHANGE, _MOST_CHANGE_OVER_USUAL * max(usual, other_usual))
    return _change(outline, other_outline) <= most


def _outline_and_change(part: Sequence[Slice], index: int, distance: float) -> tuple[Array, float]:
    """A slice's body, and how much of it changes over that distance, or by the next slice."""
    read_plane = plane_reader()
    outline = read_plane(part[index]) > _BODY_HU
    heights = heights_of(part)
    steps = np.abs(heights - heights[index])
    steps[steps < 0.01] = np.inf
    neighbour = read_plane(part[steps.argmin()]) > _BODY_HU
    return outline, _change(outline, neighbour) * max(distance / steps.min(), 1)


def _change(outline: Array, other: Array) -> float:
    """The share of two outlines that only one of them covers."""
    return float((outline ^ other).sum() / max((outline | other).sum(), 1))
