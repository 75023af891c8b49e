"""Reading and changing a segment by a volume's voxels, whatever grid the segment is on."""

import itertools
from dataclasses import dataclass
from typing import Any

import numpy as np
import slicer
import vtk

from bone_masking.painting.canvas import VoxelPatch
from bone_masking.supervoxels.grid import slices_of
from SpineAndBoneLib.Geometry import movedBetween, scanOf, volumeAffine
from vertebra_labeler.shared.base.volume import Array, transform

from .Images import boundsOf, imageAffine, orientedImage, voxelsOf
from .Segments import LABELMAP, boneSegmentId

# Two grids are the same if they agree this closely, in voxels, across this many.
_SAME_GRID_TOLERANCE = 0.02
_SAME_GRID_SPAN = 500


@dataclass(frozen=True)
class SegmentOnScan:
    """One segment of a segmentation node, seen from the voxels of a volume."""

    node: Any
    segmentId: str
    volumeNode: Any

    @property
    def segment(self) -> Any:
        return self.node.GetSegmentation().GetSegment(self.segmentId)

    @property
    def isBone(self) -> bool:
        return self.segmentId == boneSegmentId(self.node)

    def valuesAt(self, indices: Array) -> Array:
        """What this segment's layer, which others may share, has at these voxels of the volume."""
        found = np.zeros(len(indices), int)
        if labelmap := self.segment.GetRepresentation(LABELMAP):
            voxels, start = voxelsOf(labelmap)
            at = np.rint(self._onGrid(indices, labelmap)).astype(np.intp) - start
            inside = ((at >= 0) & (at < voxels.shape)).all(1)
            found[inside] = voxels[tuple(at[inside].T)]
        return found

    def read(self, indices: Array) -> Array:
        """Whether each of these voxels of the volume is in the segment."""
        return self.valuesAt(indices) == self.segment.GetLabelValue()

    def wholeMask(self) -> Array:
        """Whether each voxel of the volume is in the segment."""
        mask = np.zeros(scanOf(self.volumeNode).voxels.shape, bool)
        voxels, box = self.layer()
        mask[box] = voxels == self.segment.GetLabelValue()
        return mask

    def layer(self) -> tuple[Array, tuple[slice, ...]]:
        """What this segment's layer, which others may share, has in a box of the volume, and it."""
        shape = scanOf(self.volumeNode).voxels.shape
        labelmap = self.segment.GetRepresentation(LABELMAP)
        if labelmap and voxelsOf(labelmap)[0].size:
            if not self._sharesGrid(labelmap):
                empty = np.zeros(shape, bool)
                grid = orientedImage(empty, np.zeros(3, int), volumeAffine(self.volumeNode))
                labelmap = _resampled(labelmap, self.node, grid, self.volumeNode)
            voxels, start = voxelsOf(labelmap)
            low, high = (np.clip(bound, 0, shape) for bound in (start, start + voxels.shape))
            if (low < high).all():
                return voxels[slices_of(low - start, high - start)], slices_of(low, high)
        return np.zeros((0, 0, 0), np.uint8), (slice(0),) * 3

    def modifier(self, patch: VoxelPatch, reference: Any) -> Any:
        """A labelmap on the editor's grid, no larger than the change. None if that is off it."""
        if not self._sharesGrid(reference):
            patch = self._resampledPatch(patch, reference)
        start, stop = boundsOf(reference)
        low = np.maximum(patch.start, start)
        high = np.minimum(patch.start + patch.mask.shape, stop)
        if (low >= high).any():
            return None
        inside = patch.mask[slices_of(low - patch.start, high - patch.start)]
        return orientedImage(inside, low, imageAffine(reference))

    def _resampledPatch(self, patch: VoxelPatch, reference: Any) -> VoxelPatch:
        """A patch of the volume, on the grid of another image."""
        ranges = zip(patch.start - 1, patch.start + patch.mask.shape, strict=True)
        corners = self._onGrid(np.array(list(itertools.product(*ranges))), reference)
        start = np.floor(corners.min(0)).astype(int) - 1
        shape = np.ceil(corners.max(0)).astype(int) + 2 - start
        grid = orientedImage(np.zeros(shape, bool), start, imageAffine(reference))
        padded = orientedImage(
            np.pad(patch.mask, 1), patch.start - 1, volumeAffine(self.volumeNode)
        )
        mask, start = voxelsOf(_resampled(padded, self.volumeNode, grid, self.node))
        return VoxelPatch(start, mask.copy())

    def _sharesGrid(self, image: Any) -> bool:
        corners = np.r_[np.zeros((1, 3)), _SAME_GRID_SPAN * np.eye(3)]
        return bool(np.allclose(self._onGrid(corners, image), corners, atol=_SAME_GRID_TOLERANCE))

    def _onGrid(self, indices: Array, image: Any) -> Array:
        """The volume's array indices as those of an image in the segmentation."""
        parents = self.volumeNode.GetParentTransformNode(), self.node.GetParentTransformNode()
        toGrid = np.linalg.inv(imageAffine(image))
        fromVolume = volumeAffine(self.volumeNode)
        if parents[0] is parents[1]:
            return transform(toGrid @ fromVolume, indices)
        return transform(toGrid, movedBetween(*parents, transform(fromVolume, indices)))


def _resampled(image: Any, imageNode: Any, grid: Any, gridNode: Any) -> Any:
    between = vtk.vtkGeneralTransform()
    result = slicer.vtkOrientedImageData()
    slicer.vtkMRMLTransformNode.GetTransformBetweenNodes(
        imageNode.GetParentTransformNode(), gridNode.GetParentTransformNode(), between
    )
    slicer.vtkOrientedImageDataResample.ResampleOrientedImageToReferenceOrientedImage(
        image, grid, result, False, False, between
    )
    return result
