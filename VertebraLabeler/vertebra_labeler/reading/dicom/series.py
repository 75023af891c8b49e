"""Choosing one CT series among DICOM files, and one phase of it."""

import itertools
import string
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np

from vertebra_labeler.errors import ScanError
from vertebra_labeler.shared.base.volume import Array

from .phases import phases_of
from .slices import Slice, read_slices

FEWEST_SLICES = 5  # Dose reports and key images come as series of fewer.


def ct_series(paths: Iterable[Path]) -> dict[str, list[Slice]]:
    """By the name that picks each: its number, with a letter if that is not enough."""
    slices = [found for path in paths for found in read_slices(path)]
    if not slices:
        raise ScanError("it is neither DICOM images nor a NIfTI, NRRD or MetaImage file")
    grids: dict[object, list[Array]] = defaultdict(list)
    stacks: dict[object, dict[object, Slice]] = defaultdict(dict)
    for each in (each for each in slices if each.is_ct):
        known, axes = grids[each.series, each.size], each.affine[:3, 1:3]
        grid = next(
            (n for n, other in enumerate(known) if np.abs(axes - other).max() < 0.005), len(known)
        )
        if grid == len(known):
            known.append(axes)
        # A file that was exported twice counts once.
        copy = each.instance_uid, each.frame, each.acquisition, each.order, *each.affine[:3, 3]
        stacks[each.series, each.size, grid].setdefault(copy, each)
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


def choose(paths: Iterable[Path], wanted: str | None) -> tuple[list[Slice], str, str]:
    """Slices in order of position, their name, and a sentence if a phase had to be picked.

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
    if fault := next((each.fault for each in series[matches[0]] if each.fault), None):
        raise ScanError(fault)
    phases = phases_of(series[matches[0]])
    if phase and not (phase.isdecimal() and 1 <= int(phase) <= len(phases)):
        raise ScanError(f"series {matches[0]} has no phase {phase}: it has {len(phases)}")
    index = int(phase) - 1 if phase else max(range(len(phases)), key=lambda n: len(phases[n]))
    if len(phases) == 1:
        return phases[0], matches[0], ""
    acquisition = {each.acquisition for each in phases[index]}
    known = (
        f" (acquisition {min(acquisition)})" if len(acquisition) == 1 and min(acquisition) else ""
    )
    note = f"Used phase {index + 1} of {len(phases)}{known} of series {matches[0]}."
    return phases[index], f"{matches[0]}:{index + 1}", note


def _letters() -> Iterator[str]:
    for length in itertools.count(1):
        yield from map("".join, itertools.product(string.ascii_lowercase, repeat=length))
