"""What the panel says above and below its table."""

from slicer.i18n import tr as _

from vertebra_labeler.measuring.measurements import Measurement
from vertebra_labeler.measuring.sentences import shown_curve, shown_level
from vertebra_labeler.wording import listed

from .Review import Review


def onTheCount(review: Review) -> str:
    """Any variant, what the count rests on, and how much of it is left to check."""
    sentences = review.draft.labelling.remarks()
    if toCheck := review.levelsToCheck:
        sentences.append(_("Levels to check: {count}.").format(count=len(toCheck)))
    return " ".join(sentences)


def onTheSpine(review: Review) -> str:
    """The levels that are worth a look and the curves, once every body has been measured."""
    if review.isMeasuring:
        return _("Measuring...")
    if review.bodies.missing(review.draft):
        failure = review.bodies.failure
        return failure[:1].upper() + failure[1:] or _("These vertebrae have not been measured.")
    measurements, reviewed = review.measurements(), review.draft.reviewed
    sentences = []
    if low := [shown_level(row, reviewed) for row in measurements.vertebrae if row.worth_a_look]:
        sentences.append(_("Check the height of {levels}.").format(levels=listed(low)))
    curves = {
        _("Cobb"): measurements.cobb,
        _("kyphosis"): measurements.kyphosis,
        _("lordosis"): measurements.lordosis,
    }
    angles = []
    for name, curve in curves.items():
        if curve:
            shown = shown_curve(curve, measurements, reviewed)
            angles.append(
                f"{name} {round(shown.degrees)}\N{DEGREE SIGN} ({shown.upper}-{shown.lower})"
            )
    if angles:
        sentences.append(_("Lying down: {angles}.").format(angles=", ".join(angles)))
    return " ".join(sentences)


def onTheLevel(row: Measurement, reviewed: bool) -> str:
    """One vertebra's numbers in full, and why any are missing."""
    parts = []
    if not row.no_heights:
        text = _("{front:.1f} mm at the front, {middle:.1f} in the middle, {back:.1f} at the back")
        front, middle, back = heightsOf(row)
        parts.append(text.format(front=front, middle=middle, back=back))
    if row.worth_a_look:
        text = _("{loss:.0f}% lower than expected, Genant band {band}")
        parts.append(text.format(loss=row.height_loss_percent, band=row.genant_grade))
    if row.trabecular_hu is not None:
        parts.append(_("{density:.0f} HU").format(density=row.trabecular_hu))
    return f"{shown_level(row, reviewed)}: {'; '.join(filter(None, [*parts, row.note]))}."


def onTheTilts(row: Measurement) -> list[str]:
    """A line for each endplate that is measured."""
    texts = {
        _("Upper endplate: {coronal}° left side up, {sagittal}° front down"): row.upper_tilt,
        _("Lower endplate: {coronal}° left side up, {sagittal}° front down"): row.lower_tilt,
    }
    return [
        text.format(coronal=round(tilt[0]), sagittal=round(tilt[1]))
        for text, tilt in texts.items()
        if tilt
    ]


def heightsOf(row: Measurement) -> list[float]:
    """The anterior, middle and posterior height, or none."""
    heights = row.height_anterior_mm, row.height_middle_mm, row.height_posterior_mm
    return [height for height in heights if height is not None]
