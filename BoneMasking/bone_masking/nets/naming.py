"""Running the naming network over a whole mask."""

import numpy as np
import torch
from torch import nn
from torch.nn import functional

from bone_masking.supervoxels.grid import box_of, slices_of
from vertebra_labeler.shared.base.volume import Array
from vertebra_labeler.shared.nets.devices import to_array, to_tensor
from vertebra_labeler.shared.nets.layers import run
from vertebra_labeler.shared.nets.resampling import network_scale
from vertebra_labeler.shared.nets.unet import SIZE_MULTIPLE

from .networks import IN_SCAN, NAMING_STEP

_FLESH_MARGIN = 12  # Blocks of the scan that it sees around the skeleton.
_EMPTY_MARGIN = 8  # And of nothing beyond them, as it does in training where a scan ends.


@torch.inference_mode()
def naming_logits(network: nn.Module, hounsfield: Array, bone: Array) -> tuple[Array, Array]:
    """The network's opinion of the bone of a working grid, given as rising flat indices.

    Returns a row for each block of voxels that holds bone, with a logit for each `Kind` and then
    one for the left side; and the row of each voxel of bone.
    """
    shape = -(-np.array(hounsfield.shape) // NAMING_STEP)
    index = tuple(axis // NAMING_STEP for axis in np.unravel_index(bone, hounsfield.shape))
    blocks = np.ravel_multi_index(index, tuple(shape))
    counts = np.bincount(blocks, minlength=shape.prod())
    shares = (counts / np.float32(NAMING_STEP**3)).reshape(shape)
    start, stop = box_of(shares > 0, _FLESH_MARGIN)
    flesh = _block_means(hounsfield[slices_of(start * NAMING_STEP, stop * NAMING_STEP)])
    seen = torch.stack([to_tensor(shares[slices_of(start, stop)]), flesh])
    after = _EMPTY_MARGIN + (start - stop) % SIZE_MULTIPLE
    padding = [size for last in after[::-1].tolist() for size in (_EMPTY_MARGIN, last)]
    logits = to_array(run(network, functional.pad(seen, padding)[None]))
    return logits, (np.cumsum(counts > 0) - 1)[blocks]


def _block_means(hounsfield: Array) -> torch.Tensor:
    # The middle plane of each block says enough about the flesh, and is quicker to read.
    planes = hounsfield[NAMING_STEP // 2 :: NAMING_STEP]
    if len(planes) * NAMING_STEP < len(hounsfield):
        planes = np.concatenate([planes, hounsfield[-1:]])
    scaled = network_scale(to_tensor(planes)) + IN_SCAN
    return functional.avg_pool2d(scaled, NAMING_STEP, ceil_mode=True)
