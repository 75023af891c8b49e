"""Reading and changing a segment by a volume's voxels, whatever grid the segment is on."""

import itertools
from typing import Any

import numpy as np
import slicer
import vtk

from bone_masking.painting.canvas import VoxelPatch
from bone_masking.supervoxels.grid import slices_of
from SpineAndBoneLib.Frames import imageAffine, movedBetween, orientedImage, volumeAffine, voxelsOf
from vertebra_labeler.shared.base.volume import Array, transform

from .Segments import LABELMAP, vertebraeOf


class SegmentOnScan:
    """One segment, seen from the voxels of a volume."""

    def __init__(self, segmentationNode: Any, segmentId: str, volumeNode: Any):
        self.node, self.segmentId, self.volumeNode = segmentationNode, segmentId, volumeNode

    @property
    def segment(self) -> Any:
        return self.node.GetSegmentation().GetSegment(self.segmentId)

    def valuesAt(self, indices: Array) -> Array:
        """What this segment's layer, which others may share, has at these voxels of the volume."""
        found = np.zeros(len(indices), int)
        if labelmap := self.segment.GetRepresentation(LABELMAP):
            voxels, start = voxelsOf(labelmap)
            at = np.rint(self._onGrid(indices, labelmap)).astype(np.intp) - start
            inside = ((at >= 0) & (at < voxels.shape)).all(1)
            found[inside] = voxels[tuple(at[inside].T)]
        return found

    def vertebraeAt(self, indices: Array) -> list[str]:
        """The IDs of the vertebra segments that have any of these voxels."""
        layers, found = {}, []
        for segmentId in vertebraeOf(self.node):
            other = SegmentOnScan(self.node, segmentId, self.volumeNode)
            layer = self.node.GetSegmentation().GetLayerIndex(segmentId)
            if layer not in layers:
                layers[layer] = other.valuesAt(indices)
            found += [segmentId] * bool((layers[layer] == other.segment.GetLabelValue()).any())
        return found

    def read(self, indices: Array) -> Array:
        """Whether each of these voxels of the volume is in the segment."""
        return self.valuesAt(indices) == self.segment.GetLabelValue()

    def wholeMask(self) -> Array:
        shape = slicer.util.arrayFromVolume(self.volumeNode).shape
        mask, labelmap = np.zeros(shape, bool), self.segment.GetRepresentation(LABELMAP)
        if labelmap is None or not voxelsOf(labelmap)[0].size:
            return mask
        if not self._sharesGrid(labelmap):
            grid = orientedImage(mask, np.zeros(3, int), volumeAffine(self.volumeNode))
            labelmap = _resampled(labelmap, self.node, grid, self.volumeNode)
        voxels, start = voxelsOf(labelmap)
        low, high = (np.clip(bound, 0, shape) for bound in (start, start + voxels.shape))
        if (low < high).all():
            part = voxels[slices_of(low - start, high - start)]
            mask[slices_of(low, high)] = part == self.segment.GetLabelValue()
        return mask

    def modifier(self, piece: VoxelPatch, reference: Any) -> Any:
        """A labelmap on the editor's grid, no larger than the change. None if that is off it."""
        if self._sharesGrid(reference):
            mask, start = piece.mask, piece.start
        else:
            corners = itertools.product(
                *zip(piece.start - 1, piece.start + piece.mask.shape, strict=True)
            )
            reach = self._onGrid(np.array(list(corners)), reference)
            start = np.floor(reach.min(0)).astype(int) - 1
            shape = np.ceil(reach.max(0)).astype(int) + 2 - start
            grid = orientedImage(np.zeros(shape, bool), start, imageAffine(reference))
            padded = orientedImage(
                np.pad(piece.mask, 1), piece.start - 1, volumeAffine(self.volumeNode)
            )
            resampled = _resampled(padded, self.volumeNode, grid, self.node)
            mask, start = voxelsOf(resampled)
        bounds = np.reshape(reference.GetExtent(), (3, 2))[::-1]
        low, high = (
            np.maximum(start, bounds[:, 0]),
            np.minimum(start + mask.shape, bounds[:, 1] + 1),
        )
        if (low >= high).any():
            return None
        return orientedImage(
            mask[slices_of(low - start, high - start)], low, imageAffine(reference)
        )

    def _sharesGrid(self, image: Any) -> bool:
        corners = np.r_[np.zeros((1, 3)), 500 * np.eye(3)]
        return bool(np.allclose(self._onGrid(corners, image), corners, atol=0.02))

    def _onGrid(self, indices: Array, image: Any) -> Array:
        parents = self.volumeNode.GetParentTransformNode(), self.node.GetParentTransformNode()
        toGrid, fromVolume = np.linalg.inv(imageAffine(image)), volumeAffine(self.volumeNode)
        if parents[0] is parents[1]:
            return transform(toGrid @ fromVolume, indices)
        return transform(toGrid, movedBetween(*parents, transform(fromVolume, indices)))


def _resampled(image: Any, imageNode: Any, grid: Any, gridNode: Any) -> Any:
    between, result = vtk.vtkGeneralTransform(), slicer.vtkOrientedImageData()
    slicer.vtkMRMLTransformNode.GetTransformBetweenNodes(
        imageNode.GetParentTransformNode(), gridNode.GetParentTransformNode(), between
    )
    slicer.vtkOrientedImageDataResample.ResampleOrientedImageToReferenceOrientedImage(
        image, grid, result, False, False, between
    )
    return result
