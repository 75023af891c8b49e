"""Bone as it was when this module first saw it. What differs from that, the user has set."""

from typing import Any

import numpy as np

from bone_masking.painting.snapshot import Snapshot
from SpineAndBoneLib.Geometry import scanOf

from .SegmentOnScan import SegmentOnScan
from .Segments import boneSegmentId

# A scene saves a node's attributes. A segment's tag would also go into every exported file.
_ATTRIBUTE = "BoneMasking.Unedited"


def rememberUnedited(node: Any, volumeNode: Any) -> None:
    """Records Bone as it is now, unless there is a record already."""
    hasScan = volumeNode and volumeNode.GetImageData()
    if hasScan and not node.GetAttribute(_ATTRIBUTE) and (segmentId := boneSegmentId(node)):
        uneditedBone(SegmentOnScan(node, segmentId, volumeNode))


def uneditedBone(bone: SegmentOnScan) -> Snapshot:
    """The record for this volume, which is made now if there is none."""
    voxels = scanOf(bone.volumeNode).voxels
    text = bone.node.GetAttribute(_ATTRIBUTE)
    if text and (stored := Snapshot.from_text(text, voxels)):
        return stored
    labels, box = bone.layer()
    start = np.array([side.start or 0 for side in box])
    snapshot = Snapshot.of(labels, bone.segment.GetLabelValue(), start)
    if snapshot.bits.any():  # Whatever first fills an empty Bone is a mask, and no correction.
        bone.node.SetAttribute(_ATTRIBUTE, snapshot.to_text(voxels))
    return snapshot
