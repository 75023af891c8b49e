"""Between Slicer's nodes, in RAS, and the engine's volumes and positions, in LPS."""

from typing import Any

import numpy as np
import slicer
import vtk
from slicer.i18n import tr as _

from vertebra_labeler.errors import UserError
from vertebra_labeler.shared.base.volume import Array, Move, Volume, swap_lps_ras, transform

_SWAP = np.diag([*swap_lps_ras(np.ones(3)), 1])


def scanOf(volumeNode: Any) -> Volume:
    """The node's voxels, not copied, in its own coordinates: before any parent transform."""
    if volumeNode.GetImageData() is None:
        raise UserError(_("This volume is empty."))
    ijkToRas = vtk.vtkMatrix4x4()
    volumeNode.GetIJKToRASMatrix(ijkToRas)
    affine = _SWAP @ slicer.util.arrayFromVTKMatrix(ijkToRas)[:, [2, 1, 0, 3]]
    return Volume(slicer.util.arrayFromVolume(volumeNode), affine)


def toWorld(volumeNode: Any) -> Array:
    """The node's parent transform in LPS. A warp has no matrix, and counts as none."""
    parent, matrix = volumeNode.GetParentTransformNode(), vtk.vtkMatrix4x4()
    if parent and parent.IsTransformToWorldLinear():
        parent.GetMatrixTransformToWorld(matrix)
    return _SWAP @ slicer.util.arrayFromVTKMatrix(matrix) @ _SWAP


def worldScanOf(volumeNode: Any) -> Volume:
    """The scan as the views show it, which is how a user who turned it upright wants it read."""
    scan = scanOf(volumeNode)
    return Volume(scan.voxels, toWorld(volumeNode) @ scan.affine)


def moveBy(matrix: Array) -> Move:
    return lambda points: transform(matrix, points)


def moveBetween(source: Any, target: Any) -> Move:
    """From under one transform node to under another, warps included. None is the world."""
    between = vtk.vtkGeneralTransform()
    slicer.vtkMRMLTransformNode.GetTransformBetweenNodes(source, target, between)
    return lambda points: swap_lps_ras([between.TransformPoint(*p) for p in swap_lps_ras(points)])


def jumpTo(position: Array, centred: bool = False) -> None:
    slicer.modules.markups.logic().JumpSlicesToLocation(*position, centred)
