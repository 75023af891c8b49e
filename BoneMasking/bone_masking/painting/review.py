"""A review's stops, and the doubt of a whole scan that follows from them."""

import numpy as np

from vertebra_labeler.shared.base.volume import Array

from .canvas import Canvas
from .places import Place, suspect_places
from .things import Things

_LEAST_RISK_ML = 0.25
_MOST_STOPS = 30
_HALF_DOUBT_ML = 20  # With so much at risk, a scan's doubt is a half.


def review_stops(things: Things, present: Array, settled: Array) -> list[Place]:
    """The places to look at, with the most volume at risk first."""
    places = suspect_places(things, present, settled)
    return [place for place in places if place.risk >= _LEAST_RISK_ML][:_MOST_STOPS]


def first_review(canvas: Canvas) -> tuple[float, list[Array]]:
    """The doubt of an unedited mask, and where its stops are, in LPS millimetres.

    The doubt goes from 0 to 1, with the volume that the stops are expected to have wrong.
    """
    mask = canvas.automatic
    stops = review_stops(Things.of(canvas, mask), mask, np.zeros_like(mask))
    risk = float(sum(stop.risk for stop in stops))
    doubt = risk / (risk + _HALF_DOUBT_ML) if mask.any() else 1.0
    return doubt, [canvas.scan.to_lps(stop.middle(canvas)) for stop in stops]
