"""Naming the level that an axial view cuts."""

from collections.abc import Callable
from typing import Any

import numpy as np
import slicer
import vtk

from vertebra_labeler.shared.base.volume import Array

_BODY_FRACTION = 0.36  # Of the way to the next centre; beyond it lies the disc.
_HALF_BODY_MM = 8  # For a lone vertebra, which has no next centre.
_AXIAL_COSINE = 0.7  # A view within 45 degrees of axial gets a caption.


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


class LevelCaptions(slicer.util.VTKObservationMixin):
    """A caption at the top of each axial view that shows the labelled volume."""

    def __init__(self, levels: Callable[[str], dict[str, Array]]):
        """`levels` gives the names and world positions for a volume node's ID."""
        super().__init__()
        self._levels = levels
        self._captions: dict[str, tuple[Any, Any]] = {}  # Actor and renderer, by view name.

    def update(self, *_event: object) -> None:
        manager = slicer.app.layoutManager()
        for name in manager.sliceViewNames() if manager else ():
            widget = manager.sliceWidget(name)
            if widget is None:
                continue
            logic = widget.sliceLogic()
            if not self.hasObserver(logic, vtk.vtkCommand.ModifiedEvent, self.update):
                self.addObserver(logic, vtk.vtkCommand.ModifiedEvent, self.update)
            actor = self._actor(name, widget)
            text = self._text(logic)
            if text != (actor.GetInput() or ""):
                actor.SetInput(text)
                widget.sliceView().scheduleRender()

    def cleanup(self) -> None:
        self.removeObservers()
        while self._captions:
            actor, renderer = self._captions.popitem()[1]
            renderer.RemoveViewProp(actor)

    def _text(self, logic: Any) -> str:
        if logic.GetSliceNode() is None or logic.GetSliceCompositeNode() is None:
            return ""
        sliceToRas = slicer.util.arrayFromVTKMatrix(logic.GetSliceNode().GetSliceToRAS())
        normal, origin = sliceToRas[:3, 2], sliceToRas[:3, 3]
        if abs(normal[2]) < _AXIAL_COSINE:
            return ""
        return levelInPlane(
            self._levels(logic.GetSliceCompositeNode().GetBackgroundVolumeID()), origin, normal
        )

    def _actor(self, name: str, widget: Any) -> Any:
        if name not in self._captions:
            actor = vtk.vtkTextActor()
            actor.GetPositionCoordinate().SetCoordinateSystemToNormalizedViewport()
            actor.GetPositionCoordinate().SetValue(0.5, 0.97)
            style = actor.GetTextProperty()
            style.SetFontSize(22)
            style.ShadowOn()
            style.SetJustificationToCentered()
            style.SetVerticalJustificationToTop()
            renderer = widget.sliceView().renderWindow().GetRenderers().GetFirstRenderer()
            renderer.AddViewProp(actor)
            self._captions[name] = actor, renderer
        return self._captions[name][0]
