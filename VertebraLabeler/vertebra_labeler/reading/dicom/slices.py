"""The slices that DICOM files hold, from their headers alone."""

import re
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import SimpleITK as sitk

from vertebra_labeler.errors import ScanError
from vertebra_labeler.reading.itk_images import affine_of, itk_can_open, itk_name
from vertebra_labeler.shared.base.volume import Array

_CT_CLASS = b"1.2.840.10008.5.1.4.1.1.2"  # The enhanced classes add .1 and .2.


@dataclass(frozen=True)
class Slice:
    path: Path
    size: tuple[int, ...]  # Columns and rows.
    affine: Array
    modality: str
    is_scout: bool
    study: str
    series_uid: str
    series_number: str
    description: str
    instance_uid: str
    acquisition: str
    seconds: float  # Since midnight.
    order: tuple[float, int]  # Instance number and frame.
    frame: int | None = None
    rescale: tuple[float, float] = (
        1,
        0,
    )  # From the first frame's scale, which ITK gives all frames.

    fault: str = ""  # Why it cannot be placed.

    @property
    def is_ct(self) -> bool:
        return self.modality in ("CT", "") and not self.is_scout

    @property
    def series(self) -> tuple[str, str]:
        """Some anonymisers give every patient the same series UID."""
        return self.series_uid, self.study


def is_ct_image(path: Path) -> bool:
    with path.open("rb") as file:
        start = file.read(400)
    classes = (_CT_CLASS + ending for ending in (b"\0", b".1\0", b".2\0"))
    return any(uid in start for uid in classes)


def read_slices(path: Path) -> list[Slice]:
    """Empty for a file that is not a DICOM image."""
    if not itk_can_open(path) and not is_ct_image(path):
        return []
    reader = sitk.ImageFileReader()
    reader.SetImageIO("GDCMImageIO")
    reader.SetFileName(itk_name(path))
    try:
        reader.ReadImageInformation()
    except RuntimeError:
        if is_ct_image(path):
            raise ScanError(f"{path.parent.name}/{path.name} is truncated or damaged") from None
        return []

    def tag(key: str) -> str:
        text = reader.GetMetaData(key) if reader.HasMetaDataKey(key) else ""
        return "".join(filter(str.isprintable, text)).strip()

    number, clock = tag("0020|0013"), re.match(r"(\d\d):?(\d\d):?(\d\d)", tag("0008|0032"))
    first = Slice(
        path,
        reader.GetSize()[:2],
        affine_of(reader),
        tag("0008|0060"),
        "LOCALIZER" in tag("0008|0008") or reader.GetNumberOfComponents() > 1,
        f"{tag('0020|000d')} {tag('0010|0020')}",
        tag("0020|000e"),
        tag("0020|0011"),
        tag("0008|103e"),
        tag("0008|0018"),
        f"{tag('0020|0012')} {tag('0020|0100')}".strip(),
        sum(int(part) * 60**power for power, part in enumerate(reversed(clock.groups())))
        if clock
        else 0,
        (int(number) if number.lstrip("-").isdecimal() else 0, 0),
    )
    if not first.is_ct:
        return [first]
    if reader.GetSize()[2] > 1 or tag("0008|0016").endswith((".2.1", ".2.2")):
        return _frames(first, reader.GetSize()[2])
    geometry = {"position": "0020|0032", "orientation": "0020|0037", "pixel spacing": "0028|0030"}
    absent = [name for name, key in geometry.items() if not tag(key)]
    return [replace(first, fault=f"{path.name} has no {' or '.join(absent)}") if absent else first]


def _frames(first: Slice, count: int) -> list[Slice]:
    """ITK takes frames to be in order and evenly spaced, which nothing guarantees."""
    import pydicom

    header = pydicom.dcmread(first.path, stop_before_pixels=True)
    shared = header.get("SharedFunctionalGroupsSequence") or [pydicom.Dataset()]
    if len(header.get("PerFrameFunctionalGroupsSequence", ())) != count:
        raise ScanError(f"{first.path.name} does not say where each of its frames lies")

    def value(frame: int, sequence: str, keyword: str, default: Any = None) -> Any:
        groups = header.PerFrameFunctionalGroupsSequence[frame], shared[0]
        found = next(
            (group[sequence][0].get(keyword) for group in groups if group.get(sequence)), None
        )
        if found is None and default is None:
            raise ScanError(f"{first.path.name} has no {keyword} for its frames")
        return default if found is None else found

    def scale(frame: int) -> tuple[float, float]:
        sequence = "PixelValueTransformationSequence"
        return float(value(frame, sequence, "RescaleSlope", 1)), float(
            value(frame, sequence, "RescaleIntercept", 0)
        )

    slices = []
    for frame in range(count):
        across, down = np.reshape(
            value(frame, "PlaneOrientationSequence", "ImageOrientationPatient"), (2, 3)
        ).astype(float)
        spacing = np.array(value(frame, "PixelMeasuresSequence", "PixelSpacing"), float)
        origin = np.array(value(frame, "PlanePositionSequence", "ImagePositionPatient"), float)
        affine = np.eye(4)
        affine[:3] = np.c_[np.cross(across, down), down * spacing[0], across * spacing[1], origin]
        slope = scale(frame)[0] / scale(0)[0]
        phase = (
            value(frame, "FrameContentSequence", key, "")
            for key in ("FrameAcquisitionNumber", "TemporalPositionIndex")
        )
        slices.append(
            replace(
                first,
                affine=affine,
                acquisition=" ".join(map(str, phase)).strip() or first.acquisition,
                order=(first.order[0], frame),
                frame=frame,
                rescale=(slope, scale(frame)[1] - slope * scale(0)[1]),
            )
        )
    return slices
