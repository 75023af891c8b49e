"""Correcting a labelling. Each edit gives a new draft, so undo is going back to an earlier one."""

from __future__ import annotations

import functools
import json
import math
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import asdict, dataclass, field, replace

import numpy as np

from .constraints import Constraints, Pin, Position, as_position
from .decoding import assess, find_numbering, renumber
from .errors import ConstraintError, UserError
from .evidence import Evidence
from .labelling import Labelling, Numbering
from .shared.base.levels import counts_of, level_names
from .shared.base.volume import Move

FORMAT_VERSION = 1
_SAME_PLACE_MM = 5.0
_BESIDE_SPINE_MM = 45.0


@dataclass(frozen=True)
class Mark:
    level: str
    position: Position
    placed: bool = False  # The user chose the position.
    named: bool = False  # The user chose the level.

    @property
    def pinned(self) -> bool:
        return self.placed or self.named


@dataclass(frozen=True)
class Draft:
    """Points with consecutive names, and all that the user has said about them."""

    evidence: Evidence = field(repr=False, compare=False)
    marks: tuple[Mark, ...] = ()  # From the head down.
    deleted: tuple[Position, ...] = ()
    nameless: tuple[Position, ...] = ()  # Pushed past C1 or S2. They return if names come back.
    thoracic: int | None = None  # Declared counts.
    lumbar: int | None = None
    reviewed: bool = False

    @classmethod
    def start(cls, evidence: Evidence) -> Draft:
        return cls(evidence)._with(find_numbering(evidence))

    @functools.cached_property
    def labelling(self) -> Labelling:
        return assess(self.evidence, self._constraints(), self._numbering())

    @property
    def is_corrected(self) -> bool:
        return self.reviewed or self._constraints() != Constraints()

    def relabelled(self, evidence: Evidence) -> Draft:
        """Takes new evidence. A correction vouches for the other points too, so they all stay."""
        if not self.marks or not self.is_corrected:
            return Draft.start(evidence)
        draft = replace(self, evidence=evidence)
        pairs = zip(self.labelling.vertebrae, draft.labelling.vertebrae, strict=True)
        new_doubt = any(before.sure and not now.sure for before, now in pairs)
        return replace(draft, reviewed=False) if new_doubt else draft

    def transformed(self, move: Move) -> Draft:
        """The same draft for a scan that has been moved."""

        def moved(place: Position) -> Position:
            return as_position(move(np.array([place]))[0])

        return replace(
            self,
            evidence=self.evidence.transformed(move),
            marks=tuple(replace(mark, position=moved(mark.position)) for mark in self.marks),
            deleted=tuple(map(moved, self.deleted)),
            nameless=tuple(map(moved, self.nameless)),
        )

    def moved(self, level: str, position: Position) -> Draft:
        draft = self._changing(level, position=position, placed=True)
        return draft._renumbered(keep_names=True)

    def added(self, position: Position) -> Draft:
        point, line = np.array(position), self.evidence.points
        beside = 0 < self.evidence.along(point)[0] < self.evidence.along(line[-1])[0]
        if beside and self.evidence.distance(point)[0] > _BESIDE_SPINE_MM:
            raise ConstraintError("that point is not on the spine: put it in another point list")
        for mark in self.marks:
            if math.dist(mark.position, position) < _SAME_PLACE_MM:
                raise ConstraintError(f"{mark.level} is already there: drag it to move it")
        deleted = tuple(
            place for place in self.deleted if math.dist(place, position) > 2 * _SAME_PLACE_MM
        )
        return replace(
            self, marks=(*self.marks, Mark("", position, placed=True)), deleted=deleted
        )._renumbered()

    def without(self, *levels: str) -> Draft:
        gone = [self._mark(level) for level in levels]
        marks = tuple(mark for mark in self.marks if mark not in gone)
        deleted = (*self.deleted, *(mark.position for mark in gone))
        return replace(self, marks=marks, deleted=deleted)._renumbered(keep_names=True)

    def renamed(self, level: str, name: str) -> Draft:
        return self._changing(level, level=name.strip().upper(), named=True)._renumbered()

    def unpinned(self, level: str) -> Draft:
        """Lets later edits rename the point again."""
        return self._changing(level, named=False)

    def shifted(self, steps: int) -> Draft:
        """Gives every point the name `steps` further down the spine."""
        if not self.marks:
            return self
        shown = counts_of(self._numbering())
        names = level_names(self.thoracic or shown[0], self.lumbar or shown[1])
        marks, nameless = [], self.nameless
        for mark in self.marks:
            rank = names.index(mark.level) + steps
            if 0 <= rank < len(names):
                marks.append(replace(mark, level=names[rank]))
            elif mark.pinned or len(self.marks) == 1:
                raise ConstraintError(f"{mark.level} would have no name: delete it first")
            else:
                nameless += (mark.position,)
        if not any(mark.named for mark in marks):
            marks[len(marks) // 2] = replace(marks[len(marks) // 2], named=True)
        return replace(self, marks=tuple(marks), nameless=nameless)._renumbered(keep_names=True)

    def declared(self, thoracic: int | None, lumbar: int | None) -> Draft:
        return replace(self, thoracic=thoracic, lumbar=lumbar, reviewed=False)._renumbered(
            by_image=True
        )

    def with_alternative(self) -> Draft:
        """Takes the other plausible numbering."""
        other = self.labelling.alternative
        if other is None:
            return self
        draft = self._changing(other.replaces, level=other.pin.level, named=True)
        return replace(draft._with(other.centres), nameless=())

    def to_json(self) -> str:
        """Everything but the evidence, which is large and stays the same from edit to edit."""
        stored = {
            name: getattr(self, name)
            for name in ("deleted", "nameless", "thoracic", "lumbar", "reviewed")
        }
        stored["marks"] = [asdict(mark) for mark in self.marks]
        return json.dumps({"format": FORMAT_VERSION, **stored})

    @classmethod
    def from_json(cls, text: str, evidence: Evidence) -> Draft:
        stored = json.loads(text)
        if stored.pop("format") > FORMAT_VERSION:
            raise UserError("these labels were saved by a newer version of SpineAndBone")
        marks = tuple(
            Mark(**{**mark, "position": tuple(mark["position"])}) for mark in stored.pop("marks")
        )
        stored |= {name: tuple(map(tuple, stored[name])) for name in ("deleted", "nameless")}
        return cls(evidence, marks, **stored)

    def _numbering(self) -> Numbering:
        return {mark.level: mark.position for mark in self.marks}

    def _mark(self, level: str) -> Mark:
        for mark in self.marks:
            if mark.level == level:
                return mark
        raise ConstraintError(f"there is no point named {level}")

    def _changing(self, level: str, /, **changes: object) -> Draft:
        old = self._mark(level)
        marks = tuple(replace(mark, **changes) if mark is old else mark for mark in self.marks)  # type: ignore[arg-type]
        return replace(self, marks=marks, reviewed=False)

    def _constraints(self) -> Constraints:
        pins = tuple(
            Pin(mark.position, mark.level if mark.named else None)
            for mark in self.marks
            if mark.pinned
        )
        return Constraints(pins, self.deleted, self.thoracic, self.lumbar)

    def _with(self, numbering: Numbering) -> Draft:
        known = {mark.position: mark for mark in self.marks}
        marks = (
            replace(known.get(place, Mark(level, place)), level=level)
            for level, place in numbering.items()
        )
        return replace(self, marks=tuple(marks), reviewed=False)

    def _renumbered(self, keep_names: bool = False, by_image: bool = False) -> Draft:
        if not self.marks:
            return self._with({})
        for constraints, others in self._attempts(keep_names, by_image):
            with suppress(ConstraintError):
                numbering = renumber(self.evidence, constraints, others)
                places = (*(mark.position for mark in self.marks), *self.nameless)
                nameless = tuple(place for place in places if place not in numbering.values())
                return replace(self._with(numbering), nameless=nameless)
        named = ", ".join(mark.level for mark in self.marks if mark.named)
        if named:
            raise ConstraintError(
                f"these points cannot be numbered with the pinned names {named}: unpin one, or "
                "add or delete a point"
            )
        raise ConstraintError("no spine has that many vertebrae: delete a point first")

    def _attempts(
        self, keep_names: bool, by_image: bool
    ) -> Iterable[tuple[Constraints, list[Pin]]]:
        """Ways to number the points, the least surprising first."""
        constraints = self._constraints()
        nameless = [Pin(place) for place in self.nameless]
        if keep_names:
            pins = tuple(Pin(mark.position, mark.level) for mark in self.marks)
            yield replace(constraints, pins=pins), nameless
        others = [Pin(mark.position) for mark in self.marks if not mark.pinned] + nameless
        if not by_image and any(mark.named for mark in self.marks):
            # A rename that the image disagrees with must not be explained away as a variant spine.
            thoracic, lumbar = constraints.counts()
            yield replace(constraints, thoracic=thoracic or 12, lumbar=lumbar or 5), others
            yield replace(constraints, thoracic=thoracic or 12), others
            yield replace(constraints, lumbar=lumbar or 5), others
        yield constraints, others
