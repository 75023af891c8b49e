"""Running the bone network over the whole working grid."""

import numpy as np
import torch
from torch import nn
from torch.nn import functional

from bone_masking.supervoxels.channels import NO_BONE, packed_logits
from bone_masking.supervoxels.grid import SOLID_HU, box_of, slices_of
from vertebra_labeler.shared.base.volume import Array
from vertebra_labeler.shared.nets.devices import to_array, to_tensor
from vertebra_labeler.shared.nets.resampling import network_scale
from vertebra_labeler.shared.nets.unet import CELL, SIZE_MULTIPLE

from .networks import IN_SCAN, OVERVIEW_STEP, BoneNetwork

_SLAB_VOXELS = 11_000_000
_OVERLAP = 16
_LEAST_SIDE = 32  # A thinner box is padded, as the network never learnt from one.
_CONTEXT_MARGIN = 4  # Cells of context beyond the scan, on each side.


@torch.inference_mode()
def bone_logits(network: nn.Module, hounsfield: Array, rows: int | None = None) -> Array:
    """The packed logit of bone at each voxel of a working grid, or of its first `rows` rows.

    The network runs on overlapping slabs, so that its memory stays bounded.
    """
    assert isinstance(network, BoneNetwork)
    weight = network.head.weight
    # Looking a voxel up is quicker than scaling it, and negative values index from the end.
    scale = to_array(network_scale(to_tensor(np.arange(1 << 16).astype(np.int16))))
    context = network.context(_overview(hounsfield, scale).to(weight))

    logits = np.full(hounsfield.shape, NO_BONE)
    count = -(-hounsfield[:, :rows].size // _SLAB_VOXELS)
    step = SIZE_MULTIPLE * -(-len(hounsfield) // (count * SIZE_MULTIPLE))
    for first in range(0, len(hounsfield), step):
        solid = hounsfield[first : first + step, :rows] > SOLID_HU
        if not solid.any():
            continue
        start, stop = box_of(solid, 2)
        start[0] += first
        stop[0] += first
        box = slices_of(start, stop)
        low, high = _box_to_run(start, stop, len(hounsfield))
        slab = _scaled_box(hounsfield, scale, low, high).to(weight)
        cells = slices_of(*(bound // SIZE_MULTIPLE + _CONTEXT_MARGIN for bound in (low, high)))
        output = network.logits(slab[None, None], context[:, :, *cells])[0, 0]
        logits[box] = packed_logits(to_array(output[slices_of(start - low, stop - low)]))
    return logits


def _box_to_run(start: Array, stop: Array, planes: int) -> tuple[Array, Array]:
    """A box of whole cells of context that holds the given one. It may reach beyond the scan."""
    low, high = start.copy(), stop.copy()
    low[0], high[0] = max(low[0] - _OVERLAP, 0), min(high[0] + _OVERLAP, planes)
    missing = np.maximum(_LEAST_SIDE - (high - low), 0) // 2
    low, high = low - missing, high + missing
    return low - low % SIZE_MULTIPLE, high + -high % SIZE_MULTIPLE


def _scaled_box(hounsfield: Array, scale: Array, low: Array, high: Array) -> torch.Tensor:
    """The network's input for a box, with zeros beyond the scan."""
    start, stop = np.maximum(low, 0), np.minimum(high, hounsfield.shape)
    padding = np.transpose([start - low, high - stop])[::-1].ravel().tolist()
    return functional.pad(to_tensor(scale[hounsfield[slices_of(start, stop)]]), padding)


def _overview(hounsfield: Array, scale: Array) -> torch.Tensor:
    """Means of blocks of the scaled scan, as a batch of one, with a margin all round."""
    margin = _CONTEXT_MARGIN * CELL
    shape = -(-np.array(hounsfield.shape) // OVERVIEW_STEP)
    overview = torch.zeros(*(shape + 2 * margin + -shape % SIZE_MULTIPLE).tolist())
    for index, first in enumerate(range(0, len(hounsfield), OVERVIEW_STEP)):
        planes = to_tensor(scale[hounsfield[first : first + OVERVIEW_STEP]])
        sums = planes.sum(0, keepdim=True) + IN_SCAN * len(planes)
        means = functional.avg_pool2d(
            sums, OVERVIEW_STEP, ceil_mode=True, divisor_override=OVERVIEW_STEP**3
        )[0]
        overview[margin + index, margin : margin + shape[1], margin : margin + shape[2]] = means
    return overview[None, None]
