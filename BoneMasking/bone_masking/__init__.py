"""Masks the skeleton of a CT scan. Importing the package loads no library; calling it does."""

from __future__ import annotations

from os import PathLike
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from vertebra_labeler.reading import ScanSource

    from .bone_mask import BoneMask


def mask_bones(
    scan: ScanSource,
    vertebrae: bool = False,
    model: str | PathLike[str] | None = None,
    device: str = "auto",
    series: str | None = None,
) -> BoneMask:
    """Masks an image file, a DICOM folder or a SimpleITK image, on its own grid.

    Raises `vertebra_labeler.errors.UserError` if the scan or model cannot be used.
    """
    from vertebra_labeler.reading import open_scan

    from .masker import Masker

    return Masker(model, device).mask(open_scan(scan, series).volume, vertebrae)
