"""The user's notes on points, kept by position, so that they outlast the points themselves."""

import math
from collections.abc import Iterable

import numpy as np

from vertebra_labeler.constraints import Position, as_position
from vertebra_labeler.corrections import Draft, Mark
from vertebra_labeler.shared.base.volume import Move

_UNMOVED_MM = 0.01  # Above the rounding of a saved scene.
_SAME_VERTEBRA_MM = 7.0  # Half the distance between two cervical centres.


def samePlace(first: Position, second: Position) -> bool:
    return math.dist(first, second) < _UNMOVED_MM


class Notes:
    def __init__(self, entries: Iterable[tuple[Position, str]] = ()):
        self._entries = list(entries)

    def at(self, position: Position) -> str:
        return next((note for place, note in self._entries if samePlace(place, position)), "")

    def put(self, position: Position, note: str) -> None:
        self._entries = [entry for entry in self._entries if not samePlace(entry[0], position)]
        if note:
            self._entries.append((position, note))

    def transform(self, move: Move) -> None:
        """Moves the notes with their volume."""
        self._entries = [
            (as_position(move(np.array([place]))[0]), note) for place, note in self._entries
        ]

    def follow(self, before: Draft, after: Draft) -> None:
        """Passes on the note of each point that an edit, its undoing or new labels have moved."""
        vacated = _elsewhere(before, after)
        for mark in _elsewhere(after, before):
            near = [m for m in vacated if math.dist(m.position, mark.position) < _SAME_VERTEBRA_MM]
            namesakes = [m for m in vacated if m.level == mark.level]
            if origins := near or namesakes:
                self.put(mark.position, self.at(origins[0].position))


def _elsewhere(draft: Draft, other: Draft) -> list[Mark]:
    """The marks of `draft` that lie where `other` has none."""
    return [
        mark
        for mark in draft.marks
        if not any(samePlace(mark.position, each.position) for each in other.marks)
    ]
