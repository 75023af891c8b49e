"""Names the vertebrae of a CT scan. Importing the package loads no library; calling it does."""

from __future__ import annotations

from os import PathLike
from typing import TYPE_CHECKING

from .version import __version__

if TYPE_CHECKING:
    from .labelling import Labelling
    from .reading import ScanSource


__all__ = ["__version__", "label_vertebrae"]


def label_vertebrae(
    scan: ScanSource,
    model: str | PathLike[str] | None = None,
    device: str = "auto",
    series: str | None = None,
) -> Labelling:
    """Labels an image file, a DICOM folder or a SimpleITK image.

    Raises `errors.UserError`, with a message for the user, if the scan or model cannot be used.
    """
    from .labeller import Labeller
    from .reading import read_scan

    return Labeller(model, device).label(read_scan(scan, series))
