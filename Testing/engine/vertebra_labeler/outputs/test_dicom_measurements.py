"""The capture and the measured report. scripts/test runs this again with Slicer's highdicom."""

import numpy as np
import pydicom
import pytest
from PIL import Image

from dicom_writer import write_series
from made_spine import labelling_of
from vertebra_labeler.measuring.curves import Curve
from vertebra_labeler.measuring.measurements import Measurement, Measurements
from vertebra_labeler.outputs.dicom_capture import write_capture
from vertebra_labeler.outputs.measurement_files import write_measurements
from vertebra_labeler.reading import open_scan

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
ROWS = (
    Measurement("T9", True, False, 3, height_middle_mm=20.5, upper_tilt=(1.0, -2.0)),
    Measurement("T10", False, True, 2, no_heights="a reason", no_density="a reason"),
)
RESULT = Measurements(
    labelling_of([(0, 0, 0), (0, 0, -24)], ["T9", "T10"]), ROWS, Curve(11.0, "T9", "T10", "left")
)


@pytest.mark.parametrize(
    "tags",
    [
        {"SpecificCharacterSet": "ISO_IR 144", "PatientName": "Иванов^Иван"},
        {"PatientName": "anonymous", "StudyDate": "2020-01-01", "StudyInstanceUID": ""},
    ],
)
def test_a_series_with_odd_headers_gives_both_results(small, tmp_path, tags):
    scan = open_scan(write_series(tmp_path / "ct", small, range(6), **tags))
    page = Image.new("RGB", (31, 21), "orange")
    write_capture(tmp_path / "page.sc.dcm", page, scan)
    write_measurements(tmp_path / "sr.dcm", RESULT, scan)
    capture, report = (pydicom.dcmread(tmp_path / name) for name in ("page.sc.dcm", "sr.dcm"))
    assert capture.PatientName == report.PatientName == tags["PatientName"]
    np.testing.assert_array_equal(capture.pixel_array, page)
    texts = {element.value for element in report.iterall() if element.keyword == "TextValue"}
    assert {"a reason", "Cobb angle, T9 to T10?, convex to the left, lying down"} <= texts
