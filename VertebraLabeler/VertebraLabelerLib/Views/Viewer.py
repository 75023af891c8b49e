"""Taking the views to a new result or a chosen level."""

from collections.abc import Callable
from typing import Any

import numpy as np
import slicer

from SpineAndBoneLib.Geometry import centreIn3D, jumpTo, movedBetween
from vertebra_labeler.measuring.sites import sites_of
from vertebra_labeler.shared.base.volume import SUPERIOR, Array, swap_lps_ras, unit

from ..Orientation import LONG_VIEWS, isInView, orientationOf, pixelsOf, turnViews, turnViewsBack
from ..Review import Review
from .Annotations import Annotations
from .BorrowedView import isBorrowed, setHeightInView
from .StraightView import StraightView

_BONE_WINDOW_HU = (1300, 300)  # Its width and its level.
_SPINE_MARGIN_MM = 35
_LEAST_VIEW_MM = 200


class Viewer(slicer.util.VTKObservationMixin):
    def __init__(
        self,
        reviewOf: Callable[[Any], Review | None],
        onStraightClicked: Callable[[Array], None],
        refreshSoon: Callable[[], None],
    ):
        """`reviewOf` gives a volume node's open review. A click comes as LPS in the volume."""
        super().__init__()
        self._annotations = Annotations(reviewOf)
        self._onStraightClicked = onStraightClicked
        self._refreshSoon = refreshSoon
        scene = slicer.mrmlScene
        for event in (scene.StartCloseEvent, scene.StartImportEvent):
            self.addObserver(scene, event, self._restoreViews)

    @property
    def wasStraightReplaced(self) -> bool:
        """Whether something else, such as loading a scan, has taken the straightened view."""
        straight = self._annotations.straight
        return straight is not None and straight.isReplaced

    def show(self, review: Review | None, level: str | None, straightened: bool) -> None:
        """Draws the labels again, with `level` as the chosen one."""
        annotations = self._annotations
        annotations.chosen = (review, level) if review and level else None
        wanted = review.straightViews() if review and straightened else None
        if annotations.straight and annotations.straight.picture.views is not wanted:
            self._closeStraight()
        if review and straightened and annotations.straight is None:
            slicer.util.setSliceViewerLayers(background=review.points.volumeNode)
            annotations.straight = StraightView(review, self._onStraightClicked, self._refreshSoon)
        annotations.update()

    def showResult(self, review: Review, isFirst: bool) -> None:
        """Fills the views with the spine. A window that is set after the first result stays."""
        self._restoreViews()
        volumeNode = review.points.volumeNode
        slicer.util.setSliceViewerLayers(background=volumeNode)
        if isFirst and (display := volumeNode.GetDisplayNode()):
            with slicer.util.NodeModify(display):
                display.AutoWindowLevelOff()
                display.SetWindowLevel(*_BONE_WINDOW_HU)
        places = np.array(list(review.points.worldPositions().values()))
        if not len(places):
            return
        middle = places[np.linalg.norm(places - places[[0, -1]].mean(0), axis=1).argmin()]
        jumpTo(middle, centred=True)
        reach = np.linalg.norm(places - middle, axis=1).max() + _SPINE_MARGIN_MM
        for sliceNode in _sliceNodes():
            if orientationOf(sliceNode) in LONG_VIEWS:
                setHeightInView(sliceNode, max(2 * reach, _LEAST_VIEW_MM))
        centreIn3D(review.points.node)

    def goTo(self, review: Review, level: str, tilted: bool, toDisc: bool = False) -> None:
        """Moves the slices to a vertebra's centre, or to the disc below it."""
        world = review.points.worldPositions()
        if level not in world:
            return
        place = world[level]
        if toDisc:
            place = (place + list(world.values())[list(world).index(level) + 1]) / 2
        if tilted:
            turnViews(_sliceNodes(), _axesOf(review, level))
        jumpTo(place)
        for sliceNode in _sliceNodes():
            # A tilted view would drift, as it moves along another normal at each level.
            isTilted = tilted and orientationOf(sliceNode) == "Axial"
            if isTilted or not isInView(sliceNode, pixelsOf(sliceNode, place)):
                sliceNode.JumpSliceByCentering(*place)
        if straight := self._annotations.straight:
            straight.returnToMidline()

    def cleanup(self) -> None:
        self.removeObservers()
        self._closeStraight()
        self._annotations.cleanup()

    def _restoreViews(self, *_event: object) -> None:
        self._closeStraight()
        turnViewsBack()

    def _closeStraight(self) -> None:
        straight, self._annotations.straight = self._annotations.straight, None
        if straight:
            straight.close()


def _sliceNodes() -> list[Any]:
    views = slicer.util.getNodesByClass("vtkMRMLSliceNode")
    return [view for view in views if not isBorrowed(view)]


def _axesOf(review: Review, level: str) -> dict[str, Array]:
    """For `turnViews`: the plane of the disc below a vertebra, and its mid-sagittal plane."""
    centre, left, up = _discAxes(review, level)
    own = swap_lps_ras([centre, centre + left, centre + up])
    world = movedBetween(review.points.volumeNode.GetParentTransformNode(), None, own)
    left, up = world[1:] - world[0]
    anterior = unit(np.cross(left, up))
    right = np.cross(anterior, unit(up))
    # The sagittal view keeps the head at the top, or the spine would spin from level to level.
    # A trace of `up` settles it for a volume that lies on its side.
    forward = unit(np.cross(SUPERIOR + 1e-3 * up, right))
    return {
        "Axial": np.stack([right, anterior, unit(up)], 1),
        "Sagittal": np.stack([right, forward, np.cross(right, forward)], 1),
    }


def _discAxes(review: Review, level: str) -> tuple[Array, Array, Array]:
    """A vertebra's LPS centre, its left, and the upward normal of the disc below it."""
    labelling, body = review.draft.labelling, review.measurements()[level].body
    site = sites_of(labelling)[list(labelling.centres).index(level)]
    if body and body.lower_normal:
        return np.array(site.centre), np.array(body.frame[0]), np.array(body.lower_normal)
    return np.array(site.centre), np.array(site.left), unit(np.subtract(site.centre, site.below))
