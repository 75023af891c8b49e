"""What a table says of the scan itself: slice numbers, spacing and tube voltage."""

from collections.abc import Sequence
from contextlib import suppress
from typing import TYPE_CHECKING

import numpy as np

from vertebra_labeler.constraints import Position
from vertebra_labeler.shared.base.volume import Volume

if TYPE_CHECKING:
    from vertebra_labeler.reading import Scan

_KVP_TAG = "0018|0060"


def slice_numbers(scan: "Scan | Volume", positions: Sequence[Position]) -> list[int | None]:
    """The number that a viewer shows for the slice through each position, if it is in the scan."""
    points = np.reshape(positions, (-1, 3))
    volume, slices = (scan, ()) if isinstance(scan, Volume) else (scan.volume, scan.slices)
    if slices:
        from vertebra_labeler.reading.dicom.slices import heights_of

        shown = [each.order[0] if each.frame is None else each.frame + 1 for each in slices]
        if len(set(shown)) < len(shown):  # An anonymiser has removed the numbers.
            shown = list(range(1, len(shown) + 1))
        heights = points @ slices[0].affine[:3, 0]
        numbers = np.take(shown, np.abs(heights[:, None] - heights_of(slices)).argmin(1))
    else:
        numbers = np.rint(volume.to_index(points)[:, _axial_axis(volume)]) + 1
    is_inside = volume.depth_of(points).min(1, initial=np.inf) >= 0
    return [int(n) if inside else None for n, inside in zip(numbers, is_inside, strict=True)]


def spacing_of(scan: "Scan") -> tuple[float, float]:
    """The millimetres between pixels, along the coarser side, and between slices."""
    spacing = scan.volume.spacing.round(3).tolist()
    between_slices = spacing.pop(0 if scan.slices else _axial_axis(scan.volume))
    return max(spacing), between_slices


def kvp_of(scan: "Scan") -> float | None:
    """The tube voltage, if the scan is a DICOM series that states it."""
    from vertebra_labeler.reading.dicom.files import dicom_reader, read_dataset

    for first in scan.slices[:1]:
        with suppress(RuntimeError, ValueError, TypeError, AttributeError, StopIteration):
            if first.frame is None:  # ITK is loaded already, and pydicom is slow to import.
                reader = dicom_reader(first.path)
                reader.ReadImageInformation()
                return float(reader.GetMetaData(_KVP_TAG))
            header = read_dataset(first.path)
            return float(next(each.value for each in header.iterall() if each.keyword == "KVP"))
    return None


def _axial_axis(volume: Volume) -> int:
    """The axis whose slices are nearest to axial. An image file may be stored in any order."""
    return int(np.abs(volume.affine[2, :3] / volume.spacing).argmax())
