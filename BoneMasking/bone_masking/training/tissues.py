"""What each voxel of a training scan is taken to be, given how rough the masks are."""

import numpy as np
from scipy import ndimage

from bone_masking.supervoxels.channels import probabilities
from vertebra_labeler.shared.base.volume import Array, Volume
from vertebra_labeler.shared.simulation.synthesis import BONE_WORDS

from .examples import Tissue

DENSE_HU = 200
_FAT_HU = -30
_SPECK_MM3 = 500
_WORDS = {
    Tissue.BONE: BONE_WORDS,
    Tissue.ARTERY: ("aorta", "artery", "heart", "trunk", "atrial", "pulmonary"),
    Tissue.VEIN: ("vena", "vein"),
    Tissue.KIDNEY: ("kidney", "thyroid", "spleen"),
    Tissue.BOWEL: ("bowel", "colon", "duodenum", "stomach", "bladder", "esophagus"),
    Tissue.CANAL: ("cord",),
}


def near(mask: Array, spacing: Array, millimetres: float) -> Array:
    return ndimage.maximum_filter(mask, 2 * np.round(millimetres / spacing).astype(int) + 1)


def named(anatomy: Volume, names: dict[str, str], *words: str) -> Array:
    labels = [int(label) for label, name in names.items() if any(word in name for word in words)]
    return np.isin(anatomy.voxels, labels)


def from_anatomy(anatomy: Volume, names: dict[str, str]) -> Array:
    tissues = np.zeros(anatomy.shape, np.uint8)
    for tissue, words in reversed(_WORDS.items()):
        tissues[named(anatomy, names, *words)] = tissue
    return tissues


def from_rough_anatomy(scan: Volume, anatomy: Volume, names: dict[str, str]) -> Array:
    """Such maps omit rib heads and the rims of bones, and may draw the skull around the brain."""
    tissues = from_anatomy(anatomy, names)
    skull = named(anatomy, names, "skull")
    core = skull & (scan.voxels > DENSE_HU)
    skull &= ~(ndimage.binary_dilation(core) & (scan.voxels > _FAT_HU))
    tissues[skull] = np.where(near(core, scan.spacing, 1.5)[skull], Tissue.UNKNOWN, Tissue.OTHER)
    bone = tissues == Tissue.BONE
    explained = near((anatomy.voxels > 0) & ~bone & ~skull, scan.spacing, 1.5)
    explained |= near(tissues == Tissue.CANAL, scan.spacing, 4.5)
    omitted = (scan.voxels > DENSE_HU) & ~explained & ~bone & near(bone, scan.spacing, 7.5)
    # Only what stands clear of the mask has marrow of its own to spare.
    omitted |= near(omitted & ~near(bone, scan.spacing, 1.5), scan.spacing, 1.5)
    tissues[omitted & ~bone] = Tissue.UNKNOWN
    return tissues


def from_vertebrae(scan: Volume, vertebrae: Volume) -> Array:
    """Any other bone is unmarked, so only what is beside a vertebra or far from bone is known."""
    bone = vertebrae.voxels > 0
    smooth = ndimage.gaussian_filter(scan.voxels.astype(np.float32), 1 / scan.spacing)
    other = (smooth > DENSE_HU) & ~near(bone, scan.spacing, 3)
    unknown = near(other, scan.spacing, 12)
    return np.select([bone, unknown], [Tissue.BONE, Tissue.UNKNOWN]).astype(np.uint8)


def from_logits(scan: Volume, logits: Array) -> Array:
    """What a network is unsure of teaches nothing, and a speck far from the skeleton is no bone."""
    chance = probabilities(logits)
    pieces, _ = ndimage.label(chance > 0.6)
    bone = (pieces > 0) & (np.bincount(pieces.ravel()) * scan.spacing.prod() > _SPECK_MM3)[pieces]
    gaps = (scan.voxels > 1.5 * DENSE_HU) & near(bone, scan.spacing, 4.5)
    unsure = (chance > 0.3) & near(bone, scan.spacing, 9) | gaps & ~near(bone, scan.spacing, 1.5)
    # Learning from its own edges would make a network draw them ever tighter.
    unsure |= ndimage.binary_dilation(bone) & (scan.voxels > DENSE_HU / 2)
    return np.select([bone, unsure], [Tissue.BONE, Tissue.UNKNOWN]).astype(np.uint8)
