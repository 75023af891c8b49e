"""A segmentation's Bone segment and its parts, as one mask that the user can vouch for."""

import zlib
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import slicer
from slicer.i18n import tr as _

from bone_masking.bone_mask import NAMED_SEGMENTS, BoneMask, Segment, relabelled
from bone_masking.bone_names import BONE_NAME, OTHER_BONE_LABEL, SACRUM_LEVEL
from SpineAndBoneLib.Geometry import scanOf
from vertebra_labeler.errors import UserError
from vertebra_labeler.shared.base.volume import Array

from .Events import unheard
from .Keepers import settle
from .Layers import labelmapsOf
from .SegmentOnScan import SegmentOnScan
from .Segments import MASKED_TAG, boneSegmentId, partsOf, tagOf

# Checksums of what was reviewed, which an edit by any effect or script spoils.
_REVIEWED_TAG = "SpineAndBone.Reviewed"  # Which voxels are bone.
_REVIEWED_NAMES_TAG = "SpineAndBone.ReviewedNames"  # The parts' names, then their voxels.


class Skeleton:
    def __init__(self, segmentationNode: Any, volumeNode: Any):
        """Raises UserError if there is no Bone segment, as no other can be taken for bone."""
        self._parts = partsOf(segmentationNode) if segmentationNode else {}
        # A mask of every bone, as the command writes it, has no Bone but Other bone.
        others = (key for key, part in self._parts.items() if part == Segment.other_bone())
        boneId = segmentationNode and (boneSegmentId(segmentationNode) or next(others, ""))
        if not (boneId and volumeNode):
            raise UserError(
                _(
                    "There is no segment named {name}. Click Mask bones, or give that name to the "
                    "segment that holds the skeleton."
                ).format(name=BONE_NAME)
            )
        settle(segmentationNode)
        self._parts = partsOf(segmentationNode)
        self.node = segmentationNode
        self.volumeNode = volumeNode
        self._boneId: str = boneId
        self._bone = segmentationNode.GetSegmentation().GetSegment(boneId)

    def voxels(self) -> Array:
        """Whether each voxel of the volume is in Bone or in any part."""
        return self._labels(1, dict.fromkeys(self._parts, 1)).view(bool)

    def mask(self) -> BoneMask:
        """The skeleton on the volume's grid, with each named bone's fixed number."""
        segments = self._segments()
        labels = self._labels(segments[0].label, {k: part.label for k, part in self._parts.items()})
        if not labels.any():
            raise UserError(_("The segment {name} is empty.").format(name=BONE_NAME))
        model = tagOf(self._bone, MASKED_TAG)
        return BoneMask(scanOf(self.volumeNode).with_voxels(labels), segments, model, edited=True)

    def trainingLabels(self) -> tuple[Array, bool]:
        """Its voxels as `Segment.training_label` numbers them, and whether every bone is named.

        Names count only if the review covered them. One from a release without that did not.
        """
        first, *_named = self.mask().segments
        if not self._bone.HasTag(_REVIEWED_NAMES_TAG):
            return self.voxels() * np.uint8(OTHER_BONE_LABEL), False
        labels = {key: part.training_label for key, part in self._parts.items()}
        return self._labels(OTHER_BONE_LABEL, labels), first == Segment.other_bone()

    def leftOut(self) -> str:
        """A sentence on the segments that are no part of the skeleton, if there are any."""
        segmentation = self.node.GetSegmentation()
        names = [
            segmentation.GetSegment(segmentId).GetName()
            for segmentId in segmentation.GetSegmentIDs()
            if segmentId != self._boneId and segmentId not in self._parts
        ]
        return _("It leaves out: {names}.").format(names=", ".join(names)) if names else ""

    def setReviewed(self, reviewed: bool) -> None:
        if reviewed:
            bone, parts = self._voxelChecksums()
            self._bone.SetTag(_REVIEWED_TAG, bone)
            self._bone.SetTag(_REVIEWED_NAMES_TAG, f"{self._namesChecksum()} {parts}")
        else:
            self._bone.RemoveTag(_REVIEWED_TAG)
            self._bone.RemoveTag(_REVIEWED_NAMES_TAG)

    def checkReviewed(self) -> bool:
        """Whether it is as it was when marked as reviewed. If it is not, the mark is cleared."""
        if not tagOf(self._bone, _REVIEWED_TAG):
            return False
        if not (isSame := self._isAsReviewed()):
            # Otherwise every later stroke would cost a checksum. Were the editor to take this for
            # an edit, its undo could not get past a state that has the mark.
            with unheard(self.node.GetSegmentation(), slicer.vtkSegmentation.SegmentModified):
                self.setReviewed(False)
        return isSame

    def state(self) -> object:
        """A value that is quick to get, and changes whenever `checkReviewed` might."""
        labelmaps = labelmapsOf(self.node.GetSegmentation(), [self._boneId, *self._parts])
        times = [(labelmap.GetMTime(), values) for labelmap, values in labelmaps.items()]
        reviewed = tagOf(self._bone, _REVIEWED_TAG)
        return self.volumeNode.GetID(), reviewed, self._namesChecksum(), times

    def _segments(self) -> tuple[Segment, ...]:
        """Unnamed bone, and then each named bone once, in the order of the command's masks."""
        named: dict[int, Segment] = {}
        for part in (part for part in self._parts.values() if part.is_named):
            twin = named.get(part.label)
            # When S1 is renamed S2, it and all below it are the sacrum.
            if twin and part.level != SACRUM_LEVEL:
                text = _("Two segments are named {name}. Rename one.")
                raise UserError(text.format(name=part.plain_name))
            named[part.label] = replace(part, sure=part.sure and twin.sure) if twin else part
        first = Segment(OTHER_BONE_LABEL if self._parts else 1)
        if Segment.other_bone() in self._parts.values():
            first = Segment.other_bone()
        return first, *(named[label] for label in NAMED_SEGMENTS if label in named)

    def _labels(self, boneLabel: int, partLabels: Mapping[str, int]) -> Array:
        """The volume's voxels with these labels. Where segments overlap, the lowest label holds."""
        labelOfId = {self._boneId: boneLabel, **partLabels}
        # Less one, what is empty wraps round to 255, and so a minimum passes over it.
        lessOne = np.full(scanOf(self.volumeNode).voxels.shape, 255, np.uint8)
        for values in labelmapsOf(self.node.GetSegmentation(), labelOfId).values():
            voxels, box = SegmentOnScan(self.node, next(iter(values)), self.volumeNode).layer()
            labels = relabelled(voxels, {value: labelOfId[key] for key, value in values.items()})
            labels -= 1
            np.minimum(lessOne[box], labels, out=lessOne[box])
        lessOne += 1
        return lessOne

    def _isAsReviewed(self) -> bool:
        names, _space, parts = tagOf(self._bone, _REVIEWED_NAMES_TAG).partition(" ")
        if names and names != self._namesChecksum():  # A rename is found without reading a voxel.
            return False
        boneNow, partsNow = self._voxelChecksums()
        return boneNow == tagOf(self._bone, _REVIEWED_TAG) and parts in ("", partsNow)

    def _namesChecksum(self) -> str:
        names = sorted((key, part.plain_name) for key, part in self._parts.items())
        return str(zlib.crc32(repr(names).encode()))

    def _voxelChecksums(self) -> tuple[str, str]:
        """Of which voxels are bone, and of which bone each is."""
        labels = self._labels(OTHER_BONE_LABEL, {k: part.label for k, part in self._parts.items()})
        return str(zlib.crc32(np.packbits(labels).data)), str(zlib.crc32(labels.data))
