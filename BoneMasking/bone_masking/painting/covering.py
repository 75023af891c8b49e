"""Extending the candidates' supervoxels to every voxel of a scan, and grouping them by size."""

import numpy as np

from bone_masking.supervoxels.channels import NO_BONE, Channels, compressed
from bone_masking.supervoxels.graph import Graph, voxel_graph
from bone_masking.supervoxels.grid import SOLID_HU
from bone_masking.supervoxels.merging import Regions
from bone_masking.supervoxels.partition import OUTSIDE, Supervoxels, partition
from vertebra_labeler.shared.base.volume import AIR_HU, Array, Volume

GROUP_VOXELS = (90, 400, 1800, 8000)  # The least that a group of each coarser level aims for.
_SLAB_VOXELS = 2_000_000
_AIR_CUBE = 8
# In grouping, about 25 HU of soft tissue count as much as 10 mm.
_DENSITY_WEIGHT = 6
_PLACE_WEIGHT = 0.15
_PLACE_DECAY = 0.6  # For each level, or position would outweigh density as the groups grow.


def padding_to(scan: Volume, working: Volume) -> Array:
    """The voxels to add before and after each axis so that a working grid spans the scan."""
    index = working.to_index(scan.to_lps([np.zeros(3), scan.shape - 1]))
    return (
        np.ceil(np.transpose([-0.5 - index[0], index[1] + 0.5 - working.shape])).clip(0).astype(int)
    )


def padded_scan(working: Volume, padding: Array) -> Volume:
    affine = working.affine.copy()
    affine[:3, 3] = working.to_lps(-padding[:, 0])
    return Volume(np.pad(working.voxels, padding, constant_values=AIR_HU), affine)


def covered(
    scan: Volume, channels: Channels, candidates: Supervoxels
) -> tuple[Channels, Supervoxels]:
    """Channels and supervoxels for all of a reoriented scan. Candidates keep their numbers."""
    padding = padding_to(scan, channels.scan)
    working = padded_scan(channels.scan, padding)
    channels = Channels(working, np.pad(channels.logits, padding, constant_values=NO_BONE))
    labels = np.pad(candidates.labels, padding, constant_values=OUTSIDE)
    count, graphs = candidates.count, [(0, candidates.graph)]

    tissue = (labels == OUTSIDE) & (working.voxels > SOLID_HU)
    slabs = np.cumsum(tissue.sum((1, 2))) // _SLAB_VOXELS
    for slab in np.unique(slabs):
        first, stop = np.searchsorted(slabs, [slab, slab + 1])
        part = working.cropped((first, 0, 0), (stop, *working.shape[1:]))
        # Far from bone, what is left of the network's logit is noise.
        found = partition(Channels(part, np.full(part.shape, NO_BONE)), tissue[first:stop])
        np.add(found.labels, count, out=labels[first:stop], where=tissue[first:stop])
        graphs.append((count, found.graph))
        count += found.count
    count += _number_air(labels, count)

    # Every other voxel is enough to find which of these kinds touch.
    sparse_labels = labels[::2, ::2, ::2]
    graphs.append(
        (0, voxel_graph(np.ones(sparse_labels.shape, bool))[1].contracted(sparse_labels.ravel()))
    )
    first, second, area = map(
        np.concatenate, zip(*((g.first + n, g.second + n, g.area) for n, g in graphs), strict=True)
    )
    return channels, Supervoxels(labels, Graph(count, first, second, area))


def _number_air(labels: Array, first_number: int) -> int:
    """Numbers cubes of air and lung, which have no edges worth following. Returns how many."""
    rows, columns = (np.arange(size) // _AIR_CUBE for size in labels.shape[1:])
    cubes, count = np.add.outer(rows * (columns[-1] + 1), columns), 0
    for first in range(0, len(labels), _AIR_CUBE):
        slab = labels[first : first + _AIR_CUBE]
        air = slab == OUTSIDE
        used = np.bincount(cubes[air.any(0)], minlength=cubes.max() + 1) > 0
        np.copyto(slab, (first_number + count + used.cumsum() - 1)[cubes], "unsafe", where=air)
        count += int(used.sum())
    return count


def group_levels(channels: Channels, supervoxels: Supervoxels, bone: Array, boxes: Array) -> Array:
    """A row for each coarser level, with each supervoxel's group. None crosses `bone`'s edge."""
    sizes, density = np.zeros((2, supervoxels.count))
    for first in range(0, len(supervoxels.labels), 32):
        labels = supervoxels.labels[first : first + 32].ravel().astype(np.intp)
        values = compressed(channels.scan.voxels[first : first + 32]).ravel()
        sizes += np.bincount(labels, minlength=len(sizes))
        density += np.bincount(labels, values, len(sizes))
    density /= sizes
    sides = np.where(bone, 2, density > compressed(np.array(SOLID_HU)))
    traits = np.r_[[_DENSITY_WEIGHT * density], _PLACE_WEIGHT * boxes.mean(1).T].astype(np.float32)
    regions = Regions(supervoxels.graph, sizes.astype(np.float32), traits, sides)
    levels, groups = [], np.arange(supervoxels.count)
    for size in GROUP_VOXELS:
        regions, parents = regions.merged(size / 2, size)
        regions.traits[1:] *= _PLACE_DECAY
        groups = parents[groups]
        levels.append(groups)
    return np.array(levels, np.int32)
