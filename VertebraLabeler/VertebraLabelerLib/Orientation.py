"""Where the slice views lie, and turning them to a vertebra's own planes."""

from typing import Any

import numpy as np
import slicer

from vertebra_labeler.shared.base.volume import Array, transform

LONG_VIEWS = ("Sagittal", "Coronal")
_BY_NORMAL = ("Sagittal", "Coronal", "Axial")  # For a normal along R, A or S.
_TURNED_FROM = "VertebraLabeler.TurnedFrom"


def sliceToRas(sliceNode: Any) -> Array:
    """The matrix whose columns are a view's right, its up, its normal and its middle."""
    return np.array(slicer.util.arrayFromVTKMatrix(sliceNode.GetSliceToRAS()))


def pixelsOf(sliceNode: Any, places: Array) -> Array:
    """Where RAS places lie in a view: pixels across and up, then slices in front of it."""
    return transform(np.linalg.inv(slicer.util.arrayFromVTKMatrix(sliceNode.GetXYToRAS())), places)


def isInView(sliceNode: Any, pixels: Array) -> Array:
    inPlane = pixels[..., :2]
    return np.array(((inPlane >= 0) & (inPlane < sliceNode.GetDimensions()[:2])).all(-1))


def orientationOf(sliceNode: Any) -> str:
    """Which of Axial, Sagittal and Coronal a view was before `turnViews`, or is nearest to."""
    if turnedFrom := _turnedFrom(sliceNode):
        return turnedFrom
    return _BY_NORMAL[np.abs(sliceToRas(sliceNode)[:3, 2]).argmax()]


def turnViews(sliceNodes: list[Any], axes: dict[str, Array]) -> None:
    """Turns each view whose orientation is in `axes`, about its middle.

    Each value has a right, an anterior and a superior direction as its columns, in RAS.
    """
    for sliceNode in sliceNodes:
        orientation = orientationOf(sliceNode)
        if orientation not in axes:
            continue
        # The preset has the user's choice of which side of the screen the patient's right is on.
        preset = slicer.util.arrayFromVTKMatrix(sliceNode.GetSliceOrientationPreset(orientation))
        matrix = sliceToRas(sliceNode)
        matrix[:3, :3] = axes[orientation] @ preset
        with slicer.util.NodeModify(sliceNode):
            sliceNode.SetAttribute(_TURNED_FROM, orientation)
            slicer.util.updateVTKMatrixFromArray(sliceNode.GetSliceToRAS(), matrix)
            sliceNode.UpdateMatrices()


def turnViewsBack() -> None:
    """Undoes `turnViews`, in the views that the user has not given another orientation since."""
    for sliceNode in slicer.util.getNodesByClass("vtkMRMLSliceNode"):
        if turnedFrom := _turnedFrom(sliceNode):
            sliceNode.SetOrientation(turnedFrom)
        sliceNode.RemoveAttribute(_TURNED_FROM)


def _turnedFrom(sliceNode: Any) -> str | None:
    isOblique = sliceNode.GetOrientation() == sliceNode.GetReformatOrientationName()
    return sliceNode.GetAttribute(_TURNED_FROM) if isOblique else None
