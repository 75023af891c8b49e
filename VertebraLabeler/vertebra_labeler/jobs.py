"""The labeller's jobs for the worker. A scan arrives as an .npy file and its affine."""

from __future__ import annotations

import hashlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from .errors import ScanError
from .labelling import Labelling, Vertebra
from .outputs.markups import write_markups
from .shared.base.corpus import CENTRES_FILE, SCAN_FILE
from .shared.base.files import replacing
from .shared.base.model_files import kept_loaded
from .shared.base.scan_checks import check_grid, check_hounsfield
from .shared.base.volume import Volume

Progress = Callable[[float], None]
Matrix = list[list[float]]


def gather_evidence(
    progress: Progress, voxels: str, affine: Matrix, model: str | None, device: str
) -> str | None:
    """The evidence as JSON, or None for a scan without a spine."""
    progress(0.1)
    scan = load_scan(voxels, affine).reoriented()
    from .labeller import Labeller

    labeller = kept_loaded(Labeller, Path(model) if model else None, device)
    progress(0.6)
    evidence = labeller.gather_evidence(scan)
    return evidence.to_json() if evidence else None


def save_training_case(
    progress: Progress, voxels: str, affine: Matrix, centres: dict[str, list[float]], corpus: str
) -> str:
    scan = load_scan(voxels, affine).reoriented()
    progress(0.2)
    vertebrae = tuple(Vertebra(level, (x, y, z), 1.0, True) for level, (x, y, z) in centres.items())
    with training_case(Path(corpus), scan) as (folder, partial):
        write_markups(
            partial / CENTRES_FILE, Labelling(vertebrae, anchors=("review",)), reviewed=True
        )
    return str(folder)


@contextmanager
def training_case(corpus: Path, scan: Volume) -> Iterator[tuple[Path, Path]]:
    """Writes the scan. Gives the case's folder, and where to put its labels meanwhile.

    It is named after the voxels, so that saving a scan again adds to its case.
    """
    from .reading.image_files import write_image_file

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
