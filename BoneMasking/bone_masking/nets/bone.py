"""The bone network's opinion of every voxel of the working grid."""

import numpy as np
import torch
from torch import nn
from torch.nn import functional

from bone_masking.supervoxels.channels import packed_logits
from bone_masking.supervoxels.grid import SOLID_HU, box_of, slices_of
from vertebra_labeler.shared.base.volume import Array
from vertebra_labeler.shared.nets.devices import to_array, to_tensor
from vertebra_labeler.shared.nets.layers import run
from vertebra_labeler.shared.nets.resampling import network_scale
from vertebra_labeler.shared.nets.unet import SIZE_MULTIPLE

_SLAB_VOXELS = 14_000_000
_OVERLAP = 16


@torch.inference_mode()
def bone_logits(network: nn.Module, hounsfield: Array) -> Array:
    """Packed logits. The network runs on overlapping slabs, so its memory stays bounded."""
    logits = np.full(hounsfield.shape, packed_logits(np.array(-np.inf)))
    count = -(-hounsfield.size // _SLAB_VOXELS)
    step = SIZE_MULTIPLE * -(-len(hounsfield) // (count * SIZE_MULTIPLE))
    # Looking a voxel up is quicker than scaling it, and negative values index from the end.
    scale = to_array(network_scale(to_tensor(np.arange(1 << 16).astype(np.int16))))
    for first in range(0, len(hounsfield), step):
        solid = hounsfield[first : first + step] > SOLID_HU
        if not solid.any():
            continue
        start, stop = box_of(solid, 2)
        start[0], stop[0] = max(first - _OVERLAP, 0), first + step + _OVERLAP
        slab = to_tensor(scale[hounsfield[slices_of(start, stop)]])
        padding = [amount for size in slab.shape[::-1] for amount in (0, -size % SIZE_MULTIPLE)]
        output = run(network, functional.pad(slab, padding)[None, None])[0, 0]
        target = logits[first : first + step, start[1] : stop[1], start[2] : stop[2]]
        own = np.array([first - start[0], 0, 0])
        target[...] = packed_logits(to_array(output)[slices_of(own, own + target.shape)])
    return logits
