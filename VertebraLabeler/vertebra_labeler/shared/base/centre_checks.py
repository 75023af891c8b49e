"""Telling whether given centres can be those of a scan's spine. Their names are not judged."""

import itertools

import numpy as np

from vertebra_labeler.errors import UserError

from .levels import ALL_LEVELS, counts_of, level_names
from .volume import AIR_HU, Array, Centres, Volume, unit

_OUTSIDE_MM = 15.0  # The centre of a vertebra that the scan's end cuts may lie this far out.
_SAME_PLACE_MM = 2.0
_LONGEST_PITCH_MM = 48.0  # The longest among 1,240 adults.
_SHARPEST_BEND_COSINE = -0.2  # About 100 degrees. The bend above the sacrum stays under 80.
_BONE_REACH_MM = 20.0  # It takes in the wall of the largest vertebral body.
_BONE_HU = 150
_IN_THE_BODY_MM = 10.0  # A point further than this from a vertebra's centre does not mark it.
_FAR_OFF_MM = 30.0


def check_centres(scan: Volume, centres: Centres, found: Centres | None = None) -> None:
    """Raises `UserError` for centres that are out of order, far away or another patient's.

    Levels may be missing, and centres may lie beyond a scan that was cropped. `found` holds the
    centres that the labeller plainly sees in this scan, if it has been run: they make the check
    much stricter than the voxels alone can.
    """
    centres = {level: np.asarray(centres[level], float) for level in _from_the_head_down(centres)}
    if not centres:
        return
    for level, point in centres.items():
        if point.shape != (3,) or not np.isfinite(point).all():
            raise UserError(f"the centre of {level} is not three numbers")
    _check_order(centres)
    depths = scan.depth_of(list(centres.values())).min(1)
    if (depths < -_OUTSIDE_MM).all():
        raise UserError("all of the centres lie outside the scan: are they from another one?")
    inside = itertools.compress(centres.values(), depths > 0)
    _check_most_are_on_the_spine([_is_in_bone(scan, point) for point in inside])
    if found and len(found) > 1:
        _check_against(centres, np.array(list(found.values())))


def _from_the_head_down(centres: Centres) -> list[str]:
    if unknown := [name for name in centres if name not in ALL_LEVELS]:
        raise UserError(f"a centre is named {unknown[0]!r}, which is not a level")
    return sorted(centres, key=ALL_LEVELS.index)


def _check_order(centres: Centres) -> None:
    """In order of level, centres run along a line that never jumps or doubles back."""
    levels, names = list(centres), level_names(*counts_of(centres))
    steps = np.diff(list(centres.values()), axis=0)
    for (upper, lower), step in zip(itertools.pairwise(levels), steps, strict=True):
        gap = np.linalg.norm(step)
        # One more is allowed, as a list may pass over a vertebra without passing over its name.
        pitches = names.index(lower) - names.index(upper) + 1
        if not _SAME_PLACE_MM < gap < pitches * _LONGEST_PITCH_MM:
            raise UserError(
                f"the centres of {upper} and {lower} are {gap:,.0f} mm apart, which no spine has: "
                "move or delete the one that is wrong"
            )
    bends = (unit(steps[1:]) * unit(steps[:-1])).sum(1)
    if turning := list(itertools.compress(levels[1:], bends < _SHARPEST_BEND_COSINE)):
        raise UserError(
            f"the centres are out of order, or off the spine, at {' and '.join(turning)}: "
            "correct their names or positions"
        )


def _is_in_bone(scan: Volume, point: Array) -> bool:
    """Whether the point is in solid tissue with bone around it."""
    near, around = (
        np.nan_to_num(scan.around(point, reach).voxels, nan=AIR_HU) for reach in (2, _BONE_REACH_MM)
    )
    return bool(near.max() > AIR_HU / 2 and (around > _BONE_HU).mean() > 0.01)


def _check_most_are_on_the_spine(on_spine: list[bool]) -> None:
    if (off := on_spine.count(False)) > len(on_spine) / 2:
        raise UserError(
            f"{off} of {len(on_spine)} centres do not lie in this scan's vertebral bodies: are "
            "they another scan's, or in RAS and not LPS?"
        )


def _check_against(centres: Centres, found: Array) -> None:
    """Judges the centres that are level with the found spine, as the labeller may miss its ends."""
    points = np.array(list(centres.values()))
    down = unit(found[-1] - found[0])
    heights, (top, bottom) = points @ down, found[[0, -1]] @ down
    beside = (heights > top - _IN_THE_BODY_MM) & (heights < bottom + _IN_THE_BODY_MM)
    distances = np.linalg.norm(points[:, None] - found, axis=-1).min(1)
    if beside.any():
        _check_most_are_on_the_spine((distances[beside] < _IN_THE_BODY_MM).tolist())
    elif distances.min() > _LONGEST_PITCH_MM:
        _check_most_are_on_the_spine([False] * len(points))
    levels = list(centres)
    if heights[-1] < heights[0] and beside.any():
        raise UserError(
            f"the centres are out of order: {levels[-1]} is nearer to the head than {levels[0]}"
        )
    # A vertebra that the labeller missed leaves its centre up to one pitch from a found one.
    between = np.linspace(found[:-1], found[1:], 8).reshape(-1, 3)
    off_line = np.linalg.norm(points[:, None] - between, axis=-1).min(1)
    if far := list(itertools.compress(levels, beside & (off_line > _FAR_OFF_MM))):
        raise UserError(f"the centre of {far[0]} lies far from the spine: move or delete it")
