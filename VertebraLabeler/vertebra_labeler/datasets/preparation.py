"""Turning a dataset's files into scans with centres, and into training examples."""

import json
import zlib
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from vertebra_labeler.detection.localising import VOXEL_MM
from vertebra_labeler.detection.projections import spine_region
from vertebra_labeler.errors import UserError
from vertebra_labeler.reading import open_scan, read_volume
from vertebra_labeler.reading.image_files import is_image_file
from vertebra_labeler.shared.base.centre_files import read_landmarks
from vertebra_labeler.shared.base.levels import LABEL_OF_LEVEL, SACRUM_LABEL
from vertebra_labeler.shared.base.volume import Centres, Volume
from vertebra_labeler.shared.fitting.cache import encoded
from vertebra_labeler.shared.nets.resampling import resampled
from vertebra_labeler.shared.simulation.mask_centres import body_centres
from vertebra_labeler.shared.simulation.synthesis import render_anatomy, render_spine, unclipped

from .examples import Example
from .source import Source


def prepare(source: Source) -> Example:
    scan, centres = training_scan(source)
    overview = resampled(scan, VOXEL_MM)
    overview = overview.around(overview.to_lps(np.argwhere(overview.voxels > -500)), 8)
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
        if scan.depth_of(point).min() < -15:
            raise UserError(f"{level} lies outside the scan")
    return scan.reoriented(), centres


def training_scan(source: Source) -> tuple[Volume, Centres]:
    """A label map is made into a scan, and a scan saved through a narrow window is restored."""
    folder = source.files()[0].parent
    anatomy, names = folder / "anatomy.nii.gz", folder.parent.parent / "anatomy_labels.json"
    random = np.random.default_rng(zlib.crc32(source.case.name.encode()))

    def rendered(centres: Centres) -> Volume:
        return render_anatomy(read_volume(anatomy), json.loads(names.read_bytes()), centres, random)

    if source.scan is None:
        vertebrae = read_volume(source.labels[0])
        centres = body_centres(vertebrae)
        scan = rendered(centres) if anatomy.exists() else render_spine(vertebrae, centres, random)
    else:
        scan, centres = read_source(source)
        if anatomy.exists() and scan.voxels.max() < 500:
            scan = unclipped(scan, rendered(centres))
    return scan.without_empty_slices(), centres


def _joined_masks(paths: Sequence[Path]) -> Volume:
    """One mask with VerSe's numbers, or TotalSegmentator's file for each level."""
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
