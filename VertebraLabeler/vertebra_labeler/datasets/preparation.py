"""Turning a dataset's files into scans with centres, and into training examples."""

import json
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from vertebra_labeler.detection.localising import VOXEL_MM
from vertebra_labeler.detection.projections import spine_region
from vertebra_labeler.errors import UserError
from vertebra_labeler.reading import open_scan, read_volume
from vertebra_labeler.reading.image_files import is_image_file
from vertebra_labeler.shared.base.centre_checks import check_centres
from vertebra_labeler.shared.base.centre_files import read_landmarks
from vertebra_labeler.shared.base.corpus_names import ANATOMY_FILE
from vertebra_labeler.shared.base.levels import LABEL_OF_LEVEL, SACRUM_LABEL
from vertebra_labeler.shared.base.volume import Centres, Volume
from vertebra_labeler.shared.fitting.cache import encoded
from vertebra_labeler.shared.nets.resampling import resampled
from vertebra_labeler.shared.simulation.mask_centres import body_centres
from vertebra_labeler.shared.simulation.synthesis import render_anatomy, render_spine, unclipped

from .examples import Example
from .source import Source

_SOLID_HU = -500  # Between air and fat.
_OVERVIEW_MARGIN_MM = 8
_FURTHEST_OUTSIDE_MM = 15  # A scan's end may cut a marked vertebra, whose centre then lies outside.
_CLIPPED_BELOW_HU = 500  # Any scan with a spine has denser cortex, unless a window cut it off.


def prepare(source: Source) -> Example:
    """The case in the form that training reads."""
    scan, centres = training_scan(source)
    overview = resampled(scan, VOXEL_MM)
    body = overview.to_lps(np.argwhere(overview.voxels > _SOLID_HU))
    overview = overview.around(body, _OVERVIEW_MARGIN_MM)
    spine = encoded(spine_region(scan, np.array(list(centres.values())))) if centres else None
    return Example(source.case, centres, encoded(overview), spine)


def read_source(source: Source) -> tuple[Volume, Centres]:
    """A real scan, reoriented, and its true centres."""
    assert source.scan
    scan = open_scan(source.scan).volume
    if not source.labels:
        return scan.reoriented(), {}
    if is_image_file(source.labels[0]):
        centres = body_centres(_joined_masks(source.labels))
    elif not (centres := read_landmarks(source.labels[0], scan)):
        raise UserError(f"{source.labels[0].name} has no centres")
    for level, point in centres.items():
        if scan.depth_of(point).min() < -_FURTHEST_OUTSIDE_MM:
            raise UserError(f"{level} lies outside the scan")
    check_centres(scan, centres)
    return scan.reoriented(), centres


def true_centres(source: Source) -> Centres:
    """The centres of any case, with or without a CT."""
    with naming_case(source):
        return read_source(source)[1] if source.scan else body_centres(_joined_masks(source.labels))


@contextmanager
def naming_case(source: Source) -> Iterator[None]:
    """Puts the case's name in front of a UserError from the block."""
    try:
        yield
    except UserError as error:
        raise UserError(f"case {source.case.name}: {error}") from error


def training_scan(source: Source) -> tuple[Volume, Centres]:
    """The scan to learn from, and its centres.

    A label map is made into a scan, and a scan saved through a narrow window is restored.
    """
    folder = source.files()[0].parent
    anatomy = folder / ANATOMY_FILE
    random = np.random.default_rng(zlib.crc32(source.case.name.encode()))

    def rendered(centres: Centres) -> Volume:
        names = json.loads((folder.parent.parent / "anatomy_labels.json").read_bytes())
        return render_anatomy(read_volume(anatomy), names, centres, random)

    if source.scan is None:
        vertebrae = read_volume(source.labels[0])
        centres = body_centres(vertebrae)
        scan = rendered(centres) if anatomy.exists() else render_spine(vertebrae, centres, random)
    else:
        scan, centres = read_source(source)
        if anatomy.exists() and scan.voxels.max() < _CLIPPED_BELOW_HU:
            scan = unclipped(scan, rendered(centres))
    return scan.without_empty_slices(), centres


def _joined_masks(paths: Sequence[Path]) -> Volume:
    """A mask with VerSe's numbers, from one such file or TotalSegmentator's for each level."""
    labels = read_volume(paths[0])
    if paths[0].parent.name != "segmentations":
        return labels
    numbers = np.zeros(labels.shape, np.uint8)
    for path in reversed(paths):
        mask = read_volume(path).voxels
        if mask.shape != numbers.shape:
            raise UserError(f"{path.name} is not on the grid of the other masks")
        level = path.name.upper().split(".")[0].removeprefix("VERTEBRAE_")
        numbers[mask > 0] = LABEL_OF_LEVEL.get(level, SACRUM_LABEL)
    return labels.with_voxels(numbers)
