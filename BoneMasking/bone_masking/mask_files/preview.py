"""A picture of a mask: two projections, and slices through the scan."""

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from bone_masking.bone_mask import BoneMask
from bone_masking.supervoxels.grid import SOLID_HU, box_of
from vertebra_labeler.shared.base.volume import AIR_HU, Array, Volume

_HEIGHT = 560
_DENSE_HU = 250
_LEFT_OUT_COLOUR = np.array([0.15, 0.35, 0.9])
_WINDOW_HU = (-250, 800)


def draw_preview(scan: Volume, mask: BoneMask) -> Image.Image:
    """From the front and the side, with dense voxels that were left out in blue; then slices."""
    scan, labels = _reduced(scan), _reduced(mask.labels)
    solid = scan.voxels > SOLID_HU
    if solid.any():
        scan, labels = (volume.cropped(*box_of(solid, 2)) for volume in (scan, labels))
    palette = np.zeros((256, 3))
    for segment in mask.segments:
        palette[segment.label] = segment.colour
    zoom = _HEIGHT / max(scan.shape[0] * scan.spacing[0], 0.8 * (scan.shape * scan.spacing).max())
    pixels = np.maximum(np.round(scan.shape * scan.spacing * zoom), 1).astype(int)
    bone = labels.voxels > 0

    def cut(axis: int, index: int, size: Array) -> Image.Image:
        grey, marks = (np.take(volume.voxels, index, axis) for volume in (scan, labels))
        return _picture(_tinted(grey, marks, palette), size, flip=axis > 0)

    front, side = (
        _picture(_projection(scan, labels.voxels, palette, axis), pixels[[0, 3 - axis]], True)
        for axis in (1, 2)
    )
    sagittal = cut(2, int(bone.sum((0, 1)).argmax()), pixels[:2])
    axial_size = np.maximum(pixels[1:] * min(_HEIGHT / 3 / pixels[1], 300 / pixels[2]), 1)
    axials = [cut(0, len(bone) * n // 4, axial_size.astype(int)) for n in (3, 2, 1)]

    page = Image.new("RGB", (front.width + 2 * side.width + axials[0].width, _HEIGHT + 30))
    for left, view in ((0, front), (front.width, side), (front.width + side.width, sagittal)):
        page.paste(view, (left, 0))
    for number, view in enumerate(axials):
        page.paste(view, (page.width - view.width, number * _HEIGHT // 3))
    draw, font = ImageDraw.Draw(page), ImageFont.load_default(14)
    for segment in mask.segments[1:]:
        if len(index := np.argwhere(labels.voxels == segment.label)):
            x = front.width + index[:, 1].min() * side.width / scan.shape[1] - 4
            y = side.height * (1 - (index[:, 0].mean() + 0.5) / scan.shape[0])
            draw.text(
                (x, y), segment.name, "white", font, "rm", stroke_width=2, stroke_fill="black"
            )
    draw.text((8, _HEIGHT + 6), mask.summary(), "white", font)
    return page


def _reduced(volume: Volume) -> Volume:
    volume = volume.reoriented()
    steps = np.maximum(1.5 // volume.spacing, 1).astype(int)
    voxels = volume.voxels[tuple(slice(None, None, step) for step in steps)]
    return Volume(np.nan_to_num(voxels, nan=AIR_HU), volume.affine * [*steps, 1])


def _projection(scan: Volume, labels: Array, palette: Array, axis: int) -> Array:
    def opacity(voxels: Array) -> Array:
        return 1 - np.exp(-voxels.sum(axis) * scan.spacing[axis] / 18)[..., None]

    # Vertebrae have the lower numbers, and show through the other bones.
    named = np.where(labels > 0, labels, 255).min(axis)
    left_out = opacity((scan.voxels > _DENSE_HU) & (labels == 0))
    return (
        opacity(labels > 0) ** 0.7 * palette[named] * (1 - left_out / 2)
        + left_out * _LEFT_OUT_COLOUR
    )


def _tinted(hounsfield: Array, labels: Array, palette: Array) -> Array:
    grey = np.interp(hounsfield, _WINDOW_HU, (0, 1))[..., None]
    tint = np.where(labels[..., None] > 0, palette[labels] * [1, 0.85, 0.45], grey)
    return (grey + tint) / 2


def _picture(colours: Array, size: Array, flip: bool) -> Image.Image:
    pixels = (255 * colours.clip(0, 1)).astype(np.uint8)[:: -1 if flip else 1]
    return Image.fromarray(pixels).resize((int(size[1]), int(size[0])), Image.Resampling.BILINEAR)
