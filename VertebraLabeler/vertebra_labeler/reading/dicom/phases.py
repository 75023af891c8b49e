"""Telling apart the passes over one body that share a series, such as contrast phases.

A run is a set of slices that the table went through once. Runs that continue each other are joined
into a phase, and a run that covers the same ground again starts another. Runs and phases are held
as arrays of indices into the stack.
"""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Sequence

import numpy as np

from vertebra_labeler.errors import ScanError
from vertebra_labeler.shared.base.volume import Array

from .slices import Slice, heights_of

_SAME_PLACE_MM = 0.01
_SAME_GAP_MM = 0.15  # Positions may be rounded to a tenth of a millimetre.
_PAUSE_SECONDS = 10
_SHORTEST_RUN = 4  # On average. A numbering that gives shorter runs means nothing.
_MOST_REPEATED = 0.1  # The share of a single run's slices that may be there twice.
_SEAM_MM = 15
SEAM_SLICES = 2  # Where two runs meet, so many may be there twice, however short the runs are.
_MOST_OVERLAP = 1 / 3  # Runs that share more of either one are different phases.


def phases_of(stack: Sequence[Slice]) -> list[list[Slice]]:
    """Each phase, in the order taken, as slices in order of position."""
    stack = sorted(stack, key=lambda each: each.order)
    heights = heights_of(stack)
    places = _places(heights)
    groups = _acquisitions(stack)
    if len(stack) < _SHORTEST_RUN * len(groups):
        groups = [np.arange(len(stack))]
    runs = [run for group in groups for run in _runs(stack, group, heights, places)]
    phases = []
    for phase in _joined(runs, heights):
        _, first_at_each_place = np.unique(places[phase], return_index=True)
        phases.append([stack[index] for index in phase[first_at_each_place]])
    return phases


def _places(heights: Array) -> Array:
    """Each slice's rank by position. Slices at one position share their rank."""
    order = np.argsort(heights, kind="stable")
    places = np.empty(len(heights), int)
    places[order] = np.cumsum(np.diff(heights[order], prepend=-np.inf) > _SAME_PLACE_MM)
    return places


def _acquisitions(stack: Sequence[Slice]) -> list[Array]:
    """The stack, split by acquisition numbers and by pauses in time."""
    times = np.unique([each.seconds for each in stack])
    starts = times[1:][np.diff(times) > _PAUSE_SECONDS]
    return _indices_by(
        (each.acquisition, np.searchsorted(starts, each.seconds, "right")) for each in stack
    )


def _indices_by(keys: Iterable[Hashable]) -> list[Array]:
    groups = defaultdict(list)
    for index, key in enumerate(keys):
        groups[key].append(index)
    return [np.array(group) for group in groups.values()]


def _runs(stack: Sequence[Slice], group: Array, heights: Array, places: Array) -> list[Array]:
    """An acquisition's runs. It is split only if that makes its positions far more regular."""
    by_folder = [group[part] for part in _indices_by(stack[i].path.parent for i in group)]
    splits = [
        runs
        for runs in (_by_numbering(group, heights), by_folder)
        if len(group) >= _SHORTEST_RUN * len(runs) and all(_is_one_run(places[run]) for run in runs)
    ]
    copies = _indices_by(places[group].tolist())
    if len({len(each) for each in copies}) == 1:
        splits.append([group[layer] for layer in np.transpose(copies)])
    best = min(splits, key=lambda runs: _irregularity(runs, heights), default=None)
    if _is_one_run(places[group]):
        if best is None or 2 * _irregularity(best, heights) >= _irregularity([group], heights):
            return [group]
    elif best is None:
        raise ScanError(
            "its series has several slices at one position, as contrast phases do, and nothing "
            "tells them apart: give one phase"
        )
    return best


def _is_one_run(places: Array) -> bool:
    """Whether few enough of the places repeat."""
    return len(places) <= (1 + _MOST_REPEATED) * len(np.unique(places))


def _irregularity(runs: Sequence[Array], heights: Array) -> int:
    """The number of runs, and of changes in the spacing within them."""
    changes = (np.abs(np.diff(np.sort(heights[run]), 2)) > _SAME_GAP_MM for run in runs)
    return len(runs) + sum(int(each.sum()) for each in changes)


def _by_numbering(group: Array, heights: Array) -> list[Array]:
    """Slices in the order of their numbers, cut wherever the table stops or goes back."""
    steps = np.diff(heights[group])
    # Whether each step is like the one before it. The ends have nothing to be like.
    is_steady = np.r_[False, np.abs(np.diff(steps)) < _SAME_GAP_MM, False]
    cuts, direction = [], 0
    for index, step in enumerate(steps):
        sign = np.sign(step) if abs(step) > _SAME_PLACE_MM else 0
        if sign and sign != -direction:
            direction = sign
        elif sign and is_steady[index + 1] and not is_steady[index - 1]:
            # The slice at the turn keeps step with those after it, so it starts the new run.
            cuts.append(index)
            direction = sign
        else:
            cuts.append(index + 1)
            direction = 0
    return [run for run in np.split(group, cuts) if len(run)]


def _joined(runs: Sequence[Array], heights: Array) -> list[Array]:
    """The phases. Where a run overlaps the phase that it continues, the phase keeps its slices."""
    phases: list[list[Array]] = []
    for run in runs:
        for phase in phases:
            shared = np.any([_within(heights[run], heights[part]) for part in phase], axis=0)
            members = heights[np.concatenate(phase)]
            distance = np.abs(heights[run][:, None] - members).min()
            # A lone phase takes a run across any gap, which is then reported as one.
            meets = len(phases) == 1 or distance < _SEAM_MM
            encloses = heights[run].min() < members.min() and heights[run].max() > members.max()
            overlaps = _is_much(shared) or _is_much(_within(members, heights[run]))
            if meets and not encloses and not overlaps:
                if not shared.all():
                    phase.append(run[~shared])
                break
        else:
            phases.append([run])
    return [np.concatenate(phase) for phase in phases]


def _within(heights: Array, others: Array) -> Array:
    """Which of the heights lie in the range of the others."""
    return (heights > others.min() - _SAME_PLACE_MM) & (heights < others.max() + _SAME_PLACE_MM)


def _is_much(shared: Array) -> bool:
    """Whether more slices are shared than passes that continue each other have in common."""
    return bool(shared.sum() > max(SEAM_SLICES, _MOST_OVERLAP * len(shared)))
