"""Drawing what a vertebra's numbers were taken from: its height lines and its density region."""

from collections.abc import Callable

import numpy as np

from vertebra_labeler.measuring.measurements import Measurement
from vertebra_labeler.shared.base.volume import Array

from .Overlay import CIRCLE, Drawing
from .StraightPicture import StraightPicture

# From Okabe and Ito's palette, as the points' colours are.
HEIGHT_COLOUR = np.divide((240, 228, 66), 255)
REGION_COLOUR = np.divide((0, 220, 160), 255)
_TICK_PIXELS = 3
_SAGITTAL_AXES, _CORONAL_AXES = (1, 2), (0, 2)


def drawInScan(
    drawing: Drawing, row: Measurement, toPixels: Callable[[Array], Array], withHeights: bool
) -> None:
    """`toPixels` takes LPS positions to a slice view, whose slice is at a third coordinate of 0."""
    if row.body is None:
        return
    if withHeights and not row.no_heights:
        for line in row.body.lines:
            _drawHeight(drawing, toPixels(np.array(line)))
    if row.body.region and not row.no_density:
        centre, axes = map(np.array, row.body.region)
        middle, *ends = toPixels(np.vstack([centre, centre + axes]))
        section = sectionOf(middle, ends - middle)
        if len(section):
            drawing.lines.append((section, REGION_COLOUR))


def drawStraightened(
    drawing: Drawing, row: Measurement, picture: StraightPicture, toPixels: Callable[[Array], Array]
) -> None:
    """`toPixels` takes the picture's places to its view."""
    if row.body is None:
        return
    if not row.no_heights:
        for line in row.body.lines:
            _drawHeight(drawing, toPixels(picture.placesOf(np.array(line))[0]))
    if row.body.region and not row.no_density:
        for half, axes in enumerate((_SAGITTAL_AXES, _CORONAL_AXES)):
            ring = toPixels(picture.placesOf(row.body.region.ring(*axes))[half])[:, :2]
            drawing.lines.append((np.vstack([ring, ring[0]]), REGION_COLOUR))


def sectionOf(centre: Array, axes: Array) -> Array:
    """The closed outline in which the plane z = 0 cuts an ellipsoid. Empty if it misses.

    `axes` has a row from the centre to the end of each axis.
    """
    # In units of those axes the ellipsoid is a sphere of radius 1, which a plane cuts in a circle.
    normal = axes[:, 2]
    nearest = -centre[2] * normal / (normal @ normal)
    if nearest @ nearest >= 1:
        return np.empty((0, 2))
    inPlane = np.linalg.svd(normal[None])[2][1:]
    circle = nearest + np.sqrt(1 - nearest @ nearest) * CIRCLE @ inPlane
    return np.array((centre + circle @ axes)[:, :2])


def _drawHeight(drawing: Drawing, ends: Array) -> None:
    """A line with a tick across each end, so that one can see whether that is on the endplate."""
    ends = ends[:, :2]
    along = ends[1] - ends[0]
    tick = _TICK_PIXELS * np.array([along[1], -along[0]]) / max(np.linalg.norm(along), 1e-6)
    for line in (ends, *(np.array([end - tick, end + tick]) for end in ends)):
        drawing.lines.append((line, HEIGHT_COLOUR))
