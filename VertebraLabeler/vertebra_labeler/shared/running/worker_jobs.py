"""What both engines' jobs for the worker share. A scan arrives as an .npy file and its affine."""

from collections.abc import Callable
from pathlib import Path

import numpy as np

from vertebra_labeler.errors import ScanError
from vertebra_labeler.shared.base.scan_checks import check_grid, check_hounsfield
from vertebra_labeler.shared.base.volume import Array, Volume

Progress = Callable[[float], None]
Matrix = list[list[float]]


def take_array(path: str) -> Array:
    """Reads an array, and deletes its file at once, so that a kill leaves no image behind."""
    array = np.load(path)
    Path(path).unlink()
    return array


def load_scan(voxels: str, affine: Matrix) -> Volume:
    """The job's scan. Raises ScanError if it is not a CT."""
    array = take_array(voxels)
    try:
        scan = Volume(array, np.array(affine))
        check_grid(array.shape[:3], scan.spacing, array[0, 0, 0].size)
        check_hounsfield(scan)
    except ScanError as error:
        raise ScanError(f"cannot use this volume: {error}") from error
    return scan
