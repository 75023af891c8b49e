"""Centres, and any measurements, as a DICOM Structured Report (TID 1500)."""

import math
from pathlib import Path
from typing import Any

import highdicom
import numpy as np
from highdicom import sr
from pydicom.sr.codedict import codes
from pydicom.sr.coding import Code

from vertebra_labeler.labelling import Labelling, Vertebra
from vertebra_labeler.measuring.measurements import Measurement, Measurements
from vertebra_labeler.reading import Scan
from vertebra_labeler.reading.dicom.references import new_series, save, source_of
from vertebra_labeler.shared.base.terminology import PRIVATE_SCHEME, VERTEBRA, level_concept
from vertebra_labeler.version import __version__
from vertebra_labeler.wording import shown_percent

from .dicom_measurements import curve_groups, measurements_of

_SERIES_NUMBER = 901
_CERTAINTY = Code("111012", "DCM", "Certainty of Finding")
_EVALUATIONS = Code("C0034375", "UMLS", "Qualitative Evaluations")
_PROCEDURE = Code("25045-6", "LN", "CT unspecified body region")
# DICOM's own Verification Flag needs the reviewer's name and organisation, which are not known.
_REVIEW_STATUS = Code("REVIEW", PRIVATE_SCHEME, "Review status")
_REVIEWED = Code("REVIEWED", PRIVATE_SCHEME, "Reviewed")
_COVERAGE = Code("COVERAGE", PRIVATE_SCHEME, "Coverage by the scan")
_PARTIAL = Code("PARTIAL", PRIVATE_SCHEME, "Partial")


def write_report(
    path: Path,
    labelling: Labelling,
    scan: Scan,
    reviewed: bool,
    measured: Measurements | None = None,
) -> str:
    """Writes the file. Returns a sentence if it cannot be tied to its series, or ""."""
    source = source_of(scan)
    algorithm = sr.AlgorithmIdentification(
        "SpineAndBone", __version__, [f"model {(measured or labelling).model}"]
    )
    frame = source.context.FrameOfReferenceUID
    groups: list[Any] = []
    for vertebra in labelling.vertebrae:
        row = measured[vertebra.level] if measured else None
        groups.append(_point(vertebra, row, frame, algorithm, reviewed))
    if measured:
        groups += curve_groups(measured, algorithm, reviewed)
    # A report needs one group at least.
    nothing = sr.MeasurementsAndQualitativeEvaluations(
        sr.TrackingIdentifier(highdicom.UID(), "No spine found"), algorithm_id=algorithm
    )
    device = sr.DeviceObserverIdentifyingAttributes(highdicom.UID(), "SpineAndBone")
    observer = sr.ObserverContext(codes.DCM.Device, device)
    content = sr.MeasurementReport(
        sr.ObservationContext(observer_device_context=observer), _PROCEDURE, groups or [nothing]
    )
    if remarks := labelling.remarks():
        content[0].ContentSequence.append(_as_evaluations(remarks))
    report = sr.Comprehensive3DSR(
        [source.header(file) for file in scan.files],
        content[0],
        is_complete=reviewed,
        is_final=reviewed,
        **new_series(_SERIES_NUMBER, "Vertebral measurements" if measured else "Vertebral centres"),
    )
    save(path, report)
    return source.note


def _as_evaluations(remarks: list[str]) -> sr.ContainerContentItem:
    """The report's own qualitative evaluations, which hold each remark as a comment."""
    container = sr.ContainerContentItem(_EVALUATIONS, relationship_type="CONTAINS")
    container.ContentSequence = sr.ContentSequence(
        [sr.TextContentItem(codes.DCM.Comment, remark, "CONTAINS") for remark in remarks]
    )
    return container


def _point(
    vertebra: Vertebra,
    row: Measurement | None,
    frame_of_reference: str,
    algorithm: sr.AlgorithmIdentification,
    reviewed: bool,
) -> sr.PlanarROIMeasurementsAndQualitativeEvaluations:
    """One vertebra's group. A doubtful level that nobody has reviewed is not coded as fact."""
    if vertebra.sure or reviewed:
        name, site = vertebra.level, level_concept(vertebra.level)
    else:
        name, site = f"{vertebra.level}?", VERTEBRA
    numbers = measurements_of(row) if row else []
    if not math.isnan(vertebra.confidence):  # Given centres have none.
        certainty = shown_percent(vertebra.confidence)
        numbers.insert(0, sr.Measurement(_CERTAINTY, certainty, Code("%", "UCUM", "Percent")))
    evaluations = []
    if reviewed:
        evaluations.append(sr.QualitativeEvaluation(_REVIEW_STATUS, _REVIEWED))
    if (row or vertebra).partial:
        evaluations.append(sr.QualitativeEvaluation(_COVERAGE, _PARTIAL))
    group = sr.PlanarROIMeasurementsAndQualitativeEvaluations(
        sr.TrackingIdentifier(highdicom.UID(), name),
        sr.ImageRegion3D("POINT", np.array([vertebra.position]), frame_of_reference),
        finding_type=Code(*VERTEBRA),
        finding_sites=[sr.FindingSite(Code(*site))],
        algorithm_id=algorithm,
        measurements=numbers or None,
        qualitative_evaluations=evaluations or None,
    )
    if row and row.note:
        group[0].ContentSequence.append(sr.TextContentItem(codes.DCM.Comment, row.note, "CONTAINS"))
    return group
