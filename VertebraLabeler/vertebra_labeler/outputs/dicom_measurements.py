"""A spine's measurements as the items of a DICOM Structured Report."""

import highdicom
from highdicom import sr
from pydicom.sr.coding import Code

from vertebra_labeler.measuring.measurements import Measurement, Measurements
from vertebra_labeler.measuring.sentences import shown_curve
from vertebra_labeler.shared.base.terminology import PRIVATE_SCHEME

_MILLIMETRES = Code("mm", "UCUM", "millimeter")
_PERCENT = Code("%", "UCUM", "Percent")
_HOUNSFIELD = Code("[hnsf'U]", "UCUM", "Hounsfield unit")
_DEGREES = Code("deg", "UCUM", "degree")
_DENSITY = Code("112181", "DCM", "Mean Attenuation Coefficient")
_COBB_ANGLE = Code("285285000", "SCT", "Cobb angle")
_SPINE = Code("421060004", "SCT", "Spine")


def _own(value: str, meaning: str) -> Code:
    """A private code, for what DICOM's lists have no name for."""
    return Code(value, PRIVATE_SCHEME, meaning)


def measurements_of(row: Measurement) -> list[sr.Measurement]:
    """The numbers of one vertebra that can be trusted."""
    numbers = [
        (_own("HEIGHT-A", "Anterior body height"), row.height_anterior_mm, _MILLIMETRES),
        (_own("HEIGHT-M", "Middle body height"), row.height_middle_mm, _MILLIMETRES),
        (_own("HEIGHT-P", "Posterior body height"), row.height_posterior_mm, _MILLIMETRES),
        (_own("HEIGHT-LOSS", "Body height loss"), row.height_loss_percent, _PERCENT),
        (_DENSITY, row.trabecular_hu, _HOUNSFIELD),
    ]
    for plate, tilts in (("Upper", row.upper_tilt), ("Lower", row.lower_tilt)):
        for plane, tilt in zip(("coronal", "sagittal"), tilts or (), strict=False):
            name = _own(f"TILT-{plate[0]}{plane[0].upper()}", f"{plate} endplate's {plane} tilt")
            numbers.append((name, tilt, _DEGREES))
    return [sr.Measurement(name, value, unit) for name, value, unit in numbers if value is not None]


def curve_groups(
    measurements: Measurements, algorithm: sr.AlgorithmIdentification, reviewed: bool
) -> list[sr.MeasurementsAndQualitativeEvaluations]:
    """A group for each curve, whose name gives its end vertebrae."""
    curves = {
        _COBB_ANGLE: measurements.cobb,
        _own("KYPHOSIS", "Thoracic kyphosis"): measurements.kyphosis,
        _own("LORDOSIS", "Lumbar lordosis"): measurements.lordosis,
    }
    groups = []
    for name, curve in curves.items():
        if curve:
            shown = shown_curve(curve, measurements, reviewed)
            side = f", convex to the {curve.convex}" if curve.convex else ""
            title = f"{name.meaning}, {shown.upper} to {shown.lower}{side}, lying down"
            groups.append(
                sr.MeasurementsAndQualitativeEvaluations(
                    sr.TrackingIdentifier(highdicom.UID(), title),
                    algorithm_id=algorithm,
                    finding_sites=[sr.FindingSite(_SPINE)],
                    measurements=[sr.Measurement(name, curve.degrees, _DEGREES)],
                )
            )
    return groups
