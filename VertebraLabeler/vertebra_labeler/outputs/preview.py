"""A picture of the two projections with the labels."""

import textwrap

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from vertebra_labeler.labelling import Labelling
from vertebra_labeler.shared.base.levels import colour_of
from vertebra_labeler.shared.base.volume import Volume

from .straight_views import StraightViews

_ZOOM = 2
_NAME_COLUMN = 110


def draw_labels(views: StraightViews, labelling: Labelling, zoom: float = _ZOOM) -> Image.Image:
    """The sagittal view, the names, then the coronal view. Doubt shows as a ring and a "?"."""
    height, width = (round(size * zoom) for size in views.sagittal.shape)
    names = round(_NAME_COLUMN * max(zoom, 1) / _ZOOM)
    picture = Image.new("RGB", (2 * width + names, height))
    for left, view in ((0, views.sagittal), (width + names, views.coronal)):
        picture.paste(
            Image.fromarray(view).resize((width, height), Image.Resampling.BILINEAR), (left, 0)
        )
    draw, font, radius = (
        ImageDraw.Draw(picture),
        ImageFont.load_default(6 + 6 * zoom),
        1.5 + 1.5 * zoom,
    )
    pixels = zoom * (views.pixels(np.array([v.position for v in labelling.vertebrae])) + 0.5)
    for vertebra, (y, sagittal, coronal) in zip(labelling.vertebrae, pixels, strict=True):
        colour = colour_of(vertebra.level)
        for x in (sagittal, width + names + coronal):
            draw.ellipse(
                (x - radius, y - radius, x + radius, y + radius),
                colour if vertebra.sure else None,
                colour,
                2,
            )
        draw.text(
            (width + names / 2, y), vertebra.level + " ?" * (not vertebra.sure), colour, font, "mm"
        )
    return picture


def draw_preview(scan: Volume, labelling: Labelling) -> Image.Image:
    """The labelled views above a caption."""
    picture = Image.new("RGB", (590, 0))
    if labelling.evidence:
        picture = draw_labels(StraightViews(scan, labelling.evidence), labelling)
    caption = textwrap.wrap(labelling.summary(), 75)
    page = picture.crop((0, 0, picture.width, picture.height + 20 * len(caption) + 16))
    ImageDraw.Draw(page).text(
        (8, picture.height + 8), "\n".join(caption), "white", ImageFont.load_default(15)
    )
    return page
