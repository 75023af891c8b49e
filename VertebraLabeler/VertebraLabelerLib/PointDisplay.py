"""How the point list looks in the views."""

from typing import Any

import numpy as np
import slicer

from vertebra_labeler.shared.base.levels import BLUE, ORANGE

from .Orientation import LONG_VIEWS, orientationOf

# Slicer's usual 3 for both makes a point as large as a cervical body, on a whole spine.
GLYPH_SCALE = 1.5
TEXT_SCALE = 2.5
_SHARED_SETTINGS = (
    "Visibility Visibility2D Opacity Color SelectedColor GlyphType GlyphScale GlyphSize"
    " UseGlyphScale TextScale PointLabelsVisibility"
)


def addDisplays(node: Any) -> None:
    """Gives the list its usual display, and a second that projects it into the long views.

    A spine curves out of any one slice, so most of its points would otherwise not show.
    """
    node.CreateDefaultDisplayNodes()
    # A list has two colours: one for its selected points, and one for the rest.
    node.GetDisplayNode().SetSelectedColor(*np.divide(BLUE, 255))
    node.GetDisplayNode().SetColor(*np.divide(ORANGE, 255))
    node.GetDisplayNode().SetGlyphScale(GLYPH_SCALE)
    node.GetDisplayNode().SetTextScale(TEXT_SCALE)
    projection = slicer.mrmlScene.AddNewNodeByClass(node.GetDisplayNode().GetClassName())
    projection.CopyContent(node.GetDisplayNode())
    projection.SetSliceProjection(True)
    projection.SetSliceProjectionUseFiducialColor(False)
    projection.SetSliceProjectionColor(1, 1, 1)
    node.AddAndObserveDisplayNodeID(projection.GetID())
    updateProjection(node)


def updateProjection(node: Any) -> None:
    """Gives the projection the look of the first display, the only one that Slicer's controls set.

    It is kept out of axial views, where the points would lie in one heap.
    """
    if node.GetNumberOfDisplayNodes() < 2:
        return
    main, projection = node.GetNthDisplayNode(0), node.GetNthDisplayNode(1)
    views = slicer.util.getNodesByClass("vtkMRMLSliceNode")
    ids = [view.GetID() for view in views if orientationOf(view) in LONG_VIEWS]
    settings = {name: getattr(main, f"Get{name}")() for name in _SHARED_SETTINGS.split()}
    settings["Visibility"] = settings["Visibility"] and bool(ids)  # No IDs would mean every view.
    for name, value in settings.items():
        if getattr(projection, f"Get{name}")() != value:
            getattr(projection, f"Set{name}")(value)
    if list(projection.GetViewNodeIDs()) != ids:
        projection.SetViewNodeIDs(ids)
