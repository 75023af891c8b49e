"""Choosing one CT series among DICOM files, and one phase of it."""

import itertools
import string
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import numpy as np

from ..errors import ScanError
from ..volume import Array, unit
from .slices import Slice, read_slices

FEWEST_SLICES = 5  # Dose reports and key images come as series of fewer.
SAME_PLACE_MM = 0.01
_MOST_REPEATED = 0.2


def ct_series(paths: Iterable[Path]) -> dict[str, list[Slice]]:
    """By the name that picks each: its number, with a letter if that is not enough."""
    slices = [found for path in paths for found in read_slices(path)]
    if not slices:
        raise ScanError("it is neither DICOM images nor a NIfTI, NRRD or MetaImage file")
    stacks: dict[object, dict[object, Slice]] = defaultdict(dict)
    for each in slices:
        if each.modality in ("CT", "") and not each.is_scout:
            # A file that was exported twice counts once.
            copy = each.instance_uid, each.frame, each.acquisition, each.order, *each.affine[:3, 3]
            stacks[each.stack].setdefault(copy, each)
    if not stacks:
        kinds = {
            "a CT scout" if s.modality in ("CT", "") else s.modality.replace("MR", "MRI")
            for s in slices
        }
        raise ScanError(f"it holds {' and '.join(sorted(kinds))}, but no CT series")
    ranked = sorted((list(stack.values()) for stack in stacks.values()), key=len, reverse=True)
    volumes = [stack for stack in ranked if len(stack) >= FEWEST_SLICES] or ranked[:1]
    numbers = Counter(stack[0].series_number for stack in volumes)
    letters = {number: _letters() for number in numbers}
    return {
        (number := stack[0].series_number)
        + (next(letters[number]) if numbers[number] > 1 or not number else ""): stack
        for stack in volumes
    }


def choose(paths: Iterable[Path], wanted: str | None) -> tuple[list[Slice], str]:
    """Slices in order of position, and a sentence if a phase had to be picked.

    `wanted` is a series' name or UID, and may end in a colon and the number of a phase.
    """
    series = ct_series(paths)
    name, _, phase = (wanted or "").strip().lower().partition(":")
    matches = [key for key, stack in series.items() if name in ("", key, stack[0].series_uid)]
    if len(matches) != 1:
        listed = ", ".join(
            f"series {key} with {len(stack)} slices"
            + f" ({stack[0].description})" * bool(stack[0].description)
            for key, stack in series.items()
        )
        cause = "it holds several CT series" if matches else f"it has no CT series {name}"
        raise ScanError(f"{cause}: choose with --series among {listed}")
    phases = phases_of(series[matches[0]])
    if phase and not (phase.isdecimal() and 1 <= int(phase) <= len(phases)):
        raise ScanError(f"series {matches[0]} has no phase {phase}: it has {len(phases)}")
    index = int(phase) - 1 if phase else max(range(len(phases)), key=lambda n: len(phases[n]))
    if len(phases) == 1:
        return phases[0], ""
    acquisition = {each.acquisition for each in phases[index]}
    known = (
        f" (acquisition {min(acquisition)})" if len(acquisition) == 1 and min(acquisition) else ""
    )
    return phases[index], f"Used phase {index + 1} of {len(phases)}{known} of series {matches[0]}."


def heights_of(slices: Sequence[Slice]) -> Array:
    return np.array([each.affine[:3, 3] for each in slices]) @ unit(slices[0].affine[:3, 0])


def phases_of(stack: Sequence[Slice]) -> list[list[Slice]]:
    """Each pass over the anatomy, in the order taken, as slices in order of position."""
    stack = sorted(stack, key=lambda each: each.order)
    heights = heights_of(stack)
    order = np.argsort(heights, kind="stable")
    places = np.empty(len(stack), int)
    places[order] = np.cumsum(np.diff(heights[order], prepend=-np.inf) > SAME_PLACE_MM)
    passes = _by_acquisition(stack, heights, places)
    if passes is None:
        passes = _by_repetition(places)
    # Where two acquisitions meet, a slice or two may be there twice.
    return [
        [stack[index] for index in members[np.unique(places[members], return_index=True)[1]]]
        for members in passes
    ]


def _by_acquisition(stack: Sequence[Slice], heights: Array, places: Array) -> list[Array] | None:
    """None unless the acquisitions run over the same ground, and each only once."""
    names = np.array([each.acquisition for each in stack])
    groups = [np.flatnonzero(names == name) for name in dict.fromkeys(names)]
    spans = [(heights[group].min(), heights[group].max()) for group in groups]
    overlapping = [
        min(a[1], b[1]) - max(a[0], b[0]) > 0.5 * min(a[1] - a[0], b[1] - b[0])
        for a, b in itertools.combinations(spans, 2)
    ]
    longest = max(range(len(groups)), key=lambda n: len(groups[n]))
    covers = spans[longest][1] - spans[longest][0] > 0.5 * np.ptp(heights)
    return (
        groups
        if any(overlapping) and covers and not any(_repeats(places[g]) for g in groups)
        else None
    )


def _by_repetition(places: Array) -> list[Array]:
    if not _repeats(places):
        return [np.arange(len(places))]
    runs: list[dict[int, int]] = [{}]
    for index, place in enumerate(places.tolist()):
        if place in runs[-1]:
            runs.append({})
        runs[-1][place] = index
    counts = np.bincount(places)[1:]
    if len(runs) == counts.max():
        return [np.array(list(run.values())) for run in runs]
    if counts.min() == counts.max():
        return list(np.argsort(places, kind="stable").reshape(len(counts), -1).T)
    raise ScanError(
        "its series has several slices at one position, as contrast phases do, and nothing tells "
        "them apart: give one phase"
    )


def _repeats(places: Array) -> bool:
    return len(places) > (1 + _MOST_REPEATED) * len(set(places.tolist()))


def _letters() -> Iterator[str]:
    for length in itertools.count(1):
        yield from map("".join, itertools.product(string.ascii_lowercase, repeat=length))
