"""Adding a scan and its labels to a corpus, as Slicer's "Save as training case" does.

The worker, which Cancel kills, only prepares files in a temporary folder. Slicer commits them.
"""

import gzip
import hashlib
import itertools
import json
import shutil
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np

from vertebra_labeler.errors import UserError
from vertebra_labeler.shared.base.corpus_names import (
    ANATOMY_FILE,
    BONE_FILE,
    CENTRES_FILE,
    NAMED_BONES_FILE,
    SCAN_FILE,
    VERTEBRAE_FILE,
)
from vertebra_labeler.shared.base.volume import AIR_HU, Array, Volume, swap_lps_ras, transform

_LABEL_FILES = (CENTRES_FILE, BONE_FILE, VERTEBRAE_FILE, NAMED_BONES_FILE, ANATOMY_FILE)
_NAME_DIGITS = 12
_UNMOVED = 1e-4  # Above the rounding of a NIfTI header's matrix.
_LEAST_AGREEMENT = 0.8  # The same scan has nearly 1, and the same on another grid has far less.


class StagedCase(NamedTuple):
    """A case's new files, and the folder in the corpus that they are for."""

    files: Path
    destination: Path

    def commit(self) -> None:
        """Puts the files into the case, where an empty one deletes its namesake. Others stay."""
        # A copy can fail part-way and a rename cannot, so the files arrive in a hidden folder.
        arriving = self.destination.with_name(f".{self.destination.name}")
        shutil.rmtree(arriving, ignore_errors=True)
        try:
            arriving.mkdir(parents=True)
            for file in self.files.iterdir():
                shutil.copyfile(file, arriving / file.name)
            outdated = [file for file in arriving.iterdir() if not file.stat().st_size]
            for file in outdated:
                file.unlink()
                (self.destination / file.name).unlink(missing_ok=True)
            if self.destination.exists():
                for file in list(arriving.iterdir()):
                    file.replace(self.destination / file.name)
            else:
                arriving.rename(self.destination)
        finally:
            shutil.rmtree(arriving, ignore_errors=True)


def stage_case(corpus: Path, scan: Volume, label_files: Collection[str], files: Path) -> StagedCase:
    """Writes the scan into the new folder `files`, where the caller then writes `label_files`.

    If the corpus has this scan in another position, its other labels are moved along with it.
    """
    from vertebra_labeler.reading.image_files import write_image_file

    upright = scan.reoriented()
    case = StagedCase(files, _case_folder(corpus, upright))
    files.mkdir()
    write_image_file(files / SCAN_FILE, upright)
    others = [case.destination / name for name in _LABEL_FILES if name not in label_files]
    if others := [path for path in others if path.exists()]:
        move = _move_of(case)
        if not np.allclose(move, np.eye(4), atol=_UNMOVED):
            for path in others:
                _write_moved(path, move, files / path.name)
    return case


def _case_folder(corpus: Path, scan: Volume) -> Path:
    """The scan's folder, whose name is a hash that no move, turn or flip of the volume changes."""
    in_order = hashlib.sha256()
    counts = np.zeros(2**16, "<i8")  # Of each whole value, with 0 HU in the middle.
    for plane in scan.voxels:
        in_order.update(plane.tobytes())
        bins = np.nan_to_num(plane.astype(float) + len(counts) / 2).clip(0, len(counts) - 1)
        counts += np.bincount(bins.astype(np.intp).ravel(), minlength=len(counts))
    in_any_order = hashlib.sha256(np.sort(scan.shape).astype("<i8").tobytes() + counts.tobytes())
    # Corpora also hold cases that are named after their voxels in order.
    earlier, folder = (
        corpus / "scans" / f"case-{digest.hexdigest()[:_NAME_DIGITS]}"
        for digest in (in_order, in_any_order)
    )
    return earlier if earlier.exists() else folder


def _move_of(case: StagedCase) -> Array:
    """The LPS matrix that takes the anatomy from the case's stored scan to its new one."""
    from vertebra_labeler.reading import read_volume

    stored = read_volume(case.destination / SCAN_FILE)
    views = _orientations(read_volume(case.files / SCAN_FILE))
    new = max(views, key=lambda view: _agreement(view, stored))
    if _agreement(new, stored) > _LEAST_AGREEMENT:
        return new.affine @ np.linalg.inv(stored.affine)
    raise UserError(
        f"{case.destination} holds this scan on another grid, so its other labels would no longer "
        "fit: undo the volume's transform, or delete that folder and save each kind of label again"
    )


def _agreement(one: Volume, other: Volume) -> float:
    """The share of the tissue that has the same value in both.

    When a tilted scan is written, rounding can add a plane, and take in or leave out its edges.
    """
    if np.abs(one.shape - other.shape).max() > 1:
        return 0
    sparse = tuple(slice(1, size - 1, 3) for size in np.minimum(one.shape, other.shape))
    values, others = one.voxels[sparse], other.voxels[sparse]
    tissue = (values > AIR_HU / 2) | (others > AIR_HU / 2)
    agrees = np.abs(values[tissue].astype(float) - others[tissue]) <= 1
    return float(agrees.sum() / max(tissue.sum(), 1))


def _orientations(scan: Volume) -> Iterator[Volume]:
    """Views of the scan with its axes in each order and direction, starting with its own."""
    for order in itertools.permutations(range(3)):
        for flips in itertools.product((False, True), repeat=3):
            voxels = scan.voxels.transpose(order)
            affine = scan.affine[:, [*order, 3]]
            for axis in np.flatnonzero(flips).tolist():
                voxels = np.flip(voxels, axis)
                affine[:, 3] += affine[:, axis] * (voxels.shape[axis] - 1)
                affine[:, axis] *= -1
            yield Volume(voxels, affine)


def _write_moved(source: Path, move: Array, destination: Path) -> None:
    from vertebra_labeler.reading import read_volume
    from vertebra_labeler.reading.image_files import is_skewed, write_image_file
    from vertebra_labeler.reading.nifti import as_nifti

    if source.name == CENTRES_FILE:
        destination.write_text(_moved_markups(source, move))
        return
    labels = read_volume(source)
    moved = Volume(labels.voxels, move @ labels.affine).reoriented()
    if is_skewed(moved.affine):  # ITK would interpolate it, which labels do not survive.
        header, voxels = as_nifti(moved, moved, "")
        destination.write_bytes(gzip.compress(header + voxels.astype(np.uint8).tobytes(), 1))
    else:
        write_image_file(destination, moved)


def _moved_markups(path: Path, move: Array) -> str:
    """The file with its points moved, and all else kept."""
    from vertebra_labeler.shared.base.centre_files import read_centres

    centres = read_centres(path)
    document = json.loads(path.read_bytes())
    (markup,) = document["markups"]
    for point in markup.get("controlPoints", []):
        if (centre := centres.get(point["label"].strip().upper())) is not None:
            position = transform(move, centre)
            if markup.get("coordinateSystem") == "RAS":
                position = swap_lps_ras(position)
            point["position"] = position.tolist()
    return json.dumps(document, indent=2) + "\n"
