"""Masks the skeleton of a CT scan. Importing the package loads no library; calling it does."""

from __future__ import annotations

from os import PathLike
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from vertebra_labeler.reading import ScanSource

    from .bone_mask import BoneMask

__all__ = ["mask_bones"]


def mask_bones(
    scan: ScanSource,
    vertebrae: bool = False,
    model: str | PathLike[str] | None = None,
    device: str = "auto",
    series: str | None = None,
    bones: bool = False,
) -> BoneMask:
    """Masks the bones of a CT scan.

    Args:
        scan: The path of an image file or a DICOM folder, or a SimpleITK image.
        vertebrae: Whether to give each vertebra a segment of its own.
        model: The folder of a trained model. The default is the shipped one.
        device: "auto", "cpu", "cuda" or "mps".
        series: Which series to read, if a DICOM folder holds several.
        bones: Whether to give every bone a segment of its own, the vertebrae among them.

    Returns:
        A mask on the scan's own grid, indexed (slice, row, column) as the scan is stored.

    Raises:
        UserError: The scan, the model or the device cannot be used. The message says why.

    Example:
        >>> import SimpleITK as sitk
        >>> image = sitk.ReadImage("Resources/SpineAndBoneChestCT.nii.gz")
        >>> mask_bones(image[:, :, 50:70]).labels.voxels.shape
        (20, 256, 256)
    """
    from dataclasses import replace

    from vertebra_labeler.reading import open_scan

    from .masker import Masker

    masker = Masker(model, device)
    opened = open_scan(scan, series)
    return replace(masker.mask(opened.volume, vertebrae, bones=bones), note=opened.note)
