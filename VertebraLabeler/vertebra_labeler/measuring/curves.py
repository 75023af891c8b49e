"""The angles between endplates: Cobb's in the coronal plane, kyphosis and lordosis."""

import itertools
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from vertebra_labeler.constraints import Position
from vertebra_labeler.shared.base.levels import counts_of
from vertebra_labeler.shared.base.volume import Array, unit

from .bodies import Body

__all__ = ["Curve"]

Plates = dict[tuple[str, bool], Array]  # By level and whether it is the lower one, from the head.
_FEWEST_PLATES = 6  # Three vertebrae make the shortest curve.


@dataclass(frozen=True)
class Curve:
    """The angle between the upper endplate of one vertebra and the lower one of another.

    Attributes:
        degrees: Its size. Kyphosis and lordosis are negative if the spine bends the other way.
        upper: The level at which it begins.
        lower: The level at which it ends. At S1, that is the upper endplate.
        convex: For a coronal curve, the side that it bulges to: "left" or "right".

    Example:
        >>> str(Curve(12.4, "T5", "T11", "right"))
        '12° from T5 to T11, convex to the right'
    """

    degrees: float
    upper: str
    lower: str
    convex: str = ""

    def __str__(self) -> str:
        side = f", convex to the {self.convex}" if self.convex else ""
        return f"{round(self.degrees)}\N{DEGREE SIGN} from {self.upper} to {self.lower}{side}"


def tilts_of(normal: Position, own_left: Position) -> tuple[float, float]:
    """An endplate's degrees from the scan's axial plane: left side up, and front down."""
    # The signs are the patient's, even if the header has them upside down or back to front.
    left_sign, up_sign = np.copysign(1, [own_left[0], normal[2]])
    left, posterior, up = np.array(normal) * (left_sign, left_sign * up_sign, up_sign)
    coronal, sagittal = np.degrees([np.arcsin(-left), np.arctan2(-posterior, up)]).round(1).tolist()
    return coronal, sagittal


def curves_of(
    bodies: Mapping[str, Body], spine: tuple[str, ...]
) -> tuple[Curve | None, Curve | None, Curve | None]:
    """The largest coronal curve, the kyphosis and the lordosis of some of a spine's levels.

    They are taken in the spine's own planes, so it does not matter how the patient lay.
    """
    plates: Plates = {
        (level, is_lower): np.array(normal)
        for level, body in bodies.items()
        for is_lower, normal in ((False, body.upper_normal), (True, body.lower_normal))
        if normal
    }
    if not plates:
        return None, None, None
    left = unit(np.sum([bodies[level].frame[0] for level, _ in plates], axis=0))
    last_thoracic = f"T{counts_of(spine)[0]}"
    return (
        _largest_coronal(plates, [level for level in spine if level[0] != "S"], left),
        _sagittal(plates, ("T4", False), (last_thoracic, True), left),
        _sagittal(plates, ("L1", False), ("S1", False), -left),
    )


def _largest_coronal(plates: Plates, levels: list[str], left: Array) -> Curve | None:
    keys = [(level, is_lower) for level in levels for is_lower in (False, True)]
    normals = np.array([plates.get(key, np.full(3, np.nan)) for key in keys]).reshape(-1, 3)
    leans = np.degrees(np.arcsin(normals @ left))
    if np.isfinite(leans).sum() < _FEWEST_PLATES:
        return None
    # Each leans towards the mean of the endplates on both sides of it, if they are measured.
    # The largest of many differences would otherwise be as much noise as curve.
    leans[1:-1] += np.nan_to_num((leans[:-2] + leans[2:]) / 2 - leans[1:-1]) / 2
    uppers, lowers = leans[::2], leans[1::2]
    curves = [
        (lowers[last] - uppers[first], levels[first], levels[last])
        for first, last in itertools.combinations(range(len(levels)), 2)
        if np.isfinite(lowers[last] - uppers[first])
    ]
    if not curves:
        return None
    degrees, upper, lower = max(curves, key=lambda curve: abs(curve[0]))
    return Curve(round(abs(float(degrees)), 1), upper, lower, "left" if degrees > 0 else "right")


def _sagittal(
    plates: Plates, upper: tuple[str, bool], lower: tuple[str, bool], axis: Array
) -> Curve | None:
    """The turn about `axis` that takes the lower endplate to the upper one."""
    if upper not in plates or lower not in plates:
        return None
    top, bottom = (plates[key] - (plates[key] @ axis) * axis for key in (upper, lower))
    degrees = np.degrees(np.arctan2(np.cross(bottom, top) @ axis, bottom @ top))
    return Curve(round(float(degrees), 1), upper[0], lower[0])
