"""The labeller's jobs for the worker. A scan arrives as an .npy file and its affine."""

from __future__ import annotations

import functools
import hashlib
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from .errors import ScanError
from .files import replacing
from .labelling import Labelling, Vertebra
from .markups import write_markups
from .scan_checks import check_grid, check_hounsfield
from .training.corpus import CENTRES_FILE, SCAN_FILE
from .volume import Volume

if TYPE_CHECKING:
    from .labeller import Labeller

Progress = Callable[[float], None]
Matrix = list[list[float]]


def gather_evidence(
    progress: Progress, voxels: str, affine: Matrix, model: str | None, device: str
) -> str | None:
    """The evidence as JSON, or None for a scan without a spine."""
    progress(0.1)
    scan = _scan(voxels, affine)
    saved_at = (
        tuple(path.stat().st_mtime for path in Path(model).glob("*.safetensors")) if model else ()
    )
    labeller = _labeller(model, device, saved_at)
    progress(0.6)
    evidence = labeller.gather_evidence(scan)
    return evidence.to_json() if evidence else None


def save_training_case(
    progress: Progress, voxels: str, affine: Matrix, centres: dict[str, list[float]], corpus: str
) -> str:
    """Named after the voxels, so that saving a scan again replaces its case. Returns its folder."""
    from .image_files import write_image_file

    scan = _scan(voxels, affine)
    digest = hashlib.sha256()
    for plane in scan.voxels:
        digest.update(plane.tobytes())
    folder = Path(corpus) / "scans" / f"case-{digest.hexdigest()[:12]}"
    progress(0.2)
    # Training passes over a hidden folder, so a cancelled job leaves the corpus usable.
    partial = folder if folder.exists() else folder.with_name(f".{folder.name}")
    with replacing(partial / SCAN_FILE) as scratch:
        write_image_file(scratch, scan)
    vertebrae = tuple(Vertebra(level, (x, y, z), 1.0, True) for level, (x, y, z) in centres.items())
    write_markups(partial / CENTRES_FILE, Labelling(vertebrae, anchors=("review",)), reviewed=True)
    partial.rename(folder)
    return str(folder)


def _scan(voxels: str, affine: Matrix) -> Volume:
    array = np.load(voxels)  # Not mapped: Windows could not delete the file on Cancel.
    try:
        scan = Volume(array, np.array(affine))
        check_grid(array.shape[:3], scan.spacing, array[0, 0, 0].size)
        check_hounsfield(scan)
    except ScanError as error:
        raise ScanError(f"cannot use this volume: {error}") from error
    return scan.reoriented()


@functools.lru_cache(maxsize=1)
def _labeller(model: str | None, device: str, saved_at: tuple[float, ...]) -> Labeller:
    """`saved_at` makes a model that was trained again load again."""
    from .labeller import Labeller

    return Labeller(model, device)
