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
from .decoding.assessment import assess
from .decoding.count import Count
from .decoding.search import find_numbering, renumber
from .errors import ConstraintError, UserError
from .evidence import Evidence
from .labelling import Alternative, Labelling, Numbering
from .shared.base.levels import counts_of, level_names
from .shared.base.volume import Move

__all__ = ["Draft"]

FORMAT_VERSION = 2
_SAME_PLACE_MM = 5.0  # A click this near to a point means that point.
_BESIDE_SPINE_MM = 45.0  # A click further than this from the line is not on a vertebral body.


@dataclass(frozen=True)
class Mark:
    """One point of a draft, and what the user has chosen about it."""

    level: str
    position: Position
    placed: bool = False  # The user chose the position.
    named: bool = False  # The user chose the level.
    confirmed_as: str = ""  # Its level in the numbering that the user last confirmed.

    @property
    def pinned(self) -> bool:
        """Whether the user has vouched for a vertebra here."""
        return self.placed or self.named


@dataclass(frozen=True)
class Draft:
    """Points that are named in order, and all that the user has said about them.

    Begin with `start`, and read the result from `labelling`. Each edit returns a new draft, with
    the other points renumbered to fit, or raises `ConstraintError` if no spine can agree with it.
    Positions are (left, posterior, superior) millimetres. Nothing here needs torch.

    Attributes:
        evidence: What the networks saw.
        marks: The points, from the head down.
        deleted: Places where the user has said that there is no vertebra.
        nameless: Points that were pushed past C1 or S2. They return if names come free.
        thoracic: The number of thoracic vertebrae, if the user has declared it.
        lumbar: The same for lumbar vertebrae.
        reviewed: Whether the user has checked all points. Any edit clears it.

    Example:
        >>> from vertebra_labeler import label_vertebrae
        >>> draft = Draft.start(label_vertebrae("Resources/SpineAndBoneChestCT.nii.gz").evidence)
        >>> corrected = draft.renamed("T12", "L1")
        >>> corrected.labelling.anchors[-1]
        'your L1'
    """

    evidence: Evidence = field(repr=False, compare=False)
    marks: tuple[Mark, ...] = ()
    deleted: tuple[Position, ...] = ()
    nameless: tuple[Position, ...] = ()
    thoracic: int | None = None
    lumbar: int | None = None
    reviewed: bool = False

    @classmethod
    def start(cls, evidence: Evidence) -> Draft:
        """A draft of the likeliest spine, with no correction yet."""
        return cls(evidence)._with(find_numbering(evidence))

    @functools.cached_property
    def labelling(self) -> Labelling:
        """The points as they stand, with their confidences."""
        # A confirmation lasts until an edit adds a point or changes a name.
        confirmed = all(mark.confirmed_as == mark.level for mark in self.marks)
        return assess(self.evidence, self._constraints(), self._numbering(), confirmed)

    @property
    def spine(self) -> tuple[str, ...]:
        """All the levels that the draft implies, in view or not, from the head down."""
        shown = counts_of(Count.of(self.evidence, self._constraints(), self._numbering()).levels)
        return level_names(self.thoracic or shown[0], self.lumbar or shown[1])

    @property
    def is_corrected(self) -> bool:
        """Whether it holds any work of the user's."""
        return self.reviewed or self._constraints() != Constraints()

    def relabelled(self, evidence: Evidence) -> Draft:
        """The draft for new evidence. If it has any correction, all of its points stay."""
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
        """The draft with one point at a new position."""
        draft = self._changing(level, position=position, placed=True)
        return draft._renumbered(keep_names=True)

    def added(self, position: Position) -> Draft:
        """The draft with one more vertebra, centred at `position`."""
        point = np.array(position)
        line_length = self.evidence.along(self.evidence.points[-1])[0]
        beside = 0 < self.evidence.along(point)[0] < line_length
        if beside and self.evidence.distance(point)[0] > _BESIDE_SPINE_MM:
            raise ConstraintError("that point is not on the spine: put it in another point list")
        for mark in self.marks:
            if math.dist(mark.position, position) < _SAME_PLACE_MM:
                raise ConstraintError(f"{mark.level} is already there: drag it to move it")
        deleted = tuple(
            place for place in self.deleted if math.dist(place, position) > 2 * _SAME_PLACE_MM
        )
        marks = (*self.marks, Mark("", position, placed=True))
        return replace(self, marks=marks, deleted=deleted)._renumbered()

    def without(self, *levels: str) -> Draft:
        """The draft without the points that have these names."""
        gone = [self._mark(level) for level in levels]
        marks = tuple(mark for mark in self.marks if mark not in gone)
        deleted = (*self.deleted, *(mark.position for mark in gone))
        return replace(self, marks=marks, deleted=deleted)._renumbered(keep_names=True)

    def renamed(self, level: str, name: str) -> Draft:
        """The draft with the point `level` pinned to `name`."""
        return self._changing(level, level=name.strip().upper(), named=True)._renumbered()

    def unpinned(self, level: str) -> Draft:
        """The draft with a point's name unpinned, so that later edits may change it."""
        return self._changing(level, named=False)

    def shifted(self, steps: int) -> Draft:
        """The draft with every name moved `steps` levels down the spine, or up if negative."""
        if not self.marks:
            return self
        names = self.spine
        marks = []
        nameless = self.nameless
        for mark in self.marks:
            rank = names.index(mark.level) + steps
            if 0 <= rank < len(names):
                marks.append(replace(mark, level=names[rank]))
            elif mark.pinned or len(self.marks) == 1:
                raise ConstraintError(f"{mark.level} would have no name: delete it first")
            else:
                nameless += (mark.position,)
        if not any(mark.named for mark in marks):  # One pinned name holds the shift in place.
            marks[len(marks) // 2] = replace(marks[len(marks) // 2], named=True)
        return replace(self, marks=tuple(marks), nameless=nameless)._renumbered(keep_names=True)

    def declared(self, thoracic: int | None, lumbar: int | None) -> Draft:
        """The draft for a spine with these counts. None leaves a count to the image."""
        draft = replace(self, thoracic=thoracic, lumbar=lumbar, reviewed=False)
        return draft._renumbered(by_image=True)

    def confirmed(self, numbering: Alternative) -> Draft:
        """The draft with one of its labelling's `numberings`, whose names are then not in doubt.

        This pins one name, and declares the counts that the numbering shows.
        """
        draft = self._changing(numbering.replaces, level=numbering.pin.level, named=True)
        draft = draft._with(numbering.centres)
        marks = tuple(replace(mark, confirmed_as=mark.level) for mark in draft.marks)
        thoracic, lumbar = numbering.counts
        return replace(draft, marks=marks, nameless=(), thoracic=thoracic, lumbar=lumbar)

    def with_alternative(self) -> Draft:
        """The draft with its labelling's alternative numbering confirmed, if there is one."""
        other = self.labelling.alternative
        return self.confirmed(other) if other else self

    def to_json(self) -> str:
        """The draft as text, without the evidence, which is large and the same for every edit."""
        stored = {
            name: getattr(self, name)
            for name in ("deleted", "nameless", "thoracic", "lumbar", "reviewed")
        }
        stored["marks"] = [asdict(mark) for mark in self.marks]
        return json.dumps({"format": FORMAT_VERSION, **stored})

    @classmethod
    def from_json(cls, text: str, evidence: Evidence) -> Draft:
        """Reads the text of `to_json`, and joins it to its evidence."""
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
        """The draft with these points. Those that it already had keep their pins."""
        known = {mark.position: mark for mark in self.marks}
        marks = (
            replace(known.get(place, Mark(level, place)), level=level)
            for level, place in numbering.items()
        )
        return replace(self, marks=tuple(marks), reviewed=False)

    def _renumbered(self, keep_names: bool = False, by_image: bool = False) -> Draft:
        """The same points with consecutive names, by the first of `_attempts` that works."""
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
        """Ways to number the points, the least surprising first.

        With `keep_names`, the first is to change no name. With `by_image`, the usual counts of
        vertebrae are not preferred to those that the image shows.
        """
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
