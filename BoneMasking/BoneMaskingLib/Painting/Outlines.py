"""The outlines of all supervoxels, or of their groups, in the slice views."""

from typing import Any

import numpy as np
import slicer
import vtk
from vtk.util.numpy_support import numpy_to_vtk

from bone_masking.painting.things import Things
from bone_masking.supervoxels.partition import OUTSIDE
from SpineAndBoneLib.Geometry import worldToIndex
from vertebra_labeler.shared.base.volume import Array, transform

_STEP = 16  # Pixels between exact positions, which a warp makes slow to find.
_COLOUR = np.array([255, 255, 120, 110], np.uint8)


class Outlines:
    def __init__(self, effect: Any, things: Things, volumeNode: Any):
        self._effect = effect
        self._things = things
        self._volumeNode = volumeNode
        self._views: dict[str, tuple[Any, Any]] = {}  # Widget and actor, by view name.
        self._drawn: dict[str, object] = {}

    def show(self, level: int) -> None:
        """Redraws the views that have moved."""
        manager = slicer.app.layoutManager()
        for name in manager.sliceViewNames() if manager else ():
            widget = manager.sliceWidget(name)
            node = widget.sliceLogic().GetSliceNode()
            toWorld = slicer.util.arrayFromVTKMatrix(node.GetXYToRAS())
            width, height, _ = node.GetDimensions()
            corners = worldToIndex(self._volumeNode, transform(toWorld, np.eye(3)))
            pose = level, width, height, corners.tobytes()
            if self._drawn.get(name) != pose:
                self._drawn[name] = pose
                image = _picture(self._edges(toWorld, width, height, level))
                self._actor(name, widget).GetMapper().SetInputData(image)
                self._effect.scheduleRender(widget)

    def hide(self) -> None:
        self._drawn.clear()
        while self._views:
            self._effect.removeActor2D(*self._views.popitem()[1])

    def _edges(self, toWorld: Array, width: int, height: int, level: int) -> Array:
        """Whether each pixel of a view lies on the border between two supervoxels."""
        knots = _STEP * np.indices((1, height // _STEP + 2, width // _STEP + 2))
        pixels = np.moveaxis(knots[::-1], 0, -1)[0]
        positions = worldToIndex(self._volumeNode, transform(toWorld, pixels))
        owners = self._things.canvas.section(positions, _STEP)[:height, :width]
        groups = np.append(self._things.groups[level], np.int32(OUTSIDE)).take(owners)
        edges = np.zeros(groups.shape, bool)
        edges[1:] = groups[1:] != groups[:-1]
        edges[:, 1:] |= groups[:, 1:] != groups[:, :-1]
        return edges

    def _actor(self, name: str, widget: Any) -> Any:
        if name not in self._views:
            mapper, actor = vtk.vtkImageMapper(), vtk.vtkActor2D()
            mapper.SetInputData(vtk.vtkImageData())
            mapper.SetColorWindow(255)
            mapper.SetColorLevel(127.5)
            actor.SetMapper(mapper)
            self._effect.addActor2D(widget, actor)
            self._views[name] = widget, actor
        return self._views[name][1]


def _picture(edges: Array) -> Any:
    """An RGBA image that is clear except on the edges."""
    image = vtk.vtkImageData()
    image.SetDimensions(*edges.shape[::-1], 1)
    pixels = (edges.reshape(-1, 1) * _COLOUR.view(np.uint32)).view(np.uint8)
    image.GetPointData().SetScalars(numpy_to_vtk(pixels, deep=True))
    return image
