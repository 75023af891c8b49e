"""A mask and the volume that it was made on, whose grid Slicer keeps as its reference geometry."""

from typing import Any

import numpy as np
import slicer

from SpineAndBoneLib.Geometry import movedBetween, scanOf, volumeAffine
from vertebra_labeler.shared.base.volume import Array, transform

from .Images import boundsOf, imageAffine
from .Layers import layersOf
from .Segments import partsOf, volumeOf

_SAME_GRID_VOXELS = 0.01


def tieToVolume(node: Any, volumeNode: Any) -> None:
    """Lets a mask from a file follow a volume's labels, if it has that volume's grid."""
    if volumeOf(node) or not (volumeNode and volumeNode.GetImageData()):
        return
    if node.GetParentTransformNode() not in (None, volumeNode.GetParentTransformNode()):
        return  # The user has put it somewhere else.
    layers = layersOf(node.GetSegmentation(), partsOf(node))
    if any(_isGridOf(volumeNode, layer.affine) for layer in layers):
        node.SetAndObserveTransformNodeID(volumeNode.GetTransformNodeID())
        node.SetReferenceImageGeometryParameterFromVolumeNode(volumeNode)


def onMask(node: Any, positions: Array, transformNode: Any) -> Array:
    """Where RAS positions under a transform node, which mark anatomy, lie in a segmentation.

    They are taken there by their voxels in its volume, so that a volume which has been moved
    without its mask still names the right bones.
    """
    volumeNode, grid = volumeOf(node), _referenceGrid(node)
    hasScan = volumeNode and volumeNode.GetImageData()
    if not (hasScan and scanOf(volumeNode).voxels.shape == tuple(boundsOf(grid)[1])):
        return movedBetween(transformNode, node.GetParentTransformNode(), positions)
    onVolume = movedBetween(transformNode, volumeNode.GetParentTransformNode(), positions)
    if _isGridOf(volumeNode, imageAffine(grid)):
        return onVolume
    return transform(imageAffine(grid) @ np.linalg.inv(volumeAffine(volumeNode)), onVolume)


def _referenceGrid(node: Any) -> Any:
    """An image without voxels. Hardening a transform moves it along with the segments."""
    converter, grid = slicer.vtkSegmentationConverter, slicer.vtkOrientedImageData()
    name = converter.GetReferenceImageGeometryParameterName()
    converter.DeserializeImageGeometry(
        node.GetSegmentation().GetConversionParameter(name), grid, False
    )
    return grid


def _isGridOf(volumeNode: Any, affine: Array) -> bool:
    """Whether an affine to RAS gives the volume's voxels, with its axes in any order or sense."""
    toVolume = (np.linalg.inv(volumeAffine(volumeNode)) @ affine)[:3]
    axes = np.rint(toVolume[:, :3])
    last = np.array(scanOf(volumeNode).voxels.shape) - 1
    origin = np.where(axes.sum(1) < 0, last, 0)
    return bool(
        np.array_equal(axes @ axes.T, np.eye(3))
        and np.allclose(toVolume, np.c_[axes, origin], atol=_SAME_GRID_VOXELS)
    )
