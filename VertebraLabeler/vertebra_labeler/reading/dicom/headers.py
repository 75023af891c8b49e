"""The slices that DICOM files hold, from their headers alone."""

import functools
import hashlib
import math
import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from vertebra_labeler.errors import ScanError
from vertebra_labeler.reading.itk_images import itk_can_open
from vertebra_labeler.shared.base.volume import Array, unit

from .files import CT_CLASS, dicom_reader, is_ct_image, may_be_damaged_ct, read_dataset
from .slices import Scale, Slice

_ENHANCED_CT_CLASSES = (f"{CT_CLASS}.1", f"{CT_CLASS}.2")
_ITK_KEYS = {
    "ImageType": "0008|0008",
    "SOPClassUID": "0008|0016",
    "SOPInstanceUID": "0008|0018",
    "StudyDate": "0008|0020",
    "AcquisitionTime": "0008|0032",
    "AccessionNumber": "0008|0050",
    "Modality": "0008|0060",
    "SeriesDescription": "0008|103e",
    "PatientName": "0010|0010",
    "PatientID": "0010|0020",
    "PatientBirthDate": "0010|0030",
    "PatientSex": "0010|0040",
    "PatientAge": "0010|1010",
    "StudyInstanceUID": "0020|000d",
    "SeriesInstanceUID": "0020|000e",
    "SeriesNumber": "0020|0011",
    "AcquisitionNumber": "0020|0012",
    "InstanceNumber": "0020|0013",
    "ImagePositionPatient": "0020|0032",
    "ImageOrientationPatient": "0020|0037",
    "FrameOfReferenceUID": "0020|0052",
    "TemporalPositionIdentifier": "0020|0100",
    "PhotometricInterpretation": "0028|0004",
    "PixelSpacing": "0028|0030",
    "BitsStored": "0028|0101",
    "PixelRepresentation": "0028|0103",
    "PixelPaddingValue": "0028|0120",
    "PixelPaddingRangeLimit": "0028|0121",
    "RescaleIntercept": "0028|1052",
    "RescaleSlope": "0028|1053",
}
# Some anonymisers give every patient the same UIDs, and leave only one of these to differ.
_IDENTITY = (
    "StudyInstanceUID",
    "StudyDate",
    "AccessionNumber",
    "PatientID",
    "PatientName",
    "PatientBirthDate",
    "PatientSex",
    "PatientAge",
)

Tags = dict[str, str]  # Each keyword of `_ITK_KEYS`, with its text or "".


def read_slices(path: Path) -> list[Slice]:
    """The slices of a file: none if it is no DICOM image, and a faulty one if it is of no use."""
    if not itk_can_open(path) and not is_ct_image(path):
        return []
    reader = dicom_reader(path)
    try:
        reader.ReadImageInformation()
    except RuntimeError:
        return [_damaged_slice(path)] if may_be_damaged_ct(path) else []
    tags = {
        keyword: reader.GetMetaData(key).strip(" \0") if reader.HasMetaDataKey(key) else ""
        for keyword, key in _ITK_KEYS.items()
    }
    columns, rows, frames = reader.GetSize()
    first = replace(_unplaced_slice(path, tags), size=(columns, rows))
    if reader.GetNumberOfComponents() > 1:
        return [replace(first, is_scout=True)]
    if not first.is_ct:
        return [first]
    try:
        if tags["PhotometricInterpretation"] == "MONOCHROME1":
            raise ScanError("is MONOCHROME1, with inverted values: export it as MONOCHROME2")
        if frames > 1 or first.class_uid in _ENHANCED_CT_CLASSES:
            return _frames(first, frames, tags)
        return [_placed(first, tags)]
    except ScanError as error:
        return [replace(first, fault=f"{path.name} {error}")]


def _unplaced_slice(path: Path, tags: Tags) -> Slice:
    """What the tags say a slice belongs to, without its geometry."""
    identity = ascii([tags[keyword] for keyword in _IDENTITY])
    clock = re.match(r"(\d\d):?(\d\d):?(\d\d)", tags["AcquisitionTime"])
    hours, minutes, seconds = map(int, clock.groups()) if clock else (0, 0, 0)
    number = _numbers(tags["InstanceNumber"]) or [0]
    return Slice(
        path,
        modality=_printable(tags["Modality"]),
        is_scout="LOCALIZER" in tags["ImageType"],
        study=hashlib.sha256(identity.encode()).hexdigest(),
        series_uid=_printable(tags["SeriesInstanceUID"]),
        series_number=_printable(tags["SeriesNumber"]),
        description=_printable(tags["SeriesDescription"]),
        class_uid=_printable(tags["SOPClassUID"]),
        instance_uid=_printable(tags["SOPInstanceUID"]),
        frame_of_reference=_printable(tags["FrameOfReferenceUID"]),
        acquisition=_printable(f"{tags['AcquisitionNumber']} {tags['TemporalPositionIdentifier']}"),
        seconds=3600 * hours + 60 * minutes + seconds,
        order=(int(number[0]), 0),
    )


def _placed(image: Slice, tags: Tags) -> Slice:
    """The slice of a single-frame file, with its geometry and its padding."""
    geometry = ("ImagePositionPatient", "ImageOrientationPatient", "PixelSpacing")
    affine = _plane_affine(*(_numbers(tags[keyword]) for keyword in geometry))
    (slope, *_) = _numbers(tags["RescaleSlope"]) or [1]
    (intercept, *_) = _numbers(tags["RescaleIntercept"]) or [0]
    return replace(image, affine=affine, padding=_padding(tags, (slope, intercept)))


def _frames(first: Slice, count: int, tags: Tags) -> list[Slice]:
    """The slices of a multi-frame file. ITK takes them to be in order and evenly spaced."""
    header = read_dataset(first.path)
    (shared, *_) = header.get("SharedFunctionalGroupsSequence") or [{}]
    if len(header.get("PerFrameFunctionalGroupsSequence", ())) != count:
        raise ScanError("does not say where each of its frames lies")

    def value(frame: int, sequence: str, keyword: str, default: Any = ()) -> Any:
        for group in (header.PerFrameFunctionalGroupsSequence[frame], shared):
            if group.get(sequence) and group[sequence][0].get(keyword) is not None:
                return group[sequence][0].get(keyword)
        return default

    def scale(frame: int) -> Scale:
        slope = value(frame, "PixelValueTransformationSequence", "RescaleSlope", 1)
        intercept = value(frame, "PixelValueTransformationSequence", "RescaleIntercept", 0)
        return float(slope or 1), float(intercept)

    first_slope, first_intercept = scale(0)
    slices = []
    for frame in range(count):
        affine = _plane_affine(
            value(frame, "PlanePositionSequence", "ImagePositionPatient"),
            value(frame, "PlaneOrientationSequence", "ImageOrientationPatient"),
            value(frame, "PixelMeasuresSequence", "PixelSpacing"),
        )
        slope, intercept = scale(frame)
        acquisition = value(frame, "FrameContentSequence", "FrameAcquisitionNumber", "")
        phase = value(frame, "FrameContentSequence", "TemporalPositionIndex", "")
        slices.append(
            replace(
                first,
                affine=affine,
                acquisition=f"{acquisition} {phase}".strip() or first.acquisition,
                order=(first.order[0], frame),
                frame=frame,
                rescale=(slope / first_slope, intercept - slope / first_slope * first_intercept),
                padding=_padding(tags, (slope, intercept)),
            )
        )
    return slices


def _plane_affine(
    position: Sequence[float], orientation: Sequence[float], spacing: Sequence[float]
) -> Array:
    """A slice's affine. ITK would make up what is missing, and heed Spacing Between Slices."""
    if np.size(position) != 3:
        raise ScanError("has no position: export the series again")
    affine = np.eye(4)
    affine[:3, :3] = _plane_axes(tuple(np.ravel(orientation)), tuple(np.ravel(spacing)))
    affine[:3, 3] = position
    return affine


@functools.lru_cache(maxsize=8)  # A series' slices share them.
def _plane_axes(orientation: tuple[float, ...], spacing: tuple[float, ...]) -> Array:
    """As columns: the unit normal, the step to the next row, and the step to the next column."""
    if len(spacing) != 2 or min(spacing) <= 0:
        raise ScanError("has no pixel spacing: export the series again")
    if len(orientation) != 6 or np.linalg.norm(np.cross(orientation[:3], orientation[3:])) < 0.9:
        raise ScanError("has no orientation: export the series again")
    across, down = unit(np.reshape(orientation, (2, 3)))
    return np.c_[unit(np.cross(across, down)), down * spacing[0], across * spacing[1]]


def _padding(tags: Tags, scale: Scale) -> tuple[float, float] | None:
    """The range of HU that the header declares as padding, with room for rounding."""
    declared = _numbers(tags["PixelPaddingValue"])
    if not declared:
        return None
    # Writers confuse signed and unsigned here, so only the bits count, read as the pixels' are.
    (bits, *_) = _numbers(tags["BitsStored"]) or [16]
    lowest = -(2 ** (bits - 1)) if tags["PixelRepresentation"] == "1" else 0
    ends = np.array(declared + _numbers(tags["PixelPaddingRangeLimit"]))
    slope, intercept = scale
    hounsfield = ((ends - lowest) % 2**bits + lowest) * slope + intercept
    return hounsfield.min() - abs(slope) / 2, hounsfield.max() + abs(slope) / 2


def _damaged_slice(path: Path) -> Slice:
    """What can be read of a damaged file, which may be enough to tell whose it is."""
    tags = dict.fromkeys(_ITK_KEYS, "")
    # pydicom raises errors of every kind on a damaged file. What it gave until then still holds.
    with suppress(Exception):
        header = read_dataset(path)
        del header[max(header.keys())]  # The last value may have been cut short.
        for keyword in tags:
            tags[keyword] = str(header.get(keyword) or "")
    fault = f"{path.name} is truncated or damaged: export it again"
    return replace(_unplaced_slice(path, tags), fault=fault, damaged=True)


def _numbers(text: str) -> list[float]:
    """The values of a numeric tag, or none if any of them is not a finite number."""
    try:
        numbers = [float(part) for part in text.split("\\")]
    except ValueError:
        return []
    return numbers if all(map(math.isfinite, numbers)) else []


def _printable(text: str) -> str:
    return "".join(filter(str.isprintable, text)).strip()
