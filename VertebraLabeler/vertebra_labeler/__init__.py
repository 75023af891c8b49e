"""Names and measures the vertebrae of a CT scan. Importing it loads no library; calling it does."""

from __future__ import annotations

from os import PathLike
from typing import TYPE_CHECKING

from .version import __version__

if TYPE_CHECKING:
    from .labelling import Labelling
    from .measuring.measurements import Measurements
    from .reading import ScanSource
    from .shared.base.volume import Centres


__all__ = ["__version__", "label_vertebrae", "measure_vertebrae"]


def label_vertebrae(
    scan: ScanSource,
    model: str | PathLike[str] | None = None,
    device: str = "auto",
    series: str | None = None,
) -> Labelling:
    """Finds and names the vertebrae of a CT scan.

    Args:
        scan: The path of an image file or a DICOM folder, or a SimpleITK image.
        model: The folder of a trained model. The default is the shipped one.
        device: "auto", "cpu", "cuda" or "mps".
        series: Which series to read, if a DICOM folder holds several.

    Returns:
        The vertebrae from the head down, with their centres in LPS millimetres.

    Raises:
        UserError: The scan, the model or the device cannot be used. The message says why.

    Example:
        >>> result = label_vertebrae("Resources/SpineAndBoneChestCT.nii.gz")
        >>> "T7" in result.centres
        True
    """
    from dataclasses import replace

    from .labeller import Labeller
    from .reading import open_scan

    labeller = Labeller(model, device)
    opened = open_scan(scan, series)
    return replace(labeller.label(opened.volume.reoriented()), note=opened.note)


def measure_vertebrae(
    scan: ScanSource,
    centres: Labelling | Centres | None = None,
    model: str | PathLike[str] | None = None,
    device: str = "auto",
    series: str | None = None,
) -> Measurements:
    """Measures the heights and density of each vertebra of a CT scan, and the spine's curves.

    Args:
        scan: The path of an image file or a DICOM folder, or a SimpleITK image.
        centres: The scan's `Labelling`, which keeps its doubts, or the LPS millimetres of vertebral
            bodies' centres by level, which count as sure. The default is to label the scan first.
        model: The folder of a trained model. The default is the shipped one.
        device: "auto", "cpu", "cuda" or "mps".
        series: Which series to read, if a DICOM folder holds several.

    Returns:
        A row for each vertebra from the head down, and the curves.

    Raises:
        UserError: The scan, the centres, the model or the device cannot be used.

    Example:
        >>> result = measure_vertebrae("Resources/SpineAndBoneChestCT.nii.gz")
        >>> [row.level for row in result.vertebrae if row.worth_a_look]
        []
    """
    from .measurer import Measurer
    from .reading import open_scan

    return Measurer(model, device).measure(open_scan(scan, series), centres)
