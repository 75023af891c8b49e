"""One page for the report: the labelled spine, the table, and what was found. No torch.

It names no patient, so that it can be shared. Its secondary capture has them in its header.
"""

from functools import cache
from typing import TYPE_CHECKING

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from vertebra_labeler.measuring.acquisition import kvp_of, spacing_of
from vertebra_labeler.measuring.measurements import Measurement, Measurements
from vertebra_labeler.measuring.sentences import findings_of, on_levels, review_status, shown_level
from vertebra_labeler.measuring.sites import sites_of
from vertebra_labeler.shared.base.levels import BLUE, ORANGE
from vertebra_labeler.shared.base.volume import Array, Volume
from vertebra_labeler.version import __version__

from .curved_views import CurvedView

if TYPE_CHECKING:
    from vertebra_labeler.reading import Scan

Colour = tuple[int, int, int]
DOTS_PER_INCH = 200
_PAGE = 2339, 1654  # A4 on its side. All sizes below are in pixels.
_MARGIN = 70
_TOP = 170
_PICTURES = 940, 1370
_NAME_COLUMN = 80
_NAME_GAP_MM = 5
_LARGEST_ZOOM = 6.0  # Pixels in a millimetre.
_TEXT_LEFT = 1060
_ROW_HEIGHTS = 32, 46  # For a whole spine, and for a short one.
_TABLE_HEIGHT = 800
_TITLE, _TEXT, _SMALL = 46, 25, 21  # Font sizes.
_INK, _GREY, _STRIPE, _FLAG = "#111111", "#555555", "#f0f0f0", "#ffd98a"
_WHITE, _REGION_COLOUR = (255, 255, 255), (0, 200, 140)
# Each column's two lines of heading, and where its right edge is.
_COLUMNS = (
    ("Slice", "", 160),
    ("Ant.", "mm", 250),
    ("Middle", "mm", 345),
    ("Post.", "mm", 425),
    ("Loss", "%", 500),
    ("Genant", "band", 595),
    ("Density", "HU", 695),
)
_NOTE_LEFT = 725
_LEGEND = (
    "Lines show the heights, and rings where density was taken. A level with a question mark is "
    "doubtful. Genant's bands begin at 20, 25 and 40% of height loss: they are measurements to "
    "check, not a diagnosis. Contrast and kVp change density."
)


def draw_page(measurements: Measurements, scan: "Scan", reviewed: bool = False) -> Image.Image:
    """The page, in RGB at `DOTS_PER_INCH`."""
    page = Image.new("RGB", _PAGE, "white")
    draw = ImageDraw.Draw(page)
    right, bottom = _PAGE[0] - _MARGIN, _PAGE[1] - _MARGIN
    draw.text((_MARGIN, _MARGIN), "Vertebral measurements", _INK, _font(_TITLE))
    status = "Levels reviewed" if reviewed else "Levels not reviewed"
    draw.text((right, _MARGIN + 10), status, _INK, _font(34), anchor="ra")
    draw.text((_MARGIN, bottom), _footer(measurements, scan), _GREY, _font(_SMALL), anchor="lm")
    paragraphs = [on_levels(measurements.labelling, reviewed)]
    top = _TOP
    if measurements.vertebrae:
        page.paste(_labelled_views(measurements, scan.volume, reviewed), (_MARGIN, _TOP))
        top = _draw_table(draw, measurements.vertebrae, reviewed) + _TEXT
        paragraphs = [*findings_of(measurements, reviewed), *paragraphs, review_status(reviewed)]
    paragraphs.append(scan.note)
    legend = _wrapped(_LEGEND, _SMALL)
    legend_top = _TOP + _PICTURES[1] - len(legend) * _line_height(_SMALL)
    _draw_paragraphs(draw, [each for each in paragraphs if each], top, legend_top)
    _draw_lines(draw, legend, legend_top, _SMALL, _GREY)
    return page


def _footer(measurements: Measurements, scan: "Scan") -> str:
    pixel, between_slices = spacing_of(scan)
    voltage = f", {kvp:g} kVp" if (kvp := kvp_of(scan)) else ""
    return (
        f"Pixels of {pixel:.2f} mm, slices {between_slices:.2f} mm apart{voltage}. SpineAndBone "
        f"{__version__}, model {measurements.model}. Research software, not a medical "
        "device."
    )


def _labelled_views(measurements: Measurements, scan: Volume, reviewed: bool) -> Image.Image:
    """The sagittal view, the names, and the coronal view."""
    sites = sites_of(measurements.labelling)
    centres = np.array([site.centre for site in sites])
    sagittal, coronal = (CurvedView(centres, np.array(sites[0].left), s) for s in (True, False))
    width_mm, height_mm = sagittal.size_mm[0] + coronal.size_mm[0], sagittal.size_mm[1]
    zoom = min((_PICTURES[0] - _NAME_COLUMN) / width_mm, _PICTURES[1] / height_mm, _LARGEST_ZOOM)
    side, front = sagittal.picture(scan, zoom), coronal.picture(scan, zoom)
    on_side, on_front = ImageDraw.Draw(side), ImageDraw.Draw(front)
    for row, site, centre in zip(measurements.vertebrae, sites, centres, strict=True):
        _draw_marks(on_side, row, sagittal, zoom)
        # In a steep curve, a name that is level with a body seems to be its neighbour's.
        x, y = zoom * sagittal.place_of(centre - (0.6 * site.pitch + _NAME_GAP_MM) * site.frame[1])
        _draw_on_picture(on_side, (x, y), shown_level(row, reviewed), _colour_of(row), "rm")
        x, y = zoom * coronal.place_of(centre)
        on_front.ellipse((x - 4, y - 4, x + 4, y + 4), _colour_of(row))
    _draw_cobb_lines(on_front, measurements, coronal, zoom)
    for draw, picture, sides in ((on_side, side, "AP"), (on_front, front, "RL")):
        _draw_on_picture(draw, (8, 6), sides[0], _WHITE, "la")
        _draw_on_picture(draw, (picture.width - 8, 6), sides[1], _WHITE, "ra")

    views = Image.new("RGB", (side.width + _NAME_COLUMN + front.width, side.height))
    views.paste(side)
    views.paste(front, (side.width + _NAME_COLUMN, 0))
    draw = ImageDraw.Draw(views)
    for row, (_, y) in zip(measurements.vertebrae, zoom * sagittal.place_of(centres), strict=True):
        place = side.width + _NAME_COLUMN / 2, y
        _draw_on_picture(draw, place, shown_level(row, reviewed), _colour_of(row), "mm")
    return views


def _draw_on_picture(
    draw: ImageDraw.ImageDraw, place: tuple[float, float], text: str, colour: Colour, anchor: str
) -> None:
    draw.text(place, text, colour, _font(_TEXT), anchor, stroke_width=2, stroke_fill="black")


def _colour_of(row: Measurement) -> Colour:
    return ORANGE if row.worth_a_look else BLUE


def _draw_marks(draw: ImageDraw.ImageDraw, row: Measurement, view: CurvedView, zoom: float) -> None:
    """Only what stands behind a number in the table is drawn."""
    if row.body and not row.no_heights:
        for line in row.body.lines:
            _draw_path(draw, zoom * view.place_of(np.array(line)), _colour_of(row))
    if row.body and row.body.region and not row.no_density:
        ring = zoom * view.place_of(row.body.region.ring(1, 2))
        _draw_path(draw, np.vstack([ring, ring[:1]]), _REGION_COLOUR)


def _draw_cobb_lines(
    draw: ImageDraw.ImageDraw, measurements: Measurements, view: CurvedView, zoom: float
) -> None:
    if not (cobb := measurements.cobb):
        return
    for level, is_lower in ((cobb.upper, False), (cobb.lower, True)):
        body = measurements[level].body
        if body and body.lines:
            normal = np.array(body.lower_normal if is_lower else body.upper_normal)
            along = np.cross(normal, view.through) * body.site.pitch * 1.3
            middle = np.array(body.lines[1][is_lower])
            _draw_path(draw, zoom * view.place_of(np.array([middle - along, middle + along])), BLUE)


def _draw_path(draw: ImageDraw.ImageDraw, points: Array, colour: Colour) -> None:
    draw.line(points.ravel().tolist(), colour, width=2)


def _draw_table(draw: ImageDraw.ImageDraw, rows: tuple[Measurement, ...], reviewed: bool) -> int:
    """Returns where the table ends."""
    font, small, right = _font(_TEXT), _font(_SMALL), _PAGE[0] - _MARGIN
    draw.text((_TEXT_LEFT + 8, _TOP), "Level", _INK, font)
    for name, unit, edge in _COLUMNS:
        draw.text((_TEXT_LEFT + edge, _TOP), name, _INK, font, anchor="ra")
        draw.text((_TEXT_LEFT + edge, _TOP + 30), unit, _GREY, small, anchor="ra")
    top = _TOP + 64
    draw.line((_TEXT_LEFT, top - 2, right, top - 2), _INK, 2)
    height = int(np.clip(_TABLE_HEIGHT // len(rows), *_ROW_HEIGHTS))
    for number, row in enumerate(rows):
        if row.worth_a_look or number % 2:
            fill = _FLAG if row.worth_a_look else _STRIPE
            draw.rectangle((_TEXT_LEFT, top, right, top + height - 1), fill)
        middle = top + height / 2
        draw.text((_TEXT_LEFT + 8, middle), shown_level(row, reviewed), _INK, font, anchor="lm")
        for cell, (*_, edge) in zip(_cells(row), _COLUMNS, strict=True):
            draw.text((_TEXT_LEFT + edge, middle), cell, _INK, font, anchor="rm")
        room = right - _TEXT_LEFT - _NOTE_LEFT
        fitting = _font(min(_SMALL, int(_SMALL * room / max(small.getlength(row.note), 1))))
        draw.text((_TEXT_LEFT + _NOTE_LEFT, middle), row.note, _GREY, fitting, anchor="lm")
        top += height
    return top


def _cells(row: Measurement) -> list[str]:
    heights = row.height_anterior_mm, row.height_middle_mm, row.height_posterior_mm
    numbers = [
        (row.slice_number, 0),
        *((height, 1) for height in heights),
        (row.height_loss_percent, 0),
        (row.genant_grade or None, 0),
        (row.trabecular_hu, 0),
    ]
    return ["" if value is None else f"{value:.{decimals}f}" for value, decimals in numbers]


def _draw_paragraphs(
    draw: ImageDraw.ImageDraw, paragraphs: list[str], top: int, bottom: int
) -> None:
    """Draws them in the largest size that fits, so that nothing is ever left out."""
    for size in range(_TEXT + 2, 7, -1):
        wrapped = [_wrapped(paragraph, size) for paragraph in paragraphs]
        heights = [len(lines) * _line_height(size) + size // 2 for lines in wrapped]
        if sum(heights) <= bottom - top:
            break
    for lines, height in zip(wrapped, heights, strict=True):
        _draw_lines(draw, lines, top, size, _INK)
        top += height


def _draw_lines(draw: ImageDraw.ImageDraw, lines: list[str], top: int, size: int, ink: str) -> None:
    for number, line in enumerate(lines):
        draw.text((_TEXT_LEFT, top + number * _line_height(size)), line, ink, _font(size))


def _wrapped(text: str, size: int) -> list[str]:
    lines = [""]
    for word in text.split():
        longer = f"{lines[-1]} {word}".lstrip()
        if _font(size).getlength(longer) <= _PAGE[0] - _MARGIN - _TEXT_LEFT:
            lines[-1] = longer
        else:
            lines.append(word)
    return lines


def _line_height(size: int) -> int:
    return round(1.3 * size)


@cache
def _font(size: int) -> ImageFont.FreeTypeFont | ImageFont.ImageFont:
    return ImageFont.load_default(size)
