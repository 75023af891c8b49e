"""Where the points and their names are drawn in a slice view, and which level a view cuts."""

from dataclasses import dataclass

import numpy as np
import vtk

from vertebra_labeler.corrections import Draft
from vertebra_labeler.shared.base.volume import Array

from .Overlay import Colour, Drawing, Text

_BODY_FRACTION = 0.36  # Of the way to the next centre; beyond it lies the disc.
_HALF_BODY_MM = 8  # For a lone vertebra, which has no next centre.
_BODY_EDGE_MM = 24  # From a centre to just outside the largest body.
_DOT_MM = 2.0
_DOT_POINTS = (2.0, 4.0)  # The least and the greatest radius.
_FONT_POINTS = (10, 15)
_LINE_SPACING = 1.15
_LEADER_POINTS = 10
_LONGEST_NAME = 2.5  # The width of "T12?", in font sizes.


@dataclass(frozen=True)
class Name:
    """How one vertebra is shown."""

    text: str  # Empty if the user has turned the list's labels off.
    colour: Colour
    textColour: Colour


@dataclass(frozen=True)
class Scale:
    """The sizes in one view. `dots` and `text` are 1 unless the user has changed the list's."""

    pixelsPerMm: float
    pixelsPerPoint: float
    dots: float = 1.0
    text: float = 1.0


def levelInPlane(positions: dict[str, Array], origin: Array, normal: Array) -> str:
    """The vertebra or disc, such as "L4-L5", that a plane cuts. Empty beyond the labelled spine."""
    names = list(positions)
    heights = (np.array(list(positions.values())).reshape(-1, 3) - origin) @ normal
    if len(names) < 2:
        return names[0] if names and abs(heights[0]) < _HALF_BODY_MM else ""
    # How far the plane is from each centre towards the next; the nearest pair decides.
    with np.errstate(divide="ignore", invalid="ignore"):
        fractions = np.nan_to_num(heights[:-1] / (heights[:-1] - heights[1:]), nan=np.inf)
    upper = int(np.abs(fractions - 0.5).argmin())
    for index in (0, 1):
        if abs(fractions[upper] - index) <= _BODY_FRACTION:
            return names[upper + index]
    return f"{names[upper]}-{names[upper + 1]}" if 0 < fractions[upper] < 1 else ""


def levelNear(draft: Draft, position: Array) -> tuple[str, bool]:
    """The level at an LPS position's height, and whether that is in the disc below it."""
    heights = draft.evidence.along(np.array([mark.position for mark in draft.marks]))
    rank = float(np.interp(draft.evidence.along(position)[0], heights, np.arange(len(heights))))
    isDisc = abs(rank - round(rank)) > _BODY_FRACTION
    return draft.marks[int(rank) if isDisc else round(rank)].level, isDisc


def drawDot(drawing: Drawing, pixel: Array, name: Name, scale: Scale, filled: bool = True) -> None:
    least, greatest = np.multiply(_DOT_POINTS, scale.pixelsPerPoint)
    radius = np.clip(_DOT_MM * scale.pixelsPerMm, least, greatest)
    drawing.addCircle(pixel, scale.dots * radius, name.colour, filled)


def drawNamesBeside(drawing: Drawing, pixels: Array, names: list[Name], scale: Scale) -> None:
    """Puts the names to the left of their bodies, each with a short line towards its point."""
    size, heights = _spread(pixels[:, 1], scale)
    leader = _LEADER_POINTS * scale.pixelsPerPoint
    edges = pixels[:, :2] - (_BODY_EDGE_MM * scale.pixelsPerMm, 0)
    # A name goes over its body sooner than out of the view.
    edges[:, 0] = np.maximum(edges[:, 0], leader + _LONGEST_NAME * size * scale.pixelsPerPoint)
    for name, edge, height in zip(names, edges, heights, strict=True):
        if name.text:
            end = np.array([edge[0] - leader, height])
            drawing.lines.append((np.array([edge, end]), name.colour))
            drawing.texts.append(
                Text(name.text, tuple(end), name.textColour, size, vtk.VTK_TEXT_RIGHT)
            )


def drawNamesInColumn(
    drawing: Drawing, x: float, heights: Array, names: list[Name], scale: Scale
) -> None:
    size, heights = _spread(heights, scale)
    for name, height in zip(names, heights, strict=True):
        if name.text:
            drawing.texts.append(Text(name.text, (x, height), name.textColour, size))


def _spread(heights: Array, scale: Scale) -> tuple[float, Array]:
    """A font size for names at these heights, and the nearest heights at which none overlap."""
    order = np.argsort(heights)
    gaps = np.diff(heights[order])
    room = np.quantile(gaps, 0.25) if len(gaps) else np.inf
    size = scale.text * np.clip(room / scale.pixelsPerPoint / _LINE_SPACING, *_FONT_POINTS)
    stacked = np.arange(len(heights)) * round(size) * _LINE_SPACING * scale.pixelsPerPoint
    # Pushing crowded names up leaves room, and so does pushing them down. So does their mean.
    slack = heights[order] - stacked
    pushedUp = np.maximum.accumulate(slack)
    pushedDown = np.minimum.accumulate(slack[::-1])[::-1]
    spread = np.empty_like(heights)
    spread[order] = stacked + (pushedUp + pushedDown) / 2
    return float(size), spread
