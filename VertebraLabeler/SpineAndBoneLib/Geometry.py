"""Conversions between Slicer's nodes, in RAS, and the engine's volumes and positions, in LPS.

An affine here takes an index into a numpy array, whose axes are those of a VTK image backwards.
"""

from typing import Any

import numpy as np
import slicer
import vtk
from slicer.i18n import tr as _
from vtk.util.numpy_support import numpy_to_vtk, vtk_to_numpy

from vertebra_labeler.errors import UserError
from vertebra_labeler.shared.base.volume import Array, Move, Volume, swap_lps_ras, transform

_SWAP_LPS_RAS = np.diag([*swap_lps_ras(np.ones(3)), 1])
_AXES_REVERSED = [2, 1, 0, 3]


def affineOf(imageMatrix: Any) -> Array:
    """The affine for a vtkMatrix4x4 that takes an image's index."""
    return slicer.util.arrayFromVTKMatrix(imageMatrix)[:, _AXES_REVERSED]


def imageMatrixOf(affine: Array) -> Any:
    """The inverse of `affineOf`."""
    return slicer.util.vtkMatrixFromArray(affine[:, _AXES_REVERSED])


def volumeAffine(volumeNode: Any) -> Array:
    """The affine to the node's own RAS, before any parent transform."""
    matrix = vtk.vtkMatrix4x4()
    volumeNode.GetIJKToRASMatrix(matrix)
    return affineOf(matrix)


def scanOf(volumeNode: Any) -> Volume:
    """The node's voxels, not copied, in its own coordinates: before any parent transform."""
    if volumeNode.GetImageData() is None:
        raise UserError(_("This volume is empty."))
    return Volume(slicer.util.arrayFromVolume(volumeNode), _SWAP_LPS_RAS @ volumeAffine(volumeNode))


def setScan(volumeNode: Any, scan: Volume) -> None:
    """Gives the node the scan's geometry, and a copy of its voxels."""
    volumeNode.SetIJKToRASMatrix(imageMatrixOf(_SWAP_LPS_RAS @ scan.affine))
    slicer.util.updateVolumeFromArray(volumeNode, scan.voxels)


def toWorld(volumeNode: Any) -> Array:
    """The node's parent transform in LPS. A warp has no matrix, and counts as none."""
    parent = volumeNode.GetParentTransformNode()
    matrix = vtk.vtkMatrix4x4()
    if parent and parent.IsTransformToWorldLinear():
        parent.GetMatrixTransformToWorld(matrix)
    return _SWAP_LPS_RAS @ slicer.util.arrayFromVTKMatrix(matrix) @ _SWAP_LPS_RAS


def worldScanOf(volumeNode: Any) -> Volume:
    """The scan as the views show it, which is how a user who turned it upright wants it read."""
    scan = scanOf(volumeNode)
    return Volume(scan.voxels, toWorld(volumeNode) @ scan.affine)


def moveBy(matrix: Array) -> Move:
    return lambda points: transform(matrix, points)


def movedBetween(source: Any, target: Any, points: Array) -> Array:
    """RAS points, moved from under one transform node to under another. None is the world."""
    if source is target:
        return points
    if all(node is None or node.IsTransformToWorldLinear() for node in (source, target)):
        matrix = vtk.vtkMatrix4x4()
        slicer.vtkMRMLTransformNode.GetMatrixTransformBetweenNodes(source, target, matrix)
        return transform(slicer.util.arrayFromVTKMatrix(matrix), points)
    warp = vtk.vtkGeneralTransform()
    slicer.vtkMRMLTransformNode.GetTransformBetweenNodes(source, target, warp)
    before, after = vtk.vtkPoints(), vtk.vtkPoints()
    before.SetData(numpy_to_vtk(np.reshape(points, (-1, 3)).astype(float), deep=True))
    after.SetDataTypeToDouble()
    warp.TransformPoints(before, after)
    return vtk_to_numpy(after.GetData()).copy().reshape(np.shape(points))


def worldToIndex(volumeNode: Any, points: Array) -> Array:
    """The fractional array indices of RAS points in the views."""
    own = movedBetween(None, volumeNode.GetParentTransformNode(), points)
    return transform(np.linalg.inv(volumeAffine(volumeNode)), own)


def indexToWorld(volumeNode: Any, positions: Array) -> Array:
    """The inverse of `worldToIndex`."""
    own = transform(volumeAffine(volumeNode), positions)
    return movedBetween(volumeNode.GetParentTransformNode(), None, own)


def centreIn3D(node: Any) -> None:
    """Makes a node fill each 3D view, seen from the side that the view has now."""
    manager = slicer.app.layoutManager()
    bounds = [0.0] * 6
    node.GetRASBounds(bounds)
    if manager is None or bounds[0] > bounds[1]:  # The second is how an empty node answers.
        return
    for index in range(manager.threeDViewCount):
        view = manager.threeDWidget(index).threeDView()
        view.resetFocalPoint()  # This also moves the view's box.
        view.renderWindow().GetRenderers().GetFirstRenderer().ResetCamera(bounds)
        view.scheduleRender()


def jumpTo(position: Array, centred: bool = False) -> None:
    """Moves every slice view to a RAS position."""
    slicer.modules.markups.logic().JumpSlicesToLocation(*position, centred)
