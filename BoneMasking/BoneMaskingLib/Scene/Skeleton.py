"""A segmentation's Bone segment and its vertebrae, as one mask that the user can vouch for."""

import zlib
from typing import Any

import numpy as np
from slicer.i18n import tr as _

from bone_masking.bone_mask import BONE_NAME, OTHER_BONE_LABEL, BoneMask, Segment
from SpineAndBoneLib.Geometry import scanOf
from vertebra_labeler.errors import UserError
from vertebra_labeler.shared.base.volume import Array

from .SegmentOnScan import SegmentOnScan
from .Segments import LABELMAP, MASKED_TAG, boneSegmentId, tagOf, vertebraeOf

# A checksum of the voxels that were reviewed, which an edit by any effect or script spoils.
_REVIEWED_TAG = "SpineAndBone.Reviewed"


class Skeleton:
    def __init__(self, segmentationNode: Any, volumeNode: Any):
        """Raises UserError if there is no Bone segment, as no other can be taken for bone."""
        if not (segmentationNode and volumeNode and boneSegmentId(segmentationNode)):
            raise UserError(
                _(
                    "There is no segment named {name}. Click Mask bones, or give that name to the "
                    "segment that holds the skeleton."
                ).format(name=BONE_NAME)
            )
        self.node = segmentationNode
        self.volumeNode = volumeNode
        self._bone = SegmentOnScan(segmentationNode, boneSegmentId(segmentationNode), volumeNode)
        self._vertebrae = vertebraeOf(segmentationNode)
        self._vertebrae.pop(self._bone.segmentId, None)

    def voxels(self) -> Array:
        """Whether each voxel of the volume is in Bone or in a vertebra."""
        voxels = self._bone.wholeMask()
        for segmentId in self._vertebrae:
            voxels |= self._wholeMask(segmentId)
        return voxels

    def mask(self) -> BoneMask:
        """The skeleton on the volume's grid, with a label for each vertebra."""
        bone = Segment(OTHER_BONE_LABEL if self._vertebrae else 1)
        labels = self._bone.wholeMask().view(np.uint8) * np.uint8(bone.label)
        levels = [vertebra.level for vertebra in self._vertebrae.values()]
        for segmentId, vertebra in self._vertebrae.items():
            if levels.count(vertebra.level) > 1:
                text = _("Two segments are named {level}. Rename one.")
                raise UserError(text.format(level=vertebra.level))
            labels[self._wholeMask(segmentId)] = vertebra.label
        if not labels.any():
            raise UserError(_("The segment {name} is empty.").format(name=BONE_NAME))
        return BoneMask(
            scanOf(self.volumeNode).with_voxels(labels),
            (bone, *self._vertebrae.values()),
            tagOf(self._bone.segment, MASKED_TAG),
            edited=True,
        )

    def leftOut(self) -> str:
        """A sentence on the segments that are no part of the skeleton, if there are any."""
        segmentation = self.node.GetSegmentation()
        names = [
            segmentation.GetSegment(segmentId).GetName()
            for segmentId in segmentation.GetSegmentIDs()
            if segmentId != self._bone.segmentId and segmentId not in self._vertebrae
        ]
        return _("It leaves out: {names}.").format(names=", ".join(names)) if names else ""

    def setReviewed(self, reviewed: bool) -> None:
        if reviewed:
            self._bone.segment.SetTag(_REVIEWED_TAG, self._checksum())
        else:
            self._bone.segment.RemoveTag(_REVIEWED_TAG)

    def checkReviewed(self) -> bool:
        """Whether it is as it was when marked as reviewed. If it is not, the mark is cleared."""
        reviewed = tagOf(self._bone.segment, _REVIEWED_TAG)
        if reviewed and reviewed != self._checksum():
            self.setReviewed(False)  # Otherwise every later stroke would cost a checksum.
            return False
        return bool(reviewed)

    def state(self) -> object:
        """A value that is quick to get, and changes whenever `checkReviewed` might."""
        segmentation = self.node.GetSegmentation()
        labelmaps = {
            segmentId: segmentation.GetSegment(segmentId).GetRepresentation(LABELMAP)
            for segmentId in (self._bone.segmentId, *self._vertebrae)
        }
        times = {key: labelmap.GetMTime() for key, labelmap in labelmaps.items() if labelmap}
        return self.volumeNode.GetID(), tagOf(self._bone.segment, _REVIEWED_TAG), times

    def _checksum(self) -> str:
        return str(zlib.crc32(np.packbits(self.voxels()).tobytes()))

    def _wholeMask(self, segmentId: str) -> Array:
        return SegmentOnScan(self.node, segmentId, self.volumeNode).wholeMask()
