"""Going from place to place: the stops of a review, or the changes that learning suggests."""

from typing import Any

import numpy as np
from slicer.i18n import tr as _

from bone_masking.painting.learning import like_mistakes
from bone_masking.painting.places import Place, Reason
from bone_masking.painting.review import review_stops
from bone_masking.painting.things import Things
from SpineAndBoneLib.Geometry import indexToWorld, jumpTo
from vertebra_labeler.shared.base.volume import Array

from .Highlight import Highlight
from .Painter import Painter

_TO_ADD, _TO_ERASE = (0.2, 0.8, 1.0), (1.0, 0.45, 0.1)


class Tour:
    """Each of its actions returns a message for the user, or an empty one."""

    def __init__(self, painter: Painter, things: Things):
        self._painter = painter
        self._things = things
        self._volumeNode: Any = painter.target.volumeNode
        self._toAdd = Highlight("To add", painter.canvas, self._volumeNode)
        self._toErase = Highlight("To erase", painter.canvas, self._volumeNode)
        self.places: list[Place] = []
        self._number = 0
        self.isSuggestion = False  # Whether the places come from learning.

    @property
    def place(self) -> Place | None:
        return self.places[self._number] if self._number < len(self.places) else None

    def caption(self) -> str:
        if self.place is None:
            return ""
        if self.place.masked:
            text = _("{number} of {count}: {reason}. Flip erases {volume:.1f} mL.")
        else:
            text = _("{number} of {count}: {reason}. Flip adds {volume:.1f} mL.")
        reason = _("like what you corrected") if self.isSuggestion else _inWords(self.place.reason)
        return text.format(
            number=self._number + 1,
            count=len(self.places),
            reason=reason,
            volume=self.place.millilitres,
        )

    def review(self) -> str:
        present = self._painter.labels()
        settled = self._painter.strokes.settled(present)
        self._start(review_stops(self._things, present, settled), False)
        return "" if self.places else _("Nothing is left that looks doubtful.")

    def learn(self) -> str:
        present, strokes = self._painter.labels(), self._painter.strokes
        corrected = strokes.corrected(present)
        self._start(like_mistakes(self._things, present, corrected, strokes.settled(present)), True)
        if not corrected.any():
            return _("There is nothing to learn from yet. Paint or erase some bone first.")
        if not self.places:
            return _("Nothing else in the scan is like what you corrected.")
        text = _("This would add {added:.1f} mL, in blue, and erase {erased:.1f} mL, in orange.")
        return text.format(**_volumes(self.places))

    def accept(self) -> str:
        """Keeps the mask as it is at this place, which no later review shows again."""
        if self.place:
            self._painter.confirm(self._selection(self.place))
        return self.skip()

    def flip(self) -> str:
        if self.place:
            self._painter.flip(*self._change(self.place))
        return self.skip()

    def skip(self) -> str:
        self._number += 1
        self._show()
        return "" if self.place else _("That was the last place.")

    def applyAll(self) -> str:
        """Makes every suggested change from this place on."""
        places = self.places[self._number :]
        self._painter.applyLearnt([self._change(place) for place in places])
        self.end()
        return _("Added {added:.1f} mL and erased {erased:.1f} mL.").format(**_volumes(places))

    def end(self) -> str:
        self._start([], False)
        return ""

    def remove(self) -> None:
        self._toAdd.remove()
        self._toErase.remove()

    def _start(self, places: list[Place], isSuggestion: bool) -> None:
        self.places = places
        self._number = 0
        self.isSuggestion = isSuggestion
        self._show()

    def _show(self) -> None:
        shown = self.places[self._number : None if self.isSuggestion else self._number + 1]
        for highlight, colour, masked in (
            (self._toAdd, _TO_ADD, False),
            (self._toErase, _TO_ERASE, True),
        ):
            highlight.showApart([self._selection(p) for p in shown if p.masked == masked], colour)
        if self.place:
            middle = self.place.middle(self._painter.canvas)
            jumpTo(indexToWorld(self._volumeNode, middle), centred=True)

    def _selection(self, place: Place) -> Array:
        chosen = np.zeros(self._painter.canvas.count, bool)
        chosen[place.supervoxels] = True
        return chosen

    def _change(self, place: Place) -> tuple[Array, bool]:
        return self._selection(place), not place.masked


def _volumes(places: list[Place]) -> dict[str, float]:
    return {
        name: sum(place.millilitres for place in places if place.masked == masked)
        for name, masked in (("added", False), ("erased", True))
    }


def _inWords(reason: Reason) -> str:
    return {
        Reason.ABRUPT_END: _("a bone ends abruptly here"),
        Reason.HOLE: _("a hole in a bone"),
        Reason.CORTEX_LEFT_OUT: _("dense and like cortex, but left out"),
        Reason.APART_AND_UNLIKE_BONE: _("masked, but unlike bone and apart from it"),
        Reason.UNLIKE_ITS_BONE: _("masked, but unlike the bone that it touches"),
        Reason.UNSURE: _("the model was unsure"),
    }[reason]
