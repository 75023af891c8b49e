"""What the next click will paint, or what the stroke being drawn will."""

from typing import Any

import numpy as np
import vtk

from bone_masking.painting.canvas import Canvas, VoxelPatch
from SpineAndBoneLib.Geometry import volumeAffine
from vertebra_labeler.shared.base.volume import Array

from .Surfaces import TemporaryModel, placed, surfaceOf

_ADDING = (0.2, 1.0, 0.6)
_ERASING = (1.0, 0.3, 0.9)


class Highlight:
    def __init__(self, canvas: Canvas, volumeNode: Any):
        self._canvas = canvas
        self._volumeNode = volumeNode
        self._model = TemporaryModel("Supervoxel highlight")
        self._model.display.SetVisibility2D(True)
        self._model.display.SetSliceIntersectionThickness(2)
        self._model.display.SetAmbient(0.6)
        self._shown: Array | None = None

    def showSupervoxels(self, chosen: Array, label: bool) -> None:
        self._model.display.SetColor(*(_ADDING if label else _ERASING))
        if self._shown is None or (self._shown & ~chosen).any():
            self._show(self._canvas.piece(chosen))
        elif (more := chosen & ~self._shown).any():
            self._show(self._canvas.piece(more), keep=True)
        self._shown = chosen

    def showScribble(self, positions: Array, label: bool) -> None:
        self._model.display.SetColor(*(_ADDING if label else _ERASING))
        index = np.rint(positions).astype(int)
        mask = np.zeros(np.ptp(index, axis=0) + 1, bool)
        mask[tuple((index - index.min(0)).T)] = True
        self._show(VoxelPatch(index.min(0), mask))

    def hide(self) -> None:
        self._show(None)

    def remove(self) -> None:
        self._model.remove()

    def _show(self, piece: VoxelPatch | None, keep: bool = False) -> None:
        self._shown = None
        joiner = vtk.vtkAppendPolyData()
        if keep and self._model.display.GetVisibility():
            joiner.AddInputData(self._model.node.GetPolyData())
        if piece:
            surface = surfaceOf(np.pad(piece.mask, 1), piece.start - 1)
            joiner.AddInputData(placed(surface, volumeAffine(self._volumeNode)))
        if joiner.GetNumberOfInputConnections(0):
            joiner.Update()
            self._model.show(joiner.GetOutput(), self._volumeNode)
        else:
            self._model.hide()
