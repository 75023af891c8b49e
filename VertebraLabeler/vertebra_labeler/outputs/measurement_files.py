"""Writing measurements in the format that a file's name asks for."""

from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING

from vertebra_labeler.measuring.acquisition import kvp_of, spacing_of
from vertebra_labeler.measuring.measurements import Measurement, Measurements
from vertebra_labeler.shared.base.files import (
    CAPTURE_ENDING,
    DICOM_ENDING,
    MEASUREMENT_ENDINGS,
    TABLE_ENDING,
    check_output,
    ending_of,
    replacing,
)
from vertebra_labeler.shared.base.tables import write_table
from vertebra_labeler.version import __version__

if TYPE_CHECKING:
    from vertebra_labeler.reading import Scan

__all__ = ["write_measurements"]

_PDF_QUALITY = 92  # Its page is a JPEG picture, and small text blurs below this.
_COLUMNS = (
    *("level", "sure", "partial"),
    *("height_anterior_mm", "height_middle_mm", "height_posterior_mm"),
    *("height_loss_percent", "genant_band", "trabecular_hu"),
    *("upper_tilt_coronal_degrees", "upper_tilt_sagittal_degrees"),
    *("lower_tilt_coronal_degrees", "lower_tilt_sagittal_degrees"),
    *("slice", "note", "left_mm", "posterior_mm", "superior_mm"),
    *("cobb_degrees", "cobb_upper", "cobb_lower", "cobb_convex"),
    *("kyphosis_degrees", "lordosis_degrees"),
    *("pixel_spacing_mm", "slice_spacing_mm", "kvp", "version", "model", "reviewed"),
    *("finding", "basis"),
)


def write_measurements(
    path: str | PathLike[str],
    measurements: Measurements,
    scan: "Scan",
    overwrite: bool = False,
    reviewed: bool = False,
) -> str:
    """Writes the table of a spine's measurements, or the page for its report.

    Args:
        path: The file, whose ending picks the format: .csv for the table; .png, .pdf or .sc.dcm
            (a DICOM secondary capture) for the page; or .dcm for a DICOM Structured Report.
        measurements: What `measure_vertebrae`, `Measurer.measure` or `assess` gave.
        scan: What `open_scan` gave for the same scan.
        overwrite: Whether a file that exists may be replaced.
        reviewed: Whether a person has checked the levels. Every format records it.

    Returns:
        A sentence for the user if a DICOM result cannot be tied to its series. Usually "".

    Raises:
        UserError: If the ending is unknown, the file exists, or a DICOM result has no series.

    Example:
        >>> from vertebra_labeler.labelling import Labelling
        >>> from vertebra_labeler.reading import open_scan
        >>> scan = open_scan("Resources/SpineAndBoneChestCT.nii.gz")
        >>> write_measurements("out/empty.csv", Measurements(Labelling()), scan, overwrite=True)
        ''
    """
    path = Path(path)
    check_output(path, MEASUREMENT_ENDINGS, overwrite, scan.files)
    ending = ending_of(path, MEASUREMENT_ENDINGS)
    if ending == TABLE_ENDING:
        _write_csv(path, measurements, scan, reviewed)
        return ""
    if ending == DICOM_ENDING:
        from .dicom_report import write_report

        return write_report(path, measurements.labelling, scan, reviewed, measurements)
    from .report_page import DOTS_PER_INCH, draw_page

    page = draw_page(measurements, scan, reviewed)
    if ending == CAPTURE_ENDING:
        from .dicom_capture import write_capture

        return write_capture(path, page, scan)
    with replacing(path) as scratch:
        dpi = DOTS_PER_INCH, DOTS_PER_INCH
        page.save(scratch, dpi=dpi, title="Vertebral measurements", quality=_PDF_QUALITY)
    return ""


def _write_csv(path: Path, measurements: Measurements, scan: "Scan", reviewed: bool) -> None:
    """Each row repeats what is true of the whole scan, so that a cohort's rows stand alone."""
    cobb, labelling = measurements.cobb, measurements.labelling
    of_scan = (
        *((cobb.degrees, cobb.upper, cobb.lower, cobb.convex) if cobb else [None] * 4),
        *(curve and curve.degrees for curve in (measurements.kyphosis, measurements.lordosis)),
        *(*spacing_of(scan), kvp_of(scan)),
        *(__version__, measurements.model, _yes_or_no(reviewed)),
        *(labelling.finding, labelling.basis),
    )
    rows = [
        (*_cells(row), *(round(mm, 3) for mm in vertebra.position), *of_scan)
        for row, vertebra in zip(measurements.vertebrae, labelling.vertebrae, strict=True)
    ]
    write_table(path, _COLUMNS, rows)


def _cells(row: Measurement) -> tuple[object, ...]:
    return (
        *(row.level, _yes_or_no(row.sure), _yes_or_no(row.partial)),
        *(row.height_anterior_mm, row.height_middle_mm, row.height_posterior_mm),
        *(row.height_loss_percent, row.genant_grade, row.trabecular_hu),
        *(row.upper_tilt or (None, None)),
        *(row.lower_tilt or (None, None)),
        *(row.slice_number, row.note),
    )


def _yes_or_no(answer: bool) -> str:
    return "yes" if answer else "no"
