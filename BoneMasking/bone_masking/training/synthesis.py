"""Scans with lifelike bone, from label maps or from scans saved through a narrow window."""

import numpy as np
from numpy.random import Generator
from scipy import ndimage

from vertebra_labeler.shared.base.volume import AIR_HU, Array, Centres, Volume
from vertebra_labeler.shared.simulation.synthesis import render_anatomy, texture

from .examples import Tissue
from .tissues import from_anatomy, near

_LUNG_HU = -830


def is_clipped(scan: Volume) -> bool:
    return bool(scan.voxels.max() < 500)


def _bone_density(bone: Array, spacing: Array, random: Generator) -> Array:
    """Marrow inside a cortex whose thickness and hardness wander."""
    solidity = ndimage.gaussian_filter(bone.astype(np.float32), 1.5 / spacing)
    wander = texture(bone.shape, 9 / spacing, random)
    cortex = np.clip((0.93 + 0.04 * wander - solidity) / 0.25, 0, 1)
    marrow = 120 + 55 * texture(bone.shape, 14 / spacing, random)
    marrow += 35 * texture(bone.shape, 0.8, random)
    return marrow + cortex * 380 * np.exp(0.45 * wander)


def synthetic_scan(
    anatomy: Volume, names: dict[str, str], centres: Centres, random: Generator
) -> Volume:
    bone = from_anatomy(anatomy, names) == Tissue.BONE
    soft = render_anatomy(anatomy, names, centres, random).voxels
    soft = np.where(near(bone, anatomy.spacing, 3), np.minimum(soft, 70), soft)
    voxels = np.where(bone, _bone_density(bone, anatomy.spacing, random), soft)
    voxels = ndimage.gaussian_filter(voxels, 0.6 / anatomy.spacing)
    return anatomy.with_voxels(voxels + 14 * texture(bone.shape, 0.5, random))


def unclipped_scan(scan: Volume, tissues: Array, lungs: Array, random: Generator) -> Volume:
    """Only what the window cut off is made up, so edges stay where the real scan has them."""
    real = scan.voxels.astype(np.float32)
    low, high = real.min(), real.max()
    dark, bright = real <= low + 8, real >= high - 8
    # Dark specks are fat; only wide dark regions are air or lung.
    airy = ndimage.gaussian_filter(dark.astype(np.float32), 0.7) ** 3
    real += dark * airy * (np.where(near(lungs, scan.spacing, 3), _LUNG_HU, AIR_HU) - low)
    bone = (tissues == Tissue.BONE) | (tissues == Tissue.UNKNOWN)
    dense = np.maximum(_bone_density(bone, scan.spacing, random) - 60, 70)
    other = 110 * np.exp(0.6 * texture(bone.shape, 12, random))
    thick = ndimage.gaussian_filter(bright.astype(np.float32), 0.6) ** 2
    excess = ndimage.gaussian_filter(np.where(bone, 1.5 * dense, other), 0.5)
    return scan.with_voxels(real + bright * thick * excess)
