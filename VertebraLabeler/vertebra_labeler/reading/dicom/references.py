"""What a DICOM result takes from the series that it refers to."""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import highdicom
import numpy as np
import pydicom
from highdicom.coding_schemes import CodingSchemeIdentificationItem
from pydicom.datadict import keyword_for_tag
from pydicom.errors import BytesLengthException
from pydicom.multival import MultiValue
from pydicom.uid import CTImageStorage, generate_uid
from pydicom.valuerep import DA, TM

from vertebra_labeler.errors import ScanError, UserError
from vertebra_labeler.reading import Scan
from vertebra_labeler.shared.base.files import replacing
from vertebra_labeler.shared.base.terminology import PRIVATE_SCHEME
from vertebra_labeler.shared.base.volume import Volume
from vertebra_labeler.version import __version__

from .files import read_dataset
from .phases import phases_of
from .series import ct_series
from .stacking import stacked

# The groups that hold the patient, the study and the trial. highdicom takes what a result needs.
_CONTEXT_GROUPS = (0x0008, 0x0010, 0x0012, 0x0032, 0x0038)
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
_SERIES_UIDS = ("StudyInstanceUID", "SeriesInstanceUID", "FrameOfReferenceUID")
_ALSO_KEPT = (*_SERIES_UIDS, "StudyID", "PositionReferenceIndicator", "LossyImageCompression")
_METHOD_CODES = "DeidentificationMethodCodeSequence"
_UTF_8 = "ISO_IR 192"
_SAMPLED_VOXELS = 2000
_TISSUE_HU = -500  # Programs differ in the values that they give to padding.
_LEAST_AGREEMENT = 0.9


@dataclass(frozen=True)
class Source:
    """The series that a result refers to, with what highdicom would refuse in it put right."""

    context: pydicom.Dataset  # The patient, the study and the series, as the first slice has them.
    images: dict[Path, tuple[str, str]]  # The class and the instance UID of each file.
    note: str  # A sentence for the user, if the result cannot be tied to the series.

    def header(self, path: Path) -> pydicom.Dataset:
        """A header with the UIDs of that file, and the context of the whole series."""
        header = pydicom.Dataset({element.tag: element for element in self.context})
        header.SOPClassUID, header.SOPInstanceUID = self.images[path]
        return header


def source_of(scan: Scan) -> Source:
    """What a result needs from the scan's series. A UID that the series lacks is made up."""
    if not scan.slices:
        raise UserError("a DICOM result must refer to a DICOM series, and this scan is not one")
    context = _context_of(scan.slices[0].path)
    absent = [keyword for keyword in _SERIES_UIDS if not context.get(keyword)]
    for keyword in absent:
        setattr(context, keyword, generate_uid())
    if not all(each.instance_uid for each in scan.slices):
        absent.append("SOPInstanceUID")
    images = {
        each.path: (each.class_uid or CTImageStorage, each.instance_uid or generate_uid())
        for each in scan.slices
    }
    note = ""
    if absent:
        note = f"Its series has no {' or '.join(absent)}, so a viewer may not tie the result to it."
    return Source(context, images, note)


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
        "coding_schemes": [CodingSchemeIdentificationItem(PRIVATE_SCHEME, "SpineAndBone")],
    }


def save(path: Path, dataset: pydicom.Dataset) -> None:
    """Writes a result in UTF-8, which holds the text of a series in any character set."""
    dataset.SpecificCharacterSet = _UTF_8
    with replacing(path) as scratch:
        dataset.save_as(scratch, enforce_file_format=True)


def series_of(volume: Volume, paths: Iterable[Path]) -> Scan:
    """The series among the files that has this volume's voxels in the same places."""
    indices = np.random.default_rng(0).integers(volume.shape, size=(_SAMPLED_VOXELS, 3))
    values = volume.voxels[tuple(indices.T)].astype(float)
    is_tissue = values > _TISSUE_HU
    points, values = volume.to_lps(indices[is_tissue]), values[is_tissue]
    for stack in ct_series(paths).values():
        for slices in phases_of(stack):
            try:
                found, _ = stacked(slices)
            except ScanError:
                continue
            nearest = np.clip(np.rint(found.to_index(points)).astype(int), 0, found.shape - 1)
            agrees = np.abs(found.voxels[tuple(nearest.T)] - values) <= 1
            if agrees.mean() > _LEAST_AGREEMENT:
                return Scan(found, tuple(slices))
    raise UserError("none of the series there has this volume's voxels, in the same places")


def _context_of(path: Path) -> pydicom.Dataset:
    """What a file says of its patient, study and series."""
    header = read_dataset(path)
    context = pydicom.Dataset()
    for tag in list(header.keys()):
        if tag.group in _CONTEXT_GROUPS or keyword_for_tag(tag) in _ALSO_KEPT:
            with suppress(BytesLengthException, OSError, ValueError):  # Its value is malformed.
                context[tag] = header[tag]
    context.decode()
    _remove_blanked(context)
    # highdicom 0.27 ignores the character set, and 0.28 refuses some. The text is decoded by now.
    for keyword in ("SpecificCharacterSet", "SOPClassUID", "SOPInstanceUID"):
        context.pop(keyword, None)
    context.Modality = "CT"
    for keyword in (*_MAY_BE_EMPTY, *_SERIES_UIDS):
        value = context.get(keyword) or ""
        # A backslash in a name or a number makes several values of it.
        setattr(
            context, keyword, " ".join(map(str, value)) if isinstance(value, MultiValue) else value
        )
    # highdicom refuses what anonymisers and old scanners leave in these.
    if context.PatientSex not in ("M", "F", "O"):
        context.PatientSex = ""
    has_method = "DeidentificationMethod" in context or _METHOD_CODES in context
    if context.get("PatientIdentityRemoved") == "YES" and not has_method:
        context.DeidentificationMethod = "Not stated in the source images"
    for keyword, parse in _DATES_AND_TIMES.items():
        try:
            parse(context.get(keyword))
        except ValueError:
            setattr(context, keyword, "")
    return context


def _remove_blanked(context: pydicom.Dataset) -> None:
    """Removes the empty values and partial codes that anonymisers leave, as DICOM forbids some."""
    for element in list(context):
        if element.VR == "SQ":
            element.value = [item for item in element.value if not _is_partial_code(item)]
        if element.is_empty:
            del context[element.tag]


def _is_partial_code(item: pydicom.Dataset) -> bool:
    parts = ("CodeValue", "CodingSchemeDesignator", "CodeMeaning")
    return "CodeValue" in item and not all(item.get(keyword) for keyword in parts)
