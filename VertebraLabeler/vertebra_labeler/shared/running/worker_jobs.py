"""What both engines' jobs for the worker share. A scan arrives as an .npy file and its affine."""

import hashlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from vertebra_labeler.errors import ScanError
from vertebra_labeler.shared.base.corpus_names import SCAN_FILE
from vertebra_labeler.shared.base.files import replacing
from vertebra_labeler.shared.base.scan_checks import check_grid, check_hounsfield
from vertebra_labeler.shared.base.volume import Volume

Progress = Callable[[float], None]
Matrix = list[list[float]]


@contextmanager
def training_case(corpus: Path, scan: Volume) -> Iterator[tuple[Path, Path]]:
    """Writes the scan. Gives the case's folder, and where to put its labels meanwhile.

    It is named after the voxels, so that saving a scan again adds to its case.
    """
    from vertebra_labeler.reading.image_files import write_image_file

    digest = hashlib.sha256()
    for plane in scan.voxels:
        digest.update(plane.tobytes())
    folder = corpus / "scans" / f"case-{digest.hexdigest()[:12]}"
    # Training passes over a hidden folder, so a cancelled job leaves the corpus usable.
    partial = folder if folder.exists() else folder.with_name(f".{folder.name}")
    with replacing(partial / SCAN_FILE) as scratch:
        write_image_file(scratch, scan)
    yield folder, partial
    partial.rename(folder)


def load_scan(voxels: str, affine: Matrix) -> Volume:
    array = np.load(voxels)  # Not mapped: Windows could not delete the file on Cancel.
    try:
        scan = Volume(array, np.array(affine))
        check_grid(array.shape[:3], scan.spacing, array[0, 0, 0].size)
        check_hounsfield(scan)
    except ScanError as error:
        raise ScanError(f"cannot use this volume: {error}") from error
    return scan
