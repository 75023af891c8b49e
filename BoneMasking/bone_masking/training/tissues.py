"""What each voxel of a scan with a mask is taken to be, given how rough the masks are."""

import numpy as np
from scipy import ndimage

from bone_masking.nets.structures import UNNAMED, Structure
from vertebra_labeler.shared.base.volume import Array, Volume

from .examples import Tissue

DENSE_HU = 200
FAT_HU = -30
# Against 1 for soft tissue. Lost cortex and filled joints are few voxels, but they are seen first.
_MARROW_WEIGHT = 1.2
_DENSE_WEIGHT = 1.5
_CORTEX_WEIGHT = 3.0
_JOINT_WEIGHT = 3.0
_SOFT_TISSUES = {
    Structure.ARTERY: Tissue.ARTERY,
    Structure.VEIN: Tissue.VEIN,
    Structure.KIDNEY: Tissue.KIDNEY,
    Structure.BOWEL: Tissue.BOWEL,
    Structure.CORD: Tissue.CANAL,
    Structure.COSTAL_CARTILAGE: Tissue.CARTILAGE,
}


def near(mask: Array, spacing: Array, millimetres: float) -> Array:
    """The mask, grown by so much along each axis."""
    return ndimage.maximum_filter(mask, 2 * np.round(millimetres / spacing).astype(int) + 1)


def large_pieces(mask: Array, spacing: Array, least_mm3: float) -> Array:
    pieces, _ = ndimage.label(mask)
    return mask & (np.bincount(pieces.ravel()) * spacing.prod() >= least_mm3)[pieces]


def in_valley(hounsfield: Array) -> Array:
    """Whether each voxel is clearly darker than both of its neighbours along some axis."""
    valley = np.zeros(hounsfield.shape, bool)
    for axis in range(3):
        values = np.moveaxis(hounsfield, axis, 0)
        walls = np.minimum(values[:-2], values[2:])
        np.moveaxis(valley, axis, 0)[1:-1] |= values[1:-1] < walls - 50
    return valley


def known_structures(structures: Array, tissues: Array) -> Array:
    """The structures, without those that the final tissues contradict or leave open."""
    bone = tissues == Tissue.BONE
    doubtful = ((structures >= Structure.VERTEBRA) != bone) | (tissues == Tissue.UNKNOWN)
    return np.where(doubtful, np.uint8(UNNAMED), structures)


def from_anatomy(anatomy: Array, structures: Array, density: Array) -> Array:
    """The tissues of an anatomy map. Where two bones touch, the less dense voxel is a joint."""
    table = np.zeros(len(Structure), np.uint8)
    table[list(_SOFT_TISSUES)] = list(_SOFT_TISSUES.values())
    table[Structure.VERTEBRA :] = Tissue.BONE
    tissues = table[structures]
    # The map draws S1 apart from the sacrum, though they are one bone.
    bones = np.where(structures == Structure.SACRUM, 255, anatomy) * (tissues == Tissue.BONE)
    for axis in range(3):
        bone, tissue, value = (np.moveaxis(array, axis, 0) for array in (bones, tissues, density))
        touching = (bone[:-1] != bone[1:]) & (bone[:-1] > 0) & (bone[1:] > 0)
        first_is_darker = value[:-1] < value[1:]
        tissue[:-1][touching & first_is_darker] = Tissue.JOINT
        tissue[1:][touching & ~first_is_darker] = Tissue.JOINT
    return tissues


def from_rough_anatomy(scan: Volume, anatomy: Array, structures: Array) -> Array:
    """The tissues of a real scan, whose anatomy map omits rib heads and the rims of bones.

    Such a map may also draw the skull around the brain.
    """
    tissues = from_anatomy(anatomy, structures, scan.voxels)
    skull = structures == Structure.SKULL
    core = skull & (scan.voxels > DENSE_HU)
    skull &= ~(ndimage.binary_dilation(core) & (scan.voxels > FAT_HU))
    tissues[skull] = np.where(near(core, scan.spacing, 1.5)[skull], Tissue.UNKNOWN, Tissue.OTHER)
    bone = tissues == Tissue.BONE
    explained = near((anatomy > 0) & (structures < Structure.VERTEBRA), scan.spacing, 1.5)
    explained |= near(tissues == Tissue.CANAL, scan.spacing, 4.5)
    omitted = (scan.voxels > DENSE_HU) & ~explained & ~bone & near(bone, scan.spacing, 7.5)
    # Only what stands clear of the mask has marrow of its own to spare.
    omitted |= near(omitted & ~near(bone, scan.spacing, 1.5), scan.spacing, 1.5)
    tissues[omitted & ~bone & (tissues != Tissue.JOINT)] = Tissue.UNKNOWN
    return tissues


def from_vertebrae(scan: Volume, vertebrae: Array) -> Array:
    """The tissues of a scan in which only the vertebrae are marked.

    Only what is beside a vertebra, or far from anything dense, is known not to be bone.
    """
    bone = vertebrae > 0
    smooth = ndimage.gaussian_filter(scan.voxels.astype(np.float32), 1 / scan.spacing)
    other = (smooth > DENSE_HU) & ~near(bone, scan.spacing, 3)
    unknown = near(other, scan.spacing, 12)
    return np.select([bone, unknown], [Tissue.BONE, Tissue.UNKNOWN]).astype(np.uint8)


def importance(tissues: Array, hounsfield: Array) -> Array:
    """How much a mistake at each voxel counts. What is unknown counts for nothing."""
    plain, dense = np.ones((2, len(Tissue)), np.float32)
    dense[:] = _DENSE_WEIGHT
    dense[Tissue.BONE] = _CORTEX_WEIGHT
    plain[Tissue.BONE] = _MARROW_WEIGHT
    for table in (plain, dense):
        table[Tissue.JOINT] = _JOINT_WEIGHT
        table[Tissue.UNKNOWN] = 0
    return np.where(hounsfield > DENSE_HU, dense[tissues], plain[tissues])


def mark_narrow_gaps(tissues: Array) -> None:
    """Makes joints, in place, of the gaps of up to two voxels that have bone on both sides."""
    bone = tissues == Tissue.BONE
    for axis in range(3):
        filled = ndimage.minimum_filter1d(ndimage.maximum_filter1d(bone, 3, axis), 3, axis)
        tissues[filled & (tissues == Tissue.OTHER)] = Tissue.JOINT
