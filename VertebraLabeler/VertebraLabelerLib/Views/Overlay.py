"""Lines and text over a slice view. They belong to no node, so no scene holds them."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import vtk
from vtk.util.numpy_support import numpy_to_vtk

from vertebra_labeler.shared.base.volume import Array

Colour = Sequence[float] | Array  # Red, green and blue, from 0 to 1.

_LAYER = 1  # Segmentations are in layer 0, where they would cover anything added before them.
_USUAL_DPI = 72
_LINE_WIDTH = 1.5
CIRCLE = np.stack([turn(np.linspace(0, 2 * np.pi, 25)) for turn in (np.cos, np.sin)], 1)


@dataclass(frozen=True)
class Text:
    words: str
    position: Sequence[float]
    colour: Colour
    size: float  # In points.
    alignment: int = vtk.VTK_TEXT_CENTERED


@dataclass
class Drawing:
    """Positions are the view's pixels, from its lower left corner."""

    lines: list[tuple[Array, Colour]] = field(default_factory=list)
    patches: list[tuple[Array, Colour]] = field(default_factory=list)
    texts: list[Text] = field(default_factory=list)

    def addCircle(self, centre: Array, radius: float, colour: Colour, filled: bool) -> None:
        outline = centre[:2] + radius * CIRCLE
        (self.patches if filled else self.lines).append((outline, colour))


class Overlay:
    def __init__(self, window: Any):
        self._window = window
        self._texts: list[Any] = []
        self._mapper = vtk.vtkPolyDataMapper2D()
        self._mapper.SetInputData(vtk.vtkPolyData())
        self._shapes = vtk.vtkActor2D()
        self._shapes.SetMapper(self._mapper)
        self._renderer = vtk.vtkRenderer()
        self._renderer.SetLayer(_LAYER)
        self._renderer.InteractiveOff()
        self._renderer.EraseOff()
        self._renderer.AddViewProp(self._shapes)
        window.SetNumberOfLayers(max(window.GetNumberOfLayers(), _LAYER + 1))
        window.AddRenderer(self._renderer)

    @property
    def pixelsPerPoint(self) -> float:
        """More than 1 on a screen with fine pixels."""
        return float(self._window.GetDPI() / _USUAL_DPI)

    def show(self, drawing: Drawing) -> None:
        self._shapes.GetProperty().SetLineWidth(_LINE_WIDTH * self.pixelsPerPoint)
        self._mapper.SetInputData(_shapesOf(drawing))
        while len(self._texts) < len(drawing.texts):
            self._texts.append(self._addTextActor())
        for index, actor in enumerate(self._texts):
            actor.SetVisibility(index < len(drawing.texts))
        for actor, text in zip(self._texts, drawing.texts, strict=False):
            actor.SetInput(text.words)
            actor.SetDisplayPosition(*map(round, text.position))
            style = actor.GetTextProperty()
            style.SetColor(*text.colour)
            style.SetFontSize(round(text.size))
            style.SetJustification(text.alignment)

    def remove(self) -> None:
        self._window.RemoveRenderer(self._renderer)

    def _addTextActor(self) -> Any:
        actor = vtk.vtkTextActor()
        style = actor.GetTextProperty()
        style.BoldOn()
        style.SetVerticalJustificationToCentered()
        style.SetBackgroundColor(0, 0, 0)
        style.SetBackgroundOpacity(0.6)  # Names must read over bone as well as over lung.
        self._renderer.AddViewProp(actor)
        return actor


def _shapesOf(drawing: Drawing) -> Any:
    shapes = vtk.vtkPolyData()
    cells = drawing.lines + drawing.patches  # VTK takes the colours of lines first.
    if not cells:
        return shapes
    corners = np.vstack([outline for outline, _colour in cells])
    points = vtk.vtkPoints()
    points.SetData(numpy_to_vtk(np.pad(corners, ((0, 0), (0, 1))), deep=True))
    shapes.SetPoints(points)
    lines, patches = vtk.vtkCellArray(), vtk.vtkCellArray()
    start = 0
    for index, (outline, _colour) in enumerate(cells):
        kind = lines if index < len(drawing.lines) else patches
        kind.InsertNextCell(len(outline), range(start, start + len(outline)))
        start += len(outline)
    shapes.SetLines(lines)
    shapes.SetPolys(patches)
    colours = np.rint(255 * np.array([colour for _outline, colour in cells])).astype(np.uint8)
    shapes.GetCellData().SetScalars(numpy_to_vtk(colours, deep=True))
    return shapes
