"""The straightened spine cut into strips, one for each row of the table."""

import io
from itertools import pairwise
from typing import Any

import numpy as np
import qt
from PIL import Image, ImageDraw

from vertebra_labeler.corrections import Mark
from vertebra_labeler.outputs.straight_views import StraightViews
from vertebra_labeler.shared.base.levels import colour_of

_LEAST_HEIGHT = 18  # In pixels, as are the sizes below. A row's text needs this much.
_HALF_WIDTHS = (30, 44)  # Of the sagittal picture, and of the coronal one with its ribs.
_GAP = 2
_DOT_RADIUS = 1.5
_ZOOMS = (0.75, 1.25)
_LONE_PITCH_MM = 30


def spineStrips(views: StraightViews, marks: tuple[Mark, ...]) -> list[Any]:
    """A QPixmap for each mark, from one disc to the next.

    All have one scale, so that a collapsed vertebra looks low, and a missed one shows.
    """
    if not marks:
        return []
    pixels = views.pixels(np.array([mark.position for mark in marks])) + 0.5
    rows = pixels[:, 0]
    pitches = np.diff(rows) if len(rows) > 1 else np.array([_LONE_PITCH_MM])
    zoom = float(np.clip(_LEAST_HEIGHT / max(np.quantile(pitches, 0.1), 1), *_ZOOMS))
    discs = np.r_[rows[0] - pitches[0] / 2, rows + np.append(pitches, pitches[-1])[: len(rows)] / 2]
    edges = np.rint(zoom * discs).astype(int).tolist()

    picture = Image.new("RGB", (2 * sum(_HALF_WIDTHS) + _GAP, round(zoom * len(views.sagittal))))
    draw = ImageDraw.Draw(picture)
    left = 0
    for grey, half, columns in zip(
        (views.sagittal, views.coronal), _HALF_WIDTHS, pixels.T[1:], strict=True
    ):
        start = grey.shape[1] / 2 - half / zoom
        box = (start, 0, start + 2 * half / zoom, len(grey))
        size = (2 * half, picture.height)
        picture.paste(Image.fromarray(grey).resize(size, Image.Resampling.BILINEAR, box), (left, 0))
        for mark, x, y in zip(marks, left + zoom * (columns - start), zoom * rows, strict=True):
            dot = (x - _DOT_RADIUS, y - _DOT_RADIUS, x + _DOT_RADIUS, y + _DOT_RADIUS)
            draw.ellipse(dot, colour_of(mark.level))
        left += 2 * half + _GAP

    strips = []
    for top, bottom in pairwise(edges):
        lacking = max(_LEAST_HEIGHT - (bottom - top), 0)  # Such a strip overlaps its neighbours.
        top -= lacking // 2
        strips.append(picture.crop((0, top, picture.width, bottom + (lacking + 1) // 2)))
    return [_pixmapOf(strip) for strip in strips]


def _pixmapOf(picture: Image.Image) -> Any:
    encoded = io.BytesIO()
    picture.save(encoded, "BMP")
    pixmap = qt.QPixmap()
    pixmap.loadFromData(qt.QByteArray(encoded.getvalue()), "BMP")
    return pixmap
