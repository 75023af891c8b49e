"""Telling two patients apart by their images, where an anonymiser has made their headers alike."""

import functools
from collections import defaultdict
from collections.abc import Callable, Sequence

import numpy as np

from vertebra_labeler.errors import ScanError
from vertebra_labeler.shared.base.volume import Array

from .pixels import plane_reader
from .slices import FEWEST_SLICES, LONGEST_GAP_MM, Slice, heights_of

_BODY_HU = -500
_LEAST_BODY = 0.02  # Of a slice. A smaller outline, such as a toe's, may change in any way.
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
    """Refuses slices, in order of position, whose body changes at a break in their order.

    The order breaks where the numbering does, and where the files go on in another folder.
    """
    read_plane = plane_reader()

    @functools.lru_cache(maxsize=4)
    def outline(index: int) -> Array:
        return read_plane(slices[index])[::2, ::2] > _BODY_HU

    for upper in range(1, len(slices)):
        lower = upper - 1
        if not _are_consecutive(slices[lower], slices[upper]) and _jumps(slices, upper, outline):
            raise ScanError(
                f"{slices[lower].path.name} and {slices[upper].path.name} are neighbours, but "
                "show two patients, or one in two positions: keep each one's files apart, and "
                "give one folder"
            )


def _jumps(slices: Sequence[Slice], upper: int, outline: Callable[[int], Array]) -> bool:
    """Whether the outline changes far more between this slice and the one below than nearby."""
    lower = upper - 1
    if lower == 0 or upper == len(slices) - 1:
        return False  # A body may end that abruptly.
    gaps = np.diff(heights_of(slices[lower - 1 : upper + 2]))
    if gaps[1] > LONGEST_GAP_MM:
        return False  # The gap is reported.
    before, below, above, after = map(outline, range(lower - 1, upper + 2))
    if min(below.mean(), above.mean()) < _LEAST_BODY:
        return False
    usual = max(
        _change(before, below) * max(gaps[1] / gaps[0], 1),
        _change(above, after) * max(gaps[1] / gaps[2], 1),
    )
    # Where two patients' slices alternate, the body comes back with the slice after next.
    usual = min(usual, _change(below, after), _change(before, above))
    return _change(below, above) > _most_change(usual)


def _most_change(usual: float) -> float:
    return max(_MOST_CHANGE, _MOST_CHANGE_OVER_USUAL * usual)


def _are_consecutive(one: Slice, other: Slice) -> bool:
    steps = abs(one.order[0] - other.order[0]) + abs(one.order[1] - other.order[1])
    is_one_pass = one.acquisition == other.acquisition and one.path.parent == other.path.parent
    return steps == 1 and is_one_pass


def _may_be_one_body(one: Sequence[Slice], other: Sequence[Slice]) -> bool:
    """Compares two sets of slices where they come nearest. True if there is no telling."""
    distances = np.abs(heights_of(one)[:, None] - heights_of([one[0], *other])[1:])
    if distances.min() > LONGEST_GAP_MM:
        # One series with a gap numbers its slices on, and a second scan starts again.
        return not {each.order for each in one} & {each.order for each in other}
    nearest = np.argwhere(distances < distances.min() + 0.01)
    index, other_index = nearest[len(nearest) // 2]
    try:
        outline, usual = _outline_and_change(one, index, distances.min())
        other_outline, other_usual = _outline_and_change(other, other_index, distances.min())
    except ScanError:
        return True  # The damaged file is reported if its series is chosen.
    return _change(outline, other_outline) <= _most_change(max(usual, other_usual))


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
