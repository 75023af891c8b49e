"""Scans with lifelike bone, from label maps or from scans saved through a narrow window."""

import numpy as np
from numpy.random import Generator
from scipy import ndimage

from bone_masking.nets.structures import Structure
from vertebra_labeler.shared.base.volume import AIR_HU, Array, Centres, Volume
from vertebra_labeler.shared.simulation.synthesis import render_anatomy, texture

from .examples import Tissue
from .tissues import near

_LUNG_HU, _CARTILAGE_HU, _RIB_CARTILAGE_HU = -830, 85, 120
_BLUR_MM = 0.7
# How hard each bone's cortex is, and how many voxels thick, against a vertebra's.
_CORTEX = {
    Structure.RIB: (1.3, 1.1),
    Structure.SKULL: (2.4, 2.0),
    Structure.CLAVICLE: (2.0, 1.6),
    Structure.SCAPULA: (1.6, 1.2),
    Structure.HUMERUS: (1.7, 1.5),
    Structure.HIP: (1.4, 1.3),
    Structure.FEMUR: (1.7, 1.6),
    Structure.SACRUM: (0.8, 1.0),
}


def is_clipped(scan: Volume) -> bool:
    return bool(scan.voxels.max() < 500)


def wandering(shape: tuple[int, ...], voxels: float, random: Generator) -> Array:
    """Smooth noise of unit size that changes over so many voxels. It is made on a coarser grid."""
    step = max(int(voxels), 1)
    coarse = texture(tuple(size // step + 2 for size in shape), voxels / step, random)
    for axis, size in enumerate(shape):
        lower, share = np.divmod(np.arange(size), step)
        share = np.expand_dims(share / np.float32(step), (*range(axis), *range(axis + 1, 3)))
        share = share.astype(np.float32)
        coarse = coarse.take(lower, axis) * (1 - share) + coarse.take(lower + 1, axis) * share
    return coarse


def _bone_density(bone: Array, structures: Array, random: Generator) -> Array:
    """Marrow inside a cortex whose thickness and hardness wander, in voxels of about 1.5 mm."""
    table = np.ones((len(Structure), 2), np.float32)
    table[list(_CORTEX)] = list(_CORTEX.values())
    hardness, thickness = table[structures[bone]].T
    depth, inner = np.zeros(len(hardness)), bone
    for _ in range(4):
        inner = ndimage.binary_erosion(inner, border_value=1)
        depth += inner[bone]

    def noise(voxels: float) -> Array:
        return wandering(bone.shape, voxels, random)[bone]

    strength = noise(6)
    cortex = np.clip(thickness * np.exp(0.3 * strength) - depth, 0, 1)
    marrow = 130 + 60 * noise(10) + 35 * noise(0.8)
    density = np.zeros(bone.shape, np.float32)
    density[bone] = marrow + cortex * np.minimum(330 * hardness * np.exp(0.4 * strength), 1500)
    return density


def synthetic_scan(
    anatomy: Volume,
    names: dict[str, str],
    structures: Array,
    tissues: Array,
    centres: Centres,
    random: Generator,
) -> Volume:
    """A scan whose bone is exactly where `tissues` has it."""
    bone = tissues == Tissue.BONE
    soft = render_anatomy(anatomy, names, centres, random).voxels
    soft = np.where(near(bone, anatomy.spacing, 3), np.minimum(soft, _CARTILAGE_HU), soft)
    soft[tissues == Tissue.CARTILAGE] = _RIB_CARTILAGE_HU
    soft[tissues == Tissue.JOINT] = _CARTILAGE_HU
    voxels = np.where(bone, _bone_density(bone, structures, random), soft)
    voxels = ndimage.gaussian_filter(voxels, _BLUR_MM / anatomy.spacing)
    return anatomy.with_voxels(voxels + 12 * texture(bone.shape, 0.5, random))


def unclipped_scan(scan: Volume, structures: Array, tissues: Array, random: Generator) -> Volume:
    """The scan with what its window cut off made up. Its edges stay where they really are."""
    real = scan.voxels.astype(np.float32)
    low, high = real.min(), real.max()
    dark, bright = real <= low + 8, real >= high - 8
    # Dark specks are fat; only wide dark regions are air or lung.
    airy = ndimage.gaussian_filter(dark.astype(np.float32), 0.7) ** 3
    lungs = near(structures == Structure.LUNG, scan.spacing, 3)
    real += dark * airy * (np.where(lungs, np.float32(_LUNG_HU), np.float32(AIR_HU)) - low)
    bone = (tissues == Tissue.BONE) | ((tissues == Tissue.UNKNOWN) & bright)
    dense = np.maximum(_bone_density(bone, structures, random) - 60, 70)
    other = 110 * np.exp(0.6 * wandering(bone.shape, 12, random)) * (tissues != Tissue.JOINT)
    thick = ndimage.gaussian_filter(bright.astype(np.float32), 0.6) ** 2
    excess = ndimage.gaussian_filter(np.where(bone, 1.3 * dense, other), 0.5)
    return scan.with_voxels(real + bright * thick * excess)
