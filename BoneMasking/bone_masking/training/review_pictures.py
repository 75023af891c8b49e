"""A picture of what a training case will teach, with the millimetres that a review file needs."""

from pathlib import Path

from PIL import ImageDraw

from bone_masking.bone_mask import BoneMask
from bone_masking.mask_files.preview import draw_preview
from vertebra_labeler.shared.base.files import replacing
from vertebra_labeler.shared.fitting.cache import decoded

from .examples import Example, Tissue


def save_review_picture(folder: Path, example: Example) -> None:
    if not example.tissues:
        return
    bone = example.tissues.with_voxels((example.tissues.voxels == Tissue.BONE).view("u1"))
    picture = draw_preview(decoded(example.scan), BoneMask(bone))
    corners = example.scan.corners()
    spans = zip("LPS", corners.min(0), corners.max(0), strict=True)
    extent = ", ".join(f"{axis} {low:.0f} to {high:.0f}" for axis, low, high in spans)
    ImageDraw.Draw(picture).text((8, 4), f"{example.case.name} ({example.source}): {extent}")
    with replacing(folder / f"{example.case.name}.png") as scratch:
        picture.save(scratch)
