"""Drawing the labels in the slice views that show a labelled volume.

Slicer's own points are left out of those views while they render. It would draw them beneath any
segmentation, in white wherever the spine leaves the slice, and with their names on top of each
other. They still take the mouse, and nothing in the scene is changed.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import slicer
import vtk
from slicer.i18n import tr as _

from SpineAndBoneLib.Geometry import movedBetween
from vertebra_labeler.measuring.measurements import Measurement
from vertebra_labeler.shared.base.volume import swap_lps_ras

from ..Orientation import LONG_VIEWS, isInView, orientationOf, pixelsOf, sliceToRas
from ..PointDisplay import GLYPH_SCALE, TEXT_SCALE
from ..Review import Review
from . import Measured
from .Names import Name, Scale, drawDot, drawNamesBeside, drawNamesInColumn, levelInPlane
from .Overlay import Drawing, Overlay, Text
from .StraightPicture import StraightPicture
from .StraightView import StraightView

_WHITE = (1.0, 1.0, 1.0)
_CAPTION_POINTS = 22
_SIDE_POINTS = 13
_IN_BODY_MM = 10  # A long view that passes this near to a centre cuts its body.


class Annotations:
    def __init__(self, reviewOf: Callable[[Any], Review | None]):
        """`reviewOf` gives the open review of a volume node, if there is one."""
        self.reviewOf = reviewOf
        self.straight: StraightView | None = None
        self.chosen: tuple[Review, str] | None = None
        self._views: dict[Any, _AnnotatedView] = {}  # By slice logic.

    def update(self) -> None:
        """Asks every slice view to draw itself again."""
        manager = slicer.app.layoutManager()
        for name in manager.sliceViewNames() if manager else ():
            if widget := manager.sliceWidget(name):
                # Not by name: a closed scene's extra views are made anew under their old names.
                if (logic := widget.sliceLogic()) not in self._views:
                    self._views[logic] = _AnnotatedView(self, widget)
                widget.sliceView().scheduleRender()

    def cleanup(self) -> None:
        while self._views:
            self._views.popitem()[1].cleanup()


class _AnnotatedView(slicer.util.VTKObservationMixin):
    """Draws as its view starts to render, so that it can never be behind the scene."""

    def __init__(self, annotations: Annotations, widget: Any):
        super().__init__()
        self._annotations = annotations
        self._logic = widget.sliceLogic()
        window = widget.sliceView().renderWindow()
        self._renderer = window.GetRenderers().GetFirstRenderer()
        self._overlay = Overlay(window)
        self._leftOut: list[Any] = []
        self.addObserver(self._renderer, vtk.vtkCommand.StartEvent, self._onRenderStarted)
        self.addObserver(self._renderer, vtk.vtkCommand.EndEvent, self._onRenderEnded)

    def cleanup(self) -> None:
        self.removeObservers()
        self._overlay.remove()

    def _onRenderStarted(self, *_event: object) -> None:
        drawing = Drawing()
        sliceNode, layers = self._logic.GetSliceNode(), self._logic.GetSliceCompositeNode()
        if sliceNode and layers:
            volumeNode = slicer.mrmlScene.GetNodeByID(layers.GetBackgroundVolumeID() or "")
            straight = self._annotations.straight
            if straight and volumeNode is straight.volumeNode:
                self._drawStraightened(drawing, straight.review, straight.picture)
            elif review := self._annotations.reviewOf(volumeNode):
                self._drawInScan(drawing, review)
        self._overlay.show(drawing)

    def _onRenderEnded(self, *_event: object) -> None:
        while self._leftOut:
            self._leftOut.pop().VisibilityOn()

    def _drawInScan(self, drawing: Drawing, review: Review) -> None:
        sliceNode = self._logic.GetSliceNode()
        world = review.points.worldPositions()
        isLong = orientationOf(sliceNode) in LONG_VIEWS
        normal, origin = sliceToRas(sliceNode)[:3, 2:].T
        if not isLong:
            captions = {_captionOf(review, level): place for level, place in world.items()}
            if caption := levelInPlane(captions, origin, normal):
                position = sliceNode.GetDimensions()[0] / 2, self._belowTop(_CAPTION_POINTS)
                drawing.texts.append(Text(caption, position, _WHITE, _CAPTION_POINTS))
        if not self._leaveOut(review.points.node):
            return
        places = np.reshape(list(world.values()), (-1, 3))
        pixels = pixelsOf(sliceNode, places)
        # An axial view has only the points in its slice, which are those that it lets one drag.
        isShown = isInView(sliceNode, pixels) & (isLong | (np.abs(pixels[:, 2]) <= 0.5))
        names = self._names(review, list(world))
        shown = [index for index in names if isShown[index]]
        scale = self._scale(review)
        for index in shown:
            isCut = abs((places[index] - origin) @ normal) < _IN_BODY_MM
            drawDot(drawing, pixels[index], names[index], scale, isCut)
        if isLong:
            drawNamesBeside(drawing, pixels[shown], [names[index] for index in shown], scale)
        if (row := self._chosenIn(review)) and row.level in world:
            parent = review.points.volumeNode.GetParentTransformNode()
            isCut = abs((world[row.level] - origin) @ normal) < _IN_BODY_MM
            Measured.drawInScan(
                drawing,
                row,
                lambda own: pixelsOf(sliceNode, movedBetween(parent, None, swap_lps_ras(own))),
                withHeights=isCut and orientationOf(sliceNode) == "Sagittal",
            )

    def _drawStraightened(self, drawing: Drawing, review: Review, picture: StraightPicture) -> None:
        sliceNode = self._logic.GetSliceNode()
        own = review.points.ownPositions()
        names = self._names(review, list(own))
        halves = pixelsOf(sliceNode, picture.placesOf(np.reshape(list(own.values()), (-1, 3))))
        scale = self._scale(review)
        for index, name in names.items():
            for half in halves:
                drawDot(drawing, half[index], name, scale)
        columns = pixelsOf(sliceNode, picture.edges())[:, 0]
        heights = halves[0, list(names), 1]
        drawNamesInColumn(drawing, columns[1:3].mean(), heights, list(names.values()), scale)
        sides = _("A"), _("P"), _("R"), _("L")
        alignments = (vtk.VTK_TEXT_LEFT, vtk.VTK_TEXT_RIGHT) * 2
        for side, x, alignment in zip(sides, columns, alignments, strict=True):
            position = x, self._belowTop(_SIDE_POINTS)
            drawing.texts.append(Text(side, position, _WHITE, _SIDE_POINTS, alignment))
        if row := self._chosenIn(review):
            Measured.drawStraightened(drawing, row, picture, partial(pixelsOf, sliceNode))

    def _chosenIn(self, review: Review) -> Measurement | None:
        rows = review.measurements().vertebrae
        return next((row for row in rows if self._annotations.chosen == (review, row.level)), None)

    def _leaveOut(self, node: Any) -> bool:
        """Hides Slicer's drawing of a point list for this render. Returns whether it had one."""
        for prop in self._renderer.GetViewProps():
            isMarkup = prop.IsA("vtkSlicerMarkupsWidgetRepresentation")
            if isMarkup and prop.GetMarkupsNode() is node and prop.GetVisibility():
                prop.VisibilityOff()
                self._leftOut.append(prop)
        return bool(self._leftOut)

    def _names(self, review: Review, levels: list[str]) -> dict[int, Name]:
        """How each level looks, by its place in `levels`, unless the user has hidden its point."""
        node = review.points.node
        display = node.GetDisplayNode()
        displays = map(node.GetNthDisplayNode, range(node.GetNumberOfDisplayNodes()))
        hovered = {each.GetActiveControlPoint() for each in displays}
        names = {}
        for rank, level in enumerate(levels):
            index = review.points.indexOf(level)
            if not node.GetNthControlPointVisibility(index):
                continue
            isSelected = node.GetNthControlPointSelected(index)
            colour = display.GetSelectedColor() if isSelected else display.GetColor()
            names[rank] = Name(
                text=_captionOf(review, level) if display.GetPointLabelsVisibility() else "",
                colour=display.GetActiveColor() if index in hovered else colour,
                textColour=_WHITE if self._annotations.chosen == (review, level) else colour,
            )
        return names

    def _scale(self, review: Review) -> Scale:
        sliceNode, display = self._logic.GetSliceNode(), review.points.node.GetDisplayNode()
        return Scale(
            pixelsPerMm=sliceNode.GetDimensions()[1] / sliceNode.GetFieldOfView()[1],
            pixelsPerPoint=self._overlay.pixelsPerPoint,
            dots=display.GetGlyphScale() / GLYPH_SCALE,
            text=display.GetTextScale() / TEXT_SCALE,
        )

    def _belowTop(self, points: float) -> float:
        """The height at which text of this size lies along the view's top."""
        top = self._logic.GetSliceNode().GetDimensions()[1]
        return float(top - points * self._overlay.pixelsPerPoint)


def _captionOf(review: Review, level: str) -> str:
    return f"{level}?" if level in review.levelsToCheck else level
