"""A mask's supervoxels, with the naming network's opinion of each."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.special import expit, softmax
from torch import nn

from bone_masking.kinds import Kind
from bone_masking.nets.naming import naming_logits
from bone_masking.supervoxels.graph import Graph
from bone_masking.supervoxels.partition import Supervoxels
from vertebra_labeler.shared.base.volume import Array, Centres, Volume

_BODY_RADIUS_MM = 15.0
_LEAST_SPINE_CHANCE = 0.1  # A real spine has over 0.9.


@dataclass(frozen=True)
class Skeleton:
    graph: Graph
    sizes: Array  # In working voxels.
    middles: Array  # LPS millimetres.
    kinds: Array  # The chance of each `Kind`, in a row for each supervoxel.
    left: Array  # The chance that it is on the left, if it has a side.

    def has_spine_at(self, centres: Centres) -> bool:
        """False if the bone around the centres is plainly no spine, as when a foot was labelled."""
        near = np.zeros(len(self.sizes), bool)
        for centre in centres.values():
            near |= np.linalg.norm(self.middles - centre, axis=1) < _BODY_RADIUS_MM
        spine = self.kinds[near, Kind.VERTEBRA] + self.kinds[near, Kind.SACRUM]
        return bool(spine.sum() >= _LEAST_SPINE_CHANCE * len(spine))


def look_at(
    network: nn.Module, working: Volume, supervoxels: Supervoxels, chosen: Array
) -> Skeleton:
    """Runs the naming network over the chosen supervoxels, of which there must be some."""
    voxels, owners = supervoxels.members()
    voxels, owners = voxels[chosen[owners]], (chosen.cumsum() - 1)[owners[chosen[owners]]]
    logits, rows = naming_logits(network, working.voxels, voxels)
    sizes = np.bincount(owners)
    means = sparse.csr_array((1 / sizes[owners], (owners, rows)))
    index = [np.bincount(owners, axis) for axis in np.unravel_index(voxels, working.voxels.shape)]
    middles = working.to_lps(np.transpose(index) / sizes[:, None])
    kinds, left = means @ softmax(logits[:, :-1], 1), means @ expit(logits[:, -1])
    return Skeleton(supervoxels.graph.among(chosen), sizes, middles, kinds, left)
