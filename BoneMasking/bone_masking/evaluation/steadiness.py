"""How much of a scan's own masked cortex stays masked when the scan is altered."""

from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike
from scipy import ndimage

from bone_masking.supervoxels.cortex import cortex_like
from bone_masking.supervoxels.grid import box_of, slices_of
from vertebra_labeler.shared.base.volume import AIR_HU, Array, Volume

_SHARPENING, _DENSER = 1.5, 1.4
_SLAB_MM = 10


def steadiness(
    scan: Volume, mask: Array, mask_of: Callable[[Volume], Array]
) -> dict[str, float | None]:
    """The share that stays under each alteration, or None where it leaves no cortex.

    It takes a reoriented scan and its mask. `mask_of` masks an altered copy.
    """
    if not mask.any():
        return {}
    cortex, shape = cortex_like(scan.voxels) & mask, scan.shape
    voxels = scan.voxels.astype(np.float32)
    sharp = voxels + _SHARPENING * (voxels - ndimage.gaussian_filter(voxels, 1))
    sharp[mask & (sharp > 0)] *= _DENSER
    slices = max(round(_SLAB_MM / scan.spacing[0]), 2)
    first = max((sum(bound[0] for bound in box_of(mask)) - slices) // 2, 0)
    whole = (0, 0, 0), shape
    alterations: dict[str, tuple[Array, tuple[ArrayLike, ArrayLike]]] = {
        "sharp and dense": (sharp, whole),
        "middle half": (voxels, (shape // 4, shape - shape // 4)),
        "10 mm slab": (voxels, ((first, 0, 0), (first + slices, *shape[1:]))),
        "in air": (np.where(mask, voxels, np.float32(AIR_HU)), whole),
    }
    shares: dict[str, float | None] = dict.fromkeys(alterations)
    for name, (values, box) in alterations.items():
        if (wanted := cortex[slices_of(*box)]).any():
            shares[name] = float(mask_of(scan.with_voxels(values).cropped(*box))[wanted].mean())
    return shares
