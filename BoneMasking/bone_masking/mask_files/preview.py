"""A picture of a mask: two projections, and slices through the scan."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from PIL import Image, ImageDraw, ImageFont
from scipy import ndimage

from bone_masking.bone_mask import BoneMask
from bone_masking.bone_names import SACRUM_LEVEL
from bone_masking.supervoxels.grid import SOLID_HU, box_of, subsampled
from vertebra_labeler.shared.base.volume import AIR_HU, Array, Volume

_HEIGHT = 560  # In pixels, as are the next five.
_LINE_HEIGHT = 22
_SWATCH = 12
_RING_RADIUS = 11
_MOST_AXIAL_WIDTH = 300
_FONT_SIZE = 14
_MOST_RINGS = 5
_BODY_SHARE = 0.3  # So much of a vertebra, from the front, is surely its body.
_RING_COLOUR = "#ff4040"
_VOXEL_MM = 1.5  # Finer scans are thinned out to about this.
_DENSE_HU = 250
_OPAQUE_MM = 18  # So much bone stops about two thirds of a projection's light.
_GAMMA = 0.7  # Brightens thin bones, such as the ribs.
_LEFT_OUT_COLOUR = np.array([0.15, 0.35, 0.9])
_WARM_TINT = np.array([1, 0.85, 0.45])  # Sets a pale segment off from white bone.
_PALE = 0.55  # The least of its red, green and blue.
_WINDOW_HU = (-250, 800)
_AXIAL, _CORONAL, _SAGITTAL = range(3)  # The axis that each view looks along.


def draw_preview(scan: Volume, mask: BoneMask, stops: Sequence[Array] = ()) -> Image.Image:
    """A page with the mask from the front and the side, a sagittal slice, and three axial ones.

    The projections show dense voxels that were left out in blue. They ring the first `stops` of a
    review, which are in LPS millimetres. A legend and the mask's summary lie below.
    """
    scan, labels = _reduced(scan), _reduced(mask.labels)
    solid = scan.voxels > SOLID_HU
    if solid.any():
        scan, labels = (volume.cropped(*box_of(solid, 2)) for volume in (scan, labels))
    palette = np.zeros((256, 3))
    for segment in mask.segments:
        palette[segment.label] = segment.colour
    front, side, sagittal, *axials = _views(scan, labels.voxels, palette)

    width = front.width + side.width + sagittal.width + axials[0].width
    font = ImageFont.load_default(_FONT_SIZE)
    caption = _caption(mask, len(stops), width, font)
    page = Image.new("RGB", (width, _HEIGHT + caption.height))
    for left, view in ((0, front), (front.width, side), (front.width + side.width, sagittal)):
        page.paste(view, (left, 0))
    for number, view in enumerate(axials):
        page.paste(view, (width - view.width, number * _HEIGHT // len(axials)))
    draw = ImageDraw.Draw(page)

    def write(x: float, y: float, text: str, colour: str) -> None:
        draw.text((x, y), text, colour, font, "rm", stroke_width=2, stroke_fill="black")

    # Each vertebra's name goes just in front of its body, in the view from the side.
    boxes = ndimage.find_objects(labels.voxels, 255)
    for segment in mask.segments:
        if segment.level and (box := boxes[segment.label - 1]):
            up, back, _ = np.nonzero(labels.voxels[box] == segment.label)
            body = back <= np.quantile(back, 1 if segment.level == SACRUM_LEVEL else _BODY_SHARE)
            x = front.width + (box[1].start + back.min()) * side.width / scan.shape[1] - 4
            y = side.height * (1 - (box[0].start + up[body].mean() + 0.5) / scan.shape[0])
            write(x, y, segment.name, "white")
    for number, stop in enumerate(stops[:_MOST_RINGS], 1):
        up, back, across = (scan.to_index(stop) + 0.5) / scan.shape
        y = front.height * (1 - up)
        for x in (across * front.width, front.width + back * side.width):
            _draw_ring(draw, x, y, _RING_RADIUS)
            write(x - _RING_RADIUS - 2, y, str(number), _RING_COLOUR)
    page.paste(caption, (0, _HEIGHT))
    return page


def _draw_ring(draw: ImageDraw.ImageDraw, x: float, y: float, radius: float) -> None:
    draw.ellipse((x - radius, y - radius, x + radius, y + radius), None, _RING_COLOUR, 2)


def _legend(mask: BoneMask, stops: int) -> dict[str, list[tuple[float, ...]]]:
    """The colours that each entry stands for. The entry for the rings has none."""
    entries: dict[str, list[tuple[float, ...]]] = {}
    for segment in mask.segments:
        name = "Vertebra" if segment.level else (segment.kind or segment.name).capitalize()
        if segment.colour not in entries.setdefault(name, []):
            entries[name].append(segment.colour)
    entries[f"Left out, over {_DENSE_HU} HU"] = [tuple(_LEFT_OUT_COLOUR)]
    if stops:
        entries[f"To review: {min(stops, _MOST_RINGS)} of {stops} ringed"] = []
    return entries


def _caption(mask: BoneMask, stops: int, width: int, font: Any) -> Image.Image:
    """The legend and then the summary, in as many lines as they need."""
    items = [(f"{name}    ", colours, True) for name, colours in _legend(mask, stops).items()]
    items += [(f"{word} ", [], False) for word in mask.summary().split()]
    caption = Image.new("RGB", (width, _LINE_HEIGHT * (len(items) + 1)))
    draw = ImageDraw.Draw(caption)
    x, y, was_entry = _SWATCH, _LINE_HEIGHT * 3 // 4, True
    for text, colours, is_entry in items:
        mark = _SWATCH * max(len(colours), 1) + _SWATCH // 2 if is_entry else 0
        length = mark + round(draw.textlength(text, font))
        if x + length > width or is_entry != was_entry:
            x, y = _SWATCH, y + _LINE_HEIGHT
        for number, colour in enumerate(colours):
            left, top = x + number * _SWATCH, y - _SWATCH // 2
            fill = tuple(round(255 * channel) for channel in colour)
            draw.rectangle((left, top, left + _SWATCH - 1, top + _SWATCH), fill)
        if is_entry and not colours:
            _draw_ring(draw, x + _SWATCH / 2, y, _SWATCH / 2)
        draw.text((x + mark, y), text, "white", font, "lm")
        x, was_entry = x + length, is_entry
    return caption.crop((0, 0, width, y + _LINE_HEIGHT * 3 // 4))


def _reduced(volume: Volume) -> Volume:
    """The volume, reoriented and thinned out."""
    volume = subsampled(volume.reoriented(), _VOXEL_MM)
    return volume.with_voxels(np.nan_to_num(volume.voxels, nan=AIR_HU))


def _views(scan: Volume, labels: Array, palette: Array) -> list[Image.Image]:
    """The two projections, the sagittal slice with most bone, and the axial slices."""
    extent = scan.shape * scan.spacing
    # A short scan is not stretched to the full height, which would make the page very wide.
    zoom = _HEIGHT / max(extent[0], 0.8 * extent.max())
    height, depth, width = np.maximum(np.round(extent * zoom), 1).astype(int).tolist()
    shrink = min(_HEIGHT / 3 / depth, _MOST_AXIAL_WIDTH / width)
    axial_size = max(int(width * shrink), 1), max(int(depth * shrink), 1)
    midline = int((labels > 0).sum((0, 1)).argmax())
    head_up = [
        (_projection(scan, labels, palette, _CORONAL), width),
        (_projection(scan, labels, palette, _SAGITTAL), depth),
        (_tinted(scan, labels, palette, _SAGITTAL, midline), depth),
    ]
    views = [_picture(colours[::-1], (across, height)) for colours, across in head_up]
    for quarters in (3, 2, 1):
        colours = _tinted(scan, labels, palette, _AXIAL, len(labels) * quarters // 4)
        views.append(_picture(colours, axial_size))
    return views


def _projection(scan: Volume, labels: Array, palette: Array, axis: int) -> Array:
    """The colours of the mask and of what it left out, seen along an axis."""

    def opacity(voxels: Array) -> Array:
        return 1 - np.exp(-voxels.sum(axis) * scan.spacing[axis] / _OPAQUE_MM)[..., None]

    # Vertebrae have the lower numbers, and show through the other bones.
    named = np.where(labels > 0, labels, 255).min(axis)
    left_out = opacity((scan.voxels > _DENSE_HU) & (labels == 0))
    bone = opacity(labels > 0) ** _GAMMA * palette[named]
    return bone * (1 - left_out / 2) + left_out * _LEFT_OUT_COLOUR


def _tinted(scan: Volume, labels: Array, palette: Array, axis: int, index: int) -> Array:
    """The colours of one slice: grey, with the segments' colours over it."""
    grey = np.interp(np.take(scan.voxels, index, axis), _WINDOW_HU, (0, 1))[..., None]
    plane = np.take(labels, index, axis)
    tints = np.where(palette.min(1, keepdims=True) > _PALE, palette * _WARM_TINT, palette)
    tint = np.where(plane[..., None] > 0, tints[plane], grey)
    return (grey + tint) / 2


def _picture(colours: Array, size: tuple[int, int]) -> Image.Image:
    pixels = (255 * colours.clip(0, 1)).astype(np.uint8)
    return Image.fromarray(pixels).resize(size, Image.Resampling.BILINEAR)
