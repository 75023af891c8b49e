"""Opening the discs of a model-labelled mask, since the vertebrae's centres say where they are."""

import itertools
from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from vertebra_labeler.shared.base.volume import LEFT, Array, Centres, Volume, unit

from .examples import Tissue

COARSEST_MM = 3.4  # Thicker slices do not show where a disc or a joint lies.
_STEP_MM = 0.75
_TILTS = np.tan(np.radians([-18, -9, 0, 9, 18]))
_ENDPLATE_STEPS = range(3, 9)  # From the middle of a disc to its endplates.
_ENDPLATE_BLUR_MM = 2.5
_LEAST_DIP_HU = 12
# As shares of the distance between the two centres.
_SEARCH, _PROBE_RADIUS, _DISC_RADIUS, _RIM_RADIUS = 0.22, 0.35, 0.55, 0.85


@dataclass(frozen=True)
class _Disc:
    middle: Array
    normal: Array
    half_height: float
    densest: float  # In Hounsfield units. What is denser is an endplate, or a bridge of bone.


def open_discs(scan: Volume, tissues: Array, centres: Centres) -> None:
    """Marks as a joint, in place, the middle of each disc from C2 to S1 that the scan shows.

    What the mask has in the rest of a disc, or in one that cannot be seen, teaches nothing.
    """
    bodies = [centre for level, centre in centres.items() if level not in ("C1", "S2")]
    for upper, lower in itertools.pairwise(bodies):
        pitch = float(np.linalg.norm(upper - lower))
        if not 8 < pitch < 50:
            continue
        seen = _find_disc(scan, upper, lower) if scan.spacing.max() <= COARSEST_MM else None
        disc = seen or _Disc((upper + lower) / 2, unit(upper - lower), _SEARCH * pitch, np.inf)
        box = scan.around(disc.middle, pitch)
        labels = scan.with_voxels(tissues).around(disc.middle, pitch).voxels
        offsets = box.points() - disc.middle
        height = np.abs(offsets @ disc.normal)
        radius = np.sqrt(np.maximum(np.square(offsets).sum(-1) - height**2, 0))
        # At least one voxel thick, however the disc is tilted.
        one_voxel = np.abs(disc.normal @ scan.affine[:3, :3]).max() / 2
        core = height <= max(one_voxel, disc.half_height - _ENDPLATE_BLUR_MM) + 0.1
        dark = box.voxels < disc.densest
        within = (core | (dark & (height < disc.half_height))) & (radius < _RIM_RADIUS * pitch)
        labels[within & (labels == Tissue.BONE)] = Tissue.UNKNOWN
        if seen:
            labels[dark & core & (radius < _DISC_RADIUS * pitch)] = Tissue.JOINT


def _find_disc(scan: Volume, upper: Array, lower: Array) -> _Disc | None:
    """The plane between two centres that is darkest against the endplates on both its sides."""
    pitch, up, middle = np.linalg.norm(upper - lower), unit(upper - lower), (upper + lower) / 2
    back = unit(np.cross(up, LEFT))
    left = np.cross(back, up)
    across = np.array(list(itertools.product(np.linspace(-1, 1, 7), repeat=2)))
    across = across[np.linalg.norm(across, axis=1) < 1.1] * _PROBE_RADIUS * pitch
    reach = round(_SEARCH * pitch / _STEP_MM)
    heights = np.arange(-reach - _ENDPLATE_STEPS[-1], reach + _ENDPLATE_STEPS[-1] + 1) * _STEP_MM
    inner = np.arange(_ENDPLATE_STEPS[-1], len(heights) - _ENDPLATE_STEPS[-1])

    best, deepest = None, float(_LEAST_DIP_HU)
    for forward, sideways in itertools.product(_TILTS, _TILTS[1:-1]):
        plane = across @ np.array([back + forward * up, left + sideways * up])
        index = scan.to_index(middle + plane + heights[:, None, None] * up)
        values = ndimage.map_coordinates(scan.voxels, index.T, np.float32, 1, "nearest")
        profile = values.mean(0)
        for steps in _ENDPLATE_STEPS:
            dips = np.minimum(profile[inner - steps], profile[inner + steps]) - profile[inner]
            if dips.max() > deepest:
                deepest, at = float(dips.max()), inner[dips.argmax()]
                normal = unit(up - forward * back - sideways * left)
                densest = float(profile[at]) + 0.6 * deepest + 30
                best = _Disc(middle + heights[at] * up, normal, steps * _STEP_MM, densest)
    return best
