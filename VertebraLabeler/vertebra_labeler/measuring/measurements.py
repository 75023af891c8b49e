"""The cheap half of measuring: what the bodies mean under their present names. No torch."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from vertebra_labeler.labelling import Labelling, Vertebra
from vertebra_labeler.shared.base.levels import counts_of
from vertebra_labeler.shared.base.volume import Volume

from . import reasons
from .acquisition import slice_numbers
from .bodies import Body
from .curves import Curve, curves_of, tilts_of
from .gaps import spine_of
from .height_loss import genant_grade, height_losses
from .sites import Site, sites_of

if TYPE_CHECKING:
    from vertebra_labeler.reading import Scan

__all__ = ["Measurement", "Measurements"]

_WITHOUT_A_BODY = ("C1", "C2", "S2")  # None of them has a body between two discs.
_UPPER_ENDPLATE_ONLY = "S1"


@dataclass(frozen=True)
class Measurement:
    """The numbers of one vertebra. Each that cannot be trusted is None, and `note` says why.

    Attributes:
        level: Its name.
        sure: Whether that name is sure.
        partial: Whether the scan's edge cuts its body.
        slice_number: The slice through its centre: DICOM's instance number, or else counted from 1.
        body: The lines and the region behind the numbers, in LPS millimetres.
        height_anterior_mm: Between the endplates, in the body's own mid-sagittal plane.
        height_middle_mm: The same, halfway back.
        height_posterior_mm: The same, at the posterior wall.
        height_loss_percent: Against its posterior wall and its neighbours, beyond normal wedging.
        trabecular_hu: The mean of a region inside its trabecular bone.
        upper_tilt: The upper endplate's (coronal, sagittal) degrees from the scan's axial plane.
            They are positive if its left side is higher, and if its front is lower.
        lower_tilt: The same for the lower endplate.
        no_heights: Why it has no heights, or "".
        no_density: Why it has no density, or "".

    Example:
        >>> row = Measurement("L1", True, False, 42, height_loss_percent=31, no_density="a reason")
        >>> row.genant_grade, row.worth_a_look, row.note
        (2, True, 'no density: a reason')
    """

    level: str
    sure: bool
    partial: bool
    slice_number: int | None
    body: Body | None = field(default=None, repr=False)
    height_anterior_mm: float | None = None
    height_middle_mm: float | None = None
    height_posterior_mm: float | None = None
    height_loss_percent: float | None = None
    trabecular_hu: float | None = None
    upper_tilt: tuple[float, float] | None = None
    lower_tilt: tuple[float, float] | None = None
    no_heights: str = ""
    no_density: str = ""

    @property
    def genant_grade(self) -> int | None:
        """The band of the loss: 0, or 1, 2 or 3 from 20, 25 and 40%. It is no diagnosis."""
        return None if self.height_loss_percent is None else genant_grade(self.height_loss_percent)

    @property
    def worth_a_look(self) -> bool:
        """Whether the loss reaches Genant's first band."""
        return bool(self.genant_grade)

    @property
    def note(self) -> str:
        """Why any of its numbers are missing, in a few words."""
        if self.no_heights == self.no_density:
            return self.no_heights
        gaps = {"heights": self.no_heights, "density": self.no_density}
        return "; ".join(f"no {what}: {why}" for what, why in gaps.items() if why)


@dataclass(frozen=True)
class Measurements:
    """The numbers of a spine. Index it with a level for that vertebra's `Measurement`.

    Attributes:
        labelling: The names and centres that were measured.
        vertebrae: A row for each of them, from the head down.
        cobb: The largest coronal curve, if three vertebrae or more have endplates to measure.
        kyphosis: From T4 to the last thoracic vertebra, if both have.
        lordosis: From L1 to the upper endplate of S1, if both have.
    """

    labelling: Labelling
    vertebrae: tuple[Measurement, ...] = ()
    cobb: Curve | None = None
    kyphosis: Curve | None = None
    lordosis: Curve | None = None

    @property
    def model(self) -> str:
        """The digests of the labeller and of the outline network, joined by a plus sign."""
        outliners = sorted({row.body.model for row in self.vertebrae if row.body})
        return "+".join(filter(None, [self.labelling.model, *outliners]))

    def __getitem__(self, level: str) -> Measurement:
        return {row.level: row for row in self.vertebrae}[level]

    def __contains__(self, level: str) -> bool:
        return any(row.level == level for row in self.vertebrae)


def assess(
    labelling: Labelling, bodies: Mapping[Site, Body], scan: "Scan | Volume"
) -> Measurements:
    """The measurements of a labelling, from bodies that were measured before.

    Args:
        labelling: The present names and centres.
        bodies: By their sites. A vertebra whose site is not among them is "not measured yet".
        scan: What `open_scan` gave, or a volume as it is stored. Slices are counted in it.
    """
    vertebrae = labelling.vertebrae
    spine = spine_of(labelling)
    own = [bodies.get(site) for site in sites_of(labelling)]
    trusted = {
        vertebra.level: body
        for vertebra, body in zip(vertebrae, own, strict=True)
        if body and vertebra.level not in _WITHOUT_A_BODY
    }
    whole = {
        vertebra.level: body.heights
        for vertebra, body in zip(vertebrae, own, strict=True)
        if body and body.lines and not _reason_for_none(vertebra, body)
    }
    losses = height_losses(whole, counts_of(spine)[1])
    numbers = slice_numbers(scan, [vertebra.position for vertebra in vertebrae])
    rows = (
        _row(vertebra, body, number, losses.get(vertebra.level))
        for vertebra, body, number in zip(vertebrae, own, numbers, strict=True)
    )
    return Measurements(labelling, tuple(rows), *curves_of(trusted, spine))


def _reason_for_none(vertebra: Vertebra, body: Body | None) -> str:
    """Why a vertebra has neither heights nor density, whatever its body holds, or ""."""
    if vertebra.level in (*_WITHOUT_A_BODY, _UPPER_ENDPLATE_ONLY):
        return reasons.NO_MEANING
    if vertebra.partial:
        return reasons.CUT
    return "" if body else reasons.PENDING


def _row(
    vertebra: Vertebra, body: Body | None, slice_number: int | None, loss: float | None
) -> Measurement:
    level = vertebra.level
    no_heights = no_density = _reason_for_none(vertebra, body)
    if body and not no_heights:
        no_heights, no_density = body.no_heights, body.no_density
    if loss is not None:
        loss = round(max(loss, 0.0))
        no_density = reasons.COLLAPSED if genant_grade(loss) else no_density
    heights: Sequence[float | None] = [None] * 3
    if body and not no_heights:
        heights = body.heights.round(1).tolist()
    upper = lower = None
    if body and level not in _WITHOUT_A_BODY:
        upper = body.upper_normal and tilts_of(body.upper_normal, body.frame[0])
        if level != _UPPER_ENDPLATE_ONLY:
            lower = body.lower_normal and tilts_of(body.lower_normal, body.frame[0])
    return Measurement(
        level,
        vertebra.sure,
        partial=vertebra.partial or no_heights == reasons.CUT,
        slice_number=slice_number,
        body=body,
        height_anterior_mm=heights[0],
        height_middle_mm=heights[1],
        height_posterior_mm=heights[2],
        height_loss_percent=loss,
        trabecular_hu=body.trabecular_hu if body and not no_density else None,
        upper_tilt=upper,
        lower_tilt=lower,
        no_heights=no_heights,
        no_density=no_density,
    )
