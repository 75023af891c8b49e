"""What a DICOM result takes from the series that it refers to."""

import warnings
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import highdicom
import numpy as np
import pydicom
from pydicom.valuerep import DA, TM

from vertebra_labeler.errors import ScanError, UserError
from vertebra_labeler.reading import Scan
from vertebra_labeler.shared.base.files import replacing
from vertebra_labeler.shared.base.volume import Volume
from vertebra_labeler.version import __version__

from .phases import phases_of
from .series import ct_series
from .stacking import stacked

# Their warnings about other people's headers quote the values, such as the patient's name.
warnings.filterwarnings("ignore", category=UserWarning, module="(high|py)dicom")

_MAY_BE_EMPTY = (
    "PatientID",
    "PatientName",
    "PatientBirthDate",
    "PatientSex",
    "AccessionNumber",
    "StudyID",
    "StudyDate",
    "StudyTime",
    "ReferringPhysicianName",
)
_DATES_AND_TIMES = {"PatientBirthDate": DA, "StudyDate": DA, "StudyTime": TM}
_REQUIRED = ("StudyInstanceUID", "SeriesInstanceUID", "SOPInstanceUID", "FrameOfReferenceUID")


def source_headers(scan: Scan) -> list[Any]:
    """One for each file, in the order of the slices."""
    if not scan.slices:
        raise UserError("a DICOM result must refer to a DICOM series, and this scan is not one")
    headers = [pydicom.dcmread(path, stop_before_pixels=True, force=True) for path in scan.files]
    for header in headers:
        if absent := [keyword for keyword in _REQUIRED if not header.get(keyword)]:
            raise UserError(f"a DICOM result cannot refer to this series, which has no {absent[0]}")
        for keyword in _MAY_BE_EMPTY:
            header.setdefault(keyword, "")
        # highdicom refuses what anonymisers and old scanners leave in these.
        header.PatientSex = header.PatientSex if header.PatientSex in ("M", "F", "O") else ""
        for keyword, kind in _DATES_AND_TIMES.items():
            try:
                kind(header.get(keyword))
            except ValueError:
                setattr(header, keyword, "")
    return headers


def new_series(number: int, description: str) -> dict[str, Any]:
    """The arguments that highdicom's objects have in common."""
    return {
        "series_instance_uid": highdicom.UID(),
        "sop_instance_uid": highdicom.UID(),
        "series_number": number,
        "instance_number": 1,
        "series_description": description,
        "manufacturer": "SpineAndBone",
        "software_versions": __version__,
    }


def save(path: Path, dataset: pydicom.Dataset) -> None:
    with replacing(path) as scratch:
        dataset.save_as(scratch, enforce_file_format=True)


def series_of(volume: Volume, paths: Iterable[Path]) -> Scan:
    """The series among the files that has this volume's voxels in the same places."""
    index = np.random.default_rng(0).integers(volume.shape, size=(2000, 3))
    points, values = volume.to_lps(index), volume.voxels[tuple(index.T)]
    tissue = values > -500
    for slices in (phase for stack in ct_series(paths).values() for phase in phases_of(stack)):
        try:
            found = stacked(slices)[0]
        except ScanError:
            continue
        at = np.clip(np.rint(found.to_index(points)).astype(int), 0, found.shape - 1)
        if (np.abs(found.voxels[tuple(at.T)] - 1.0 * values)[tissue] <= 1).mean() > 0.9:
            return Scan(found, tuple(slices))
    raise UserError("none of the series there has this volume's voxels, in the same places")
