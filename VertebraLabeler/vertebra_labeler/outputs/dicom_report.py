"""Centres as a DICOM Structured Report (TID 1500)."""

from pathlib import Path

import highdicom
import numpy as np
from highdicom import sr
from pydicom.sr.codedict import codes
from pydicom.sr.coding import Code

from vertebra_labeler.labelling import Labelling, Vertebra
from vertebra_labeler.reading import Scan
from vertebra_labeler.reading.dicom.references import (
    new_series,
    save,
    source_headers,
)
from vertebra_labeler.shared.base.terminology import VERTEBRA, level_concept
from vertebra_labeler.version import __version__

_SERIES_NUMBER = 901
_CERTAINTY = Code("111012", "DCM", "Certainty of Finding")


def write_report(path: Path, labelling: Labelling, scan: Scan) -> None:
    headers = source_headers(scan)
    algorithm = sr.AlgorithmIdentification(
        "SpineAndBone", __version__, [f"model {labelling.model}"]
    )
    groups = [
        _point(vertebra, headers[0].FrameOfReferenceUID, algorithm)
        for vertebra in labelling.vertebrae
    ]
    # A report needs one group at least.
    nothing = sr.MeasurementsAndQualitativeEvaluations(
        sr.TrackingIdentifier(highdicom.UID(), "No spine found"), algorithm_id=algorithm
    )
    device = sr.DeviceObserverIdentifyingAttributes(highdicom.UID(), "SpineAndBone")
    content = sr.MeasurementReport(
        sr.ObservationContext(observer_device_context=sr.ObserverContext(codes.DCM.Device, device)),
        Code("25045-6", "LN", "CT unspecified body region"),
        groups or [nothing],
    )
    save(
        path,
        sr.Comprehensive3DSR(
            headers, content[0], **new_series(_SERIES_NUMBER, "Vertebral centres")
        ),
    )


def _point(
    vertebra: Vertebra, frame_of_reference: str, algorithm: sr.AlgorithmIdentification
) -> sr.PlanarROIMeasurementsAndQualitativeEvaluations:
    """A level that may be wrong has a question mark, and no code that would state it as fact."""
    site = level_concept(vertebra.level) if vertebra.sure else VERTEBRA
    certainty = round(100 * min(vertebra.confidence, 0.99))
    return sr.PlanarROIMeasurementsAndQualitativeEvaluations(
        sr.TrackingIdentifier(highdicom.UID(), vertebra.level + "?" * (not vertebra.sure)),
        sr.ImageRegion3D("POINT", np.array([vertebra.position]), frame_of_reference),
        finding_type=Code(*VERTEBRA),
        finding_sites=[sr.FindingSite(Code(*site))],
        algorithm_id=algorithm,
        measurements=[sr.Measurement(_CERTAINTY, certainty, Code("%", "UCUM", "Percent"))],
    )
