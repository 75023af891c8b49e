"""A picture of the two projections with the labels."""

import textwrap

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from vertebra_labeler.labelling import Labelling
from vertebra_labeler.shared.base.levels import colour_of
from vertebra_labeler.shared.base.volume import Volume

from .straight_views import StraightViews

_ZOOM = 2
_NAME_COLUMN = 130  # In pixels, as are the sizes below.
_EMPTY_WIDTH = 610
_MARGIN = 8
_FONT_SIZE = 15
_LINE_HEIGHT = 20
_LETTERS_PER_LINE = 75


def draw_labels(views: StraightViews, labelling: Labelling, zoom: float = _ZOOM) -> Image.Image:
    """The sagittal view, the names, then the coronal view.

    Doubt shows as a ring and a "?". A vertebra that the scan's edge cuts is called partial.
    """
    height, width = (round(size * zoom) for size in views.sagittal.shape)
    names = round(_NAME_COLUMN * max(zoom, 1) / _ZOOM)
    picture = Image.new("RGB", (2 * width + names, height))
    for left, view in ((0, views.sagittal), (width + names, views.coronal)):
        picture.paste(
            Image.fromarray(view).resize((width, height), Image.Resampling.BILINEAR), (left, 0)
        )
    draw = ImageDraw.Draw(picture)
    font = ImageFont.load_default(6 + 6 * zoom)
    radius = 1.5 + 1.5 * zoom
    pixels = zoom * (views.pixels(np.array([v.position for v in labelling.vertebrae])) + 0.5)
    for vertebra, (y, sagittal, coronal) in zip(labelling.vertebrae, pixels, strict=True):
        colour = colour_of(vertebra.level)
        for x in (sagittal, width + names + coronal):
            box = (x - radius, y - radius, x + radius, y + radius)
            draw.ellipse(box, fill=colour if vertebra.sure else None, outline=colour, width=2)
        name = vertebra.level if vertebra.sure else f"{vertebra.level} ?"
        if vertebra.partial:
            name += " partial"
        draw.text((width + names / 2, y), name, colour, font, anchor="mm")
    return picture


def draw_preview(scan: Volume, labelling: Labelling) -> Image.Image:
    """The labelled views above a caption."""
    picture = Image.new("RGB", (_EMPTY_WIDTH, 0))
    if labelling.evidence:
        picture = draw_labels(StraightViews(scan, labelling.evidence), labelling)
    caption = textwrap.wrap(labelling.summary(), _LETTERS_PER_LINE)
    height = picture.height + _LINE_HEIGHT * len(caption) + 2 * _MARGIN
    page = picture.crop((0, 0, picture.width, height))
    corner = (_MARGIN, picture.height + _MARGIN)
    font = ImageFont.load_default(_FONT_SIZE)
    ImageDraw.Draw(page).text(corner, "\n".join(caption), "white", font)
    return page
