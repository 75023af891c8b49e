"""Naming the bones of a model-labelled scan, and mending its labels with those names."""

import numpy as np
from scipy import ndimage
from torch import nn

from bone_masking.bone_names import (
    LABEL_OF_BONE,
    LABEL_OF_LEVEL,
    LABEL_OF_UNKNOWN_RIB,
    OTHER_BONE_LABEL,
    UNKNOWN_VERTEBRA_LABEL,
)
from bone_masking.kinds import KIND_OF_LABEL, NAME_OF_SIDE, NO_KIND, Kind
from bone_masking.naming.labels import name_skeleton
from bone_masking.naming.skeleton import look_at
from bone_masking.nets.structures import UNNAMED, Structure
from bone_masking.nets.vertebrae import outline_vertebrae, split_vertebrae
from bone_masking.supervoxels.channels import Channels
from bone_masking.supervoxels.cortex import cortex_like
from bone_masking.supervoxels.grid import on_grid, working_scan
from bone_masking.supervoxels.partition import partition
from vertebra_labeler.shared.base.volume import Array, Centres, Volume

from .discs import COARSEST_MM
from .examples import Tissue
from .tissues import DENSE_HU, in_valley, near

STRAY_LABEL = 255
_SURE = 0.75
_HYOID_REACH_MM = 45


def name_bones(network: nn.Module, scan: Volume, tissues: Array) -> Array:
    """The label of each voxel's bone, with no vertebra or rib numbered, or `STRAY_LABEL`.

    It is 0 where the network is unsure.
    """
    masked = (tissues == Tissue.BONE) | ((tissues == Tissue.UNKNOWN) & (scan.voxels > DENSE_HU))
    working = working_scan(scan)
    region = on_grid(scan.with_voxels(masked * np.uint8(100)), working, 1, "nearest") >= 50
    if not region.any():
        return np.zeros(scan.shape, np.uint8)
    supervoxels = partition(Channels(working, region.view(np.int8)), region)
    skeleton = look_at(network, working, supervoxels, np.ones(supervoxels.count, bool))
    names = name_skeleton(skeleton, {})
    labels = np.where(names.labels == OTHER_BONE_LABEL, 0, names.labels)
    labels[names.kinds == Kind.VERTEBRA] = UNKNOWN_VERTEBRA_LABEL
    for side, name in NAME_OF_SIDE.items():
        labels[(names.kinds == Kind.RIB) & (names.sides == side)] = LABEL_OF_UNKNOWN_RIB[name]
    for kind, label in ((Kind.OTHER, OTHER_BONE_LABEL), (Kind.STRAY, STRAY_LABEL)):
        labels[(names.kinds == kind) & (skeleton.kinds[:, kind] > _SURE)] = label
    named = on_grid(working.with_voxels(np.append(labels, np.uint8(0))[supervoxels.labels]), scan)
    rim = masked & ~on_grid(working.with_voxels(region), scan)
    named[rim] = ndimage.maximum_filter(named, 3)[rim]
    return named * masked


def open_joints(
    network: nn.Module, scan: Volume, tissues: Array, bones: Array, centres: Centres
) -> None:
    """Marks as a joint, in place, the dark line where the mask runs from one bone into another.

    The vertebra network tells the vertebrae apart. Beside that line, only cortex stays bone.
    """
    if scan.spacing.max() > COARSEST_MM:
        return
    apart = np.where(bones == UNKNOWN_VERTEBRA_LABEL, np.uint8(OTHER_BONE_LABEL), bones)
    split_vertebrae(scan.with_voxels(apart), outline_vertebrae(network, scan, centres))
    apart[apart == LABEL_OF_LEVEL["S1"]] = LABEL_OF_LEVEL["S2"]  # They are one bone.
    apart[(apart == OTHER_BONE_LABEL) | (tissues != Tissue.BONE)] = 0
    highest = ndimage.maximum_filter(apart, 3)
    lowest = ndimage.minimum_filter(apart - np.uint8(1), 3) + np.uint8(1)  # 0 wraps to the top.
    contact = (highest != lowest) & np.isin(tissues, (Tissue.BONE, Tissue.UNKNOWN))
    valley = in_valley(scan.voxels)
    tissues[contact & ~cortex_like(scan.voxels)] = Tissue.UNKNOWN
    tissues[contact & valley] = Tissue.JOINT


def drop_strays(scan: Volume, tissues: Array, bones: Array) -> None:
    """Takes out of the mask, in place, what the names say is no part of the skeleton."""
    stray = bones == STRAY_LABEL
    bones[stray] = 0
    # The hyoid and loose bits of the face pass for strays, as no anatomy map has them.
    stray &= ~near(bones == LABEL_OF_BONE["skull", None], scan.spacing, _HYOID_REACH_MM)
    beside_bone = near(bones > 0, scan.spacing, 3)
    tissues[stray] = np.where(beside_bone[stray], Tissue.UNKNOWN, Tissue.MISTAKEN)


def structures_from(bones: Array) -> Array:
    """The `Structure` of each voxel of named bone."""
    table = np.full(NO_KIND + 1, UNNAMED, np.uint8)
    for kind in list(Kind)[Kind.VERTEBRA :]:
        table[kind] = Structure[kind.name.removesuffix("_BONE")]
    return table[KIND_OF_LABEL][bones]
