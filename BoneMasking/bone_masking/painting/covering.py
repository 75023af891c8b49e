"""Extending the candidates' supervoxels to every voxel of a scan, by the image alone."""

import numpy as np
from scipy import ndimage

from bone_masking.supervoxels.channels import LOGIT_STEP, NO_BONE, Channels, packed_logits
from bone_masking.supervoxels.grid import SOLID_HU
from bone_masking.supervoxels.partition import CANDIDATE_HU, OUTSIDE, Supervoxels, partition
from vertebra_labeler.shared.base.volume import AIR_HU, Array, Volume

_SLAB_VOXELS = 2_000_000  # So many are cut at once, which bounds the memory.
_AIR_CUBE = 8
# Faint bone, such as a rib on thick slices, is a ridge: this dense, and this far above its
# surroundings, in which fat counts as muscle.
_RIDGE_HU, _RIDGE_RISE_HU, _MUSCLE_HU = 70, 25, 30
_RIDGE_SURROUNDINGS = 5  # In blocks.
_MISFIT_HU = 30  # A voxel that differs more from its block may belong with a neighbour.
_HU_PER_LOGIT = 100  # As the refiner weighs a voxel's own density.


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


def dilated(mask: Array) -> Array:
    """A mask with its 26 neighbours. It is many times quicker than scipy's."""
    for axis in range(3):
        before = np.moveaxis(mask, axis, 0)
        mask = mask.copy()
        after = np.moveaxis(mask, axis, 0)
        after[1:] |= before[:-1]
        after[:-1] |= before[1:]
    return mask


def covered(
    scan: Volume, channels: Channels, candidates: Supervoxels, chosen: Array
) -> tuple[Channels, Array, int]:
    """Supervoxels for all of a reoriented scan, of which the `chosen` candidates are the mask.

    Returns the channels that place their edges, each voxel's supervoxel, and how many are fine.
    Candidates keep their numbers. Next come the other fine supervoxels, round anything dense, then
    coarser ones of soft tissue, and last cubes of air.
    """
    working, labels = channels.scan, candidates.labels.copy()
    hounsfield = working.voxels
    solid = hounsfield > SOLID_HU
    near_dense = solid & dilated((hounsfield > CANDIDATE_HU) | _ridges(hounsfield))
    fine = _number_tissue(working, near_dense & (labels == OUTSIDE), labels, candidates.count)
    count = _number_soft_tissue(working, solid & (labels == OUTSIDE), labels, fine)
    logits = _edge_logits(channels, np.append(chosen, False)[candidates.labels], near_dense)

    padding = padding_to(scan, working)
    labels = np.pad(labels, padding, constant_values=OUTSIDE)
    _number_air(labels, count)
    logits = np.pad(logits, padding, constant_values=NO_BONE)
    return Channels(padded_scan(working, padding), logits), labels, fine


def _edge_logits(channels: Channels, bone: Array, near_dense: Array) -> Array:
    """Logits by which the refiner keeps the mask's edge, and elsewhere follows the image's."""
    logits = np.full(bone.shape, round(-CANDIDATE_HU / _HU_PER_LOGIT / LOGIT_STEP), np.int8)
    dense = channels.scan.voxels[near_dense]
    logits[near_dense] = packed_logits((dense - CANDIDATE_HU) / np.float32(_HU_PER_LOGIT))
    np.copyto(logits, channels.logits, where=dilated(bone))
    return logits


def _by_block(voxels: Array) -> Array:
    """Sums over blocks of two voxels a side. A block at the far end of an odd axis is thinner."""
    for axis in range(3):
        along = np.moveaxis(voxels, axis, 0)
        sums = along[::2].copy("K")
        sums[: len(along) // 2] += along[1::2]
        voxels = np.moveaxis(sums, 0, axis)
    return voxels


def _by_voxel(blocks: Array, shape: tuple[int, ...]) -> Array:
    """Each voxel's value, from that of its block."""
    for axis in (2, 1, 0):
        blocks = blocks.take(np.arange(shape[axis]) // 2, axis)
    return blocks


def _ridges(hounsfield: Array) -> Array:
    means = _by_block(hounsfield.clip(_MUSCLE_HU, CANDIDATE_HU)) // 8
    around = ndimage.uniform_filter(means, _RIDGE_SURROUNDINGS)
    ridges = (means > _RIDGE_HU) & (means > around + _RIDGE_RISE_HU)
    return _by_voxel(ridges, hounsfield.shape) & (hounsfield > _RIDGE_HU)


def _number_tissue(volume: Volume, region: Array, labels: Array, first_number: int) -> int:
    """Cuts a region by density and place, and numbers it in `labels`. Returns the next number."""
    slabs = np.cumsum(np.count_nonzero(region, (1, 2))) // _SLAB_VOXELS
    for slab in np.unique(slabs):
        first, stop = np.searchsorted(slabs, [slab, slab + 1])
        part = volume.cropped((first, 0, 0), (stop, *volume.shape[1:]))
        found = partition(Channels(part, np.full(part.shape, NO_BONE)), region[first:stop])
        np.add(found.labels, first_number, out=labels[first:stop], where=region[first:stop])
        first_number += found.count
    return first_number


def _number_soft_tissue(working: Volume, region: Array, labels: Array, first_number: int) -> int:
    """Like `_number_tissue`, but on blocks, which is eight times quicker."""
    counts = _by_block(region.view(np.uint8))
    means = _by_block(working.voxels * region) // np.maximum(counts, 1)
    blocks = np.full(counts.shape, OUTSIDE, np.int32)
    count = _number_tissue(working.with_voxels(means), counts > 0, blocks, first_number)
    np.copyto(labels, _by_voxel(blocks, region.shape), where=region)
    _follow_edges(working.voxels, _by_voxel(means, region.shape), region, labels)
    return count


def _follow_edges(hounsfield: Array, means: Array, region: Array, labels: Array) -> None:
    """Gives a voxel that is unlike its block to a neighbour that it is like, and which stays."""
    misfit = region & (np.abs(hounsfield - means) > _MISFIT_HU)
    # Each block keeps a voxel, so no supervoxel is emptied.
    stays = region & ~misfit
    misfit &= _by_voxel(_by_block(stays), region.shape)
    misfit[[0, -1]] = misfit[:, [0, -1]] = misfit[:, :, [0, -1]] = False
    voxels = np.flatnonzero(misfit)
    own, best = hounsfield.ravel()[voxels], voxels.copy()
    least = np.abs(own - means.ravel()[voxels])
    for stride in (region[0].size, region.shape[2], 1):
        for others in (voxels - stride, voxels + stride):
            difference = np.abs(own - means.ravel()[others])
            better = stays.ravel()[others] & (difference < least)
            best[better], least[better] = others[better], difference[better]
    labels.ravel()[voxels] = labels.ravel()[best]


def _number_air(labels: Array, first_number: int) -> None:
    """Numbers cubes of air and lung, which have no edges worth following."""
    rows, columns = (np.arange(size) // _AIR_CUBE for size in labels.shape[1:])
    cubes = np.add.outer(rows * (columns[-1] + 1), columns)
    for first in range(0, len(labels), _AIR_CUBE):
        slab = labels[first : first + _AIR_CUBE]
        air = slab == OUTSIDE
        used = np.bincount(cubes[air.any(0)], minlength=cubes.max() + 1) > 0
        np.copyto(slab, (first_number + used.cumsum() - 1).astype(np.int32)[cubes], where=air)
        first_number += int(used.sum())
