"""A page as a DICOM secondary capture, in the study of its scan."""

from pathlib import Path

import numpy as np
from highdicom.sc import SCImage
from PIL.Image import Image
from pydicom.uid import ExplicitVRLittleEndian

from vertebra_labeler.reading import Scan
from vertebra_labeler.reading.dicom.references import new_series, save, source_of

_SERIES_NUMBER = 903


def write_capture(path: Path, page: Image, scan: Scan) -> str:
    """Writes the file. Returns a sentence if it cannot be tied to its series, or ""."""
    source = source_of(scan)
    header = source.header(scan.files[0])
    capture = SCImage.from_ref_dataset(
        header,
        np.asarray(page),
        "RGB",
        bits_allocated=8,
        coordinate_system="PATIENT",
        patient_orientation=("P", "F"),
        transfer_syntax_uid=ExplicitVRLittleEndian,
        **new_series(_SERIES_NUMBER, "Vertebral measurements, page"),
    )
    capture.copy_patient_and_study_information(header)
    capture.PatientOrientation = []  # highdicom demands one, but a page has none.
    capture.ConversionType = "WSD"  # Made on a workstation.
    capture.BodyPartExamined = "SPINE"
    capture.BurnedInAnnotation = "NO"  # The page does not say whose it is.
    save(path, capture)
    return source.note
