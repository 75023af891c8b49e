"""Telling apart the passes over one body that share a series, such as contrast phases."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from vertebra_labeler.errors import ScanError
from vertebra_labeler.shared.base.volume import Array, unit

from .slices import Slice

_SAME_PLACE_MM = 0.01
_PAUSE_SECONDS = 10
_SEAM_SLICES = 2  # Where two acquisitions meet, so many may be there twice.
_SEAM_MM = 15
_SHORTEST_RUN = 4
_MOST_REPEATED = 0.1


def heights_of(slices: Sequence[Slice]) -> Array:
    return np.array([each.affine[:3, 3] for each in slices]) @ unit(slices[0].affine[:3, 0])


def phases_of(stack: Sequence[Slice]) -> list[list[Slice]]:
    """Each pass, in the order taken, as slices in order of position."""
    stack = sorted(stack, key=lambda each: each.order)
    heights = heights_of(stack)
    order, places = np.argsort(heights, kind="stable"), np.empty(len(stack), int)
    places[order] = np.cumsum(np.diff(heights[order], prepend=-np.inf) > _SAME_PLACE_MM)
    for groups in (_acquisitions(stack), [np.arange(len(stack))]):
        runs = [run for group in groups for run in _runs(group, places)]
        if len(stack) >= _SHORTEST_RUN * len(runs):
            passes = _joined(runs, heights)
            break
    else:
        passes = _by_repetition(places)
    return [
        [stack[i] for i in each[np.unique(places[each], return_index=True)[1]]] for each in passes
    ]


def _acquisitions(stack: Sequence[Slice]) -> list[Array]:
    """By their numbers, and by pauses in time."""
    times = np.unique([each.seconds for each in stack])
    starts = times[1:][np.diff(times) > _PAUSE_SECONDS]
    groups = defaultdict(list)
    for index, each in enumerate(stack):
        groups[each.acquisition, np.searchsorted(starts, each.seconds, "right")].append(index)
    return [np.array(group) for group in groups.values()]


def _runs(group: Array, places: Array) -> list[Array]:
    """Cut wherever the table stops or goes back."""
    cuts, direction = [], 0
    for index, step in enumerate(np.sign(np.diff(places[group])).tolist(), 1):
        if step == 0 or step == -direction:
            cuts.append(index)
            step = 0
        direction = step
    return np.split(group, cuts)


def _joined(runs: Sequence[Array], heights: Array) -> list[Array]:
    """A run carries on the first pass that it meets, unless it covers that pass's ground again."""
    passes: list[Array] = []
    for run in runs:
        for number, members in enumerate(passes):
            low, high = heights[members].min(), heights[members].max()
            beyond = np.maximum(low - heights[run], heights[run] - high)
            new = beyond > _SAME_PLACE_MM
            covers = heights[run].min() < low and heights[run].max() > high
            # A lone pass takes a run across any gap, which is then reported as one.
            meets = len(passes) == 1 or beyond.min() < _SEAM_MM
            if meets and not covers and (~new).sum() <= _SEAM_SLICES:
                passes[number] = np.r_[members, run[new]]
                break
        else:
            passes.append(run)
    return passes


def _by_repetition(places: Array) -> list[Array]:
    """For slices that are numbered in no useful order."""
    counts = np.bincount(places)[1:]
    if len(places) <= (1 + _MOST_REPEATED) * len(counts):
        return [np.arange(len(places))]
    if counts.min() == counts.max():
        return list(np.argsort(places, kind="stable").reshape(len(counts), -1).T)
    raise ScanError(
        "its series has several slices at one position, as contrast phases do, and nothing tells "
        "them apart: give one phase"
    )
