"""Choosing one CT series among DICOM files, and one phase of it."""

import filecmp
import itertools
import re
import string
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from vertebra_labeler.errors import ScanError

from .files import start_of
from .headers import read_slices
from .patients import check_one_body, split_patients
from .phases import SEAM_SLICES, phases_of
from .pixels import plane_reader
from .slices import FEWEST_SLICES, Slice, heights_of

_SAME_AXES_MM = 0.005  # How far the steps from pixel to pixel may differ within a stack.
_HOLE = 1.5  # A gap of so many times the usual one has room for a lost slice.

Series = dict[str, list[Slice]]  # By the name that picks each.


class NoDicomError(ScanError):
    """None of the files is a DICOM image."""


class SeveralSeriesError(ScanError):
    """The user must choose a series. The message lists them with their descriptions."""

    without_descriptions = ""  # The message for a table, as a description may name the patient.


@dataclass(frozen=True)
class Choice:
    """The phase of a series that was chosen."""

    slices: list[Slice]  # In order of position.
    name: str  # What picks it again.
    notes: list[str]  # Sentences on what was left out.


def ct_series(paths: Iterable[Path]) -> Series:
    """The CT series among the files. A name is a number, with a letter if that is not enough."""
    return _named_series(_read_all(paths))


def choose(paths: Sequence[Path], wanted: str | None) -> Choice:
    """The only series among the files or the wanted one, in its longest phase or the wanted one.

    `wanted` is a series' name or UID, and may end in a colon and the number of a phase.
    """
    found = _read_all(paths)
    series = _named_series(found)
    wanted_series, _, wanted_phase = (wanted or "").lower().partition(":")
    name = _pick_series(series, wanted_series.strip())
    stack = series[name]
    for each in stack:
        if each.fault:
            raise ScanError(each.fault)
    phases = phases_of(stack)
    index = _pick_phase(phases, name, wanted_phase.strip())
    slices = phases[index]
    damaged = [each for each in found if each.damaged and each.is_ct]
    _check_none_belongs(damaged, slices)
    check_one_body(slices)

    notes = [_phase_note(phases, index, name)] if len(phases) > 1 else []
    if (repeated := len(stack) - sum(map(len, phases))) > SEAM_SLICES:
        notes.append(f"Left out {repeated} slices where its passes overlap.")
    if strays := _count_strays(found, series, stack[0]):
        notes.append(f"Images of its series with another grid or patient, left out: {strays}.")
    notes += _lost_file_notes(paths, found, len(damaged))
    return Choice(slices, f"{name}:{index + 1}" if len(phases) > 1 else name, notes)


def _read_all(paths: Iterable[Path]) -> list[Slice]:
    return [each for path in paths if path.is_file() for each in read_slices(path)]


def _named_series(found: Sequence[Slice]) -> Series:
    stacks = [
        _without_copies(patient)
        for stack in _stacks([each for each in found if each.is_ct and not each.damaged])
        for patient in split_patients(stack)
    ]
    stacks.sort(key=len, reverse=True)
    _check_has_series(found, stacks)
    volumes = [stack for stack in stacks if len(stack) >= FEWEST_SLICES] or stacks[:1]
    counts = Counter(stack[0].series_number for stack in volumes)
    letters = {number: _letters() for number in counts}
    named = {}
    for stack in volumes:
        number = stack[0].series_number
        is_enough = number and counts[number] == 1
        named[number if is_enough else number + next(letters[number])] = stack
    return named


def _check_has_series(found: Sequence[Slice], stacks: Sequence[list[Slice]]) -> None:
    """Says what the files hold instead, if they make no stack. The longest stack comes first."""
    if not found:
        raise NoDicomError("it holds no DICOM images")
    if len(stacks) >= FEWEST_SLICES and len(stacks[0]) == 1:
        raise ScanError(
            f"no two of its {len(stacks)} CT slices share a series UID, a patient and a grid: "
            "export it again, with an anonymiser that keeps a series together"
        )
    if stacks:
        return
    if damaged := [each for each in found if each.is_ct]:
        raise ScanError(damaged[0].fault)
    names = {"CT": "a CT scout", "": "a CT scout", "MR": "MRI"}
    kinds = sorted({names.get(each.modality, each.modality) for each in found})
    raise ScanError(f"it holds {' and '.join(kinds)}, but no CT series")


def _stacks(slices: Sequence[Slice]) -> list[list[Slice]]:
    """Groups the slices that share a series, a size, an orientation and a pixel spacing."""
    groups: dict[object, list[list[Slice]]] = defaultdict(list)
    # A faulty slice has no grid. It comes last and joins its series, so that it is not lost.
    for each in sorted(slices, key=lambda each: bool(each.fault)):
        stacks = groups[each.series, each.size]
        for stack in stacks:
            difference = np.abs(each.affine[:3, 1:3] - stack[0].affine[:3, 1:3]).max()
            if each.fault or difference < _SAME_AXES_MM:
                stack.append(each)
                break
        else:
            stacks.append([each])
    return [stack for stacks in groups.values() for stack in stacks]


def _without_copies(stack: Sequence[Slice]) -> list[Slice]:
    """The stack, with each image that was exported twice counted once."""
    read_plane = plane_reader()

    def is_copy(one: Slice, other: Slice) -> bool:
        if filecmp.cmp(one.path, other.path, shallow=False):
            return True
        try:
            return np.array_equal(read_plane(one), read_plane(other))
        except ScanError:
            return True  # Damage is reported if the slice that is kept has it.

    kept = []
    alike: dict[object, list[Slice]] = defaultdict(list)
    for each in stack:
        earlier = alike[each.instance_uid, each.acquisition, each.order, *each.affine[:3, 3]]
        if not any(is_copy(each, other) for other in earlier):
            earlier.append(each)
            kept.append(each)
    return kept


def _letters() -> Iterator[str]:
    """a, b, ... z, aa, ab, and so on."""
    for length in itertools.count(1):
        yield from map("".join, itertools.product(string.ascii_lowercase, repeat=length))


def _pick_series(series: Series, wanted: str) -> str:
    matches = [
        name
        for name, stack in series.items()
        if wanted in ("", stack[0].series_uid) or _plain_number(wanted) == _plain_number(name)
    ]
    if len(matches) == 1:
        return matches[0]
    cause = "it holds several CT series" if matches else f"it has no CT series {wanted}"
    plain, described = [], []
    for name, stack in series.items():
        plain.append(f"series {name} with {len(stack)} slices")
        description = stack[0].description
        described.append(f"{plain[-1]} ({description})" if description else plain[-1])
    error = SeveralSeriesError(f"{cause}: choose with --series among {', '.join(described)}")
    error.without_descriptions = f"{cause}: choose with --series among {', '.join(plain)}"
    raise error


def _plain_number(name: str) -> str:
    """Turns the "2.0" of a spreadsheet, or the "002" of a scanner, into "2"."""
    match = re.fullmatch(r"0*(\d+)([.,]0+)?", name)
    return match[1] if match else name


def _pick_phase(phases: Sequence[list[Slice]], name: str, wanted: str) -> int:
    """The index of the phase with the wanted number, or else of the longest."""
    if not wanted:
        return max(range(len(phases)), key=lambda index: len(phases[index]))
    if not (wanted.isdecimal() and 1 <= int(wanted) <= len(phases)):
        raise ScanError(f"series {name} has no phase {wanted}: it has {len(phases)}")
    return int(wanted) - 1


def _phase_note(phases: Sequence[list[Slice]], index: int, name: str) -> str:
    acquisition, *others = {each.acquisition for each in phases[index]}
    known = f" (acquisition {acquisition})" if acquisition and not others else ""
    return f"Used phase {index + 1} of {len(phases)}{known} of series {name}."


def _check_none_belongs(damaged: Sequence[Slice], slices: Sequence[Slice]) -> None:
    """Refuses a series that one of the damaged files is part of.

    A file that no longer says whose it is counts if it lies among slices that have a hole.
    """
    gaps = np.diff(heights_of(slices))
    has_hole = len(gaps) > 0 and gaps.max() > _HOLE * np.median(gaps)
    folders = {each.path.parent for each in slices}
    for each in damaged:
        if each.series_uid:
            belongs = each.series_uid == slices[0].series_uid
        else:
            belongs = has_hole and each.path.parent in folders
        if belongs:
            raise ScanError(each.fault)


def _count_strays(found: Sequence[Slice], series: Series, chosen: Slice) -> int:
    """How many CT images seem to be of the chosen slice's series, but are in no listed stack."""
    listed = {(each.instance_uid, each.order) for stack in series.values() for each in stack}
    return sum(
        each.series_uid == chosen.series_uid
        or (each.study, each.series_number) == (chosen.study, chosen.series_number or None)
        for each in found
        if each.is_ct and not each.damaged and (each.instance_uid, each.order) not in listed
    )


def _lost_file_notes(paths: Sequence[Path], found: Sequence[Slice], damaged: int) -> list[str]:
    """A sentence for each kind of file that could not be read, and may have held a slice."""
    images = {each.path for each in found}
    others = [path for path in paths if path not in images and not path.name.startswith(".")]
    counts = {
        "Damaged files": damaged,
        "Empty files": sum(path.is_file() and not any(start_of(path)) for path in others),
        "Broken links and closed folders": sum(not path.is_file() for path in others),
    }
    return [
        f"{kind}, which may be lost slices: {count}." for kind, count in counts.items() if count
    ]
