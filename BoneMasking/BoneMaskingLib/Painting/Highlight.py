"""Some supervoxels, or a scribble, drawn as an outline in the slice views and a surface in 3D."""

from typing import Any

import numpy as np
import vtk

from bone_masking.painting.canvas import Canvas, VoxelPatch
from SpineAndBoneLib.Geometry import volumeAffine
from vertebra_labeler.shared.base.volume import Array

from .Surfaces import TemporaryModel, placed, surfaceOf, workingAffine

Colour = tuple[float, float, float]
# A selection whose box has more of the scan's voxels is drawn from the working grid, for speed.
_MOST_EXACT_VOXELS = 100_000


class Highlight:
    def __init__(self, name: str, canvas: Canvas, volumeNode: Any):
        self._canvas = canvas
        self._volumeNode = volumeNode
        self._model = TemporaryModel(name)
        self._model.display.SetVisibility2D(True)
        self._model.display.SetSliceIntersectionThickness(2)
        self._model.display.SetAmbient(0.6)
        self._shown: Array | None = None

    def showSupervoxels(self, chosen: Array, colour: Colour) -> None:
        self._model.display.SetColor(*colour)
        if self._shown is None or not np.array_equal(self._shown, chosen):
            self._show([self._surface(chosen)])
        self._shown = chosen

    def showStroke(self, chosen: Array, colour: Colour) -> None:
        """Like `showSupervoxels`, but builds only what the selection has gained."""
        if (
            self._shown is not None
            and (more := chosen & ~self._shown).any()
            and chosen[self._shown].all()
        ):
            self._show([self._model.node.GetPolyData(), self._surface(more)])
            self._shown = chosen
        self.showSupervoxels(chosen, colour)

    def showApart(self, selections: list[Array], colour: Colour) -> None:
        """Shows selections that may lie far apart, each from its own box."""
        self._model.display.SetColor(*colour)
        self._show([self._surface(chosen) for chosen in selections])

    def showScribble(self, positions: Array, colour: Colour) -> None:
        self._model.display.SetColor(*colour)
        index = np.rint(positions).astype(int)
        mask = np.zeros(np.ptp(index, axis=0) + 1, bool)
        mask[tuple((index - index.min(0)).T)] = True
        self._show([_surfaceOf(VoxelPatch(index.min(0), mask), volumeAffine(self._volumeNode))])

    def hide(self) -> None:
        self._shown = None
        self._model.hide()

    def remove(self) -> None:
        self._model.remove()

    def _surface(self, chosen: Array) -> Any:
        canvas = self._canvas
        if not chosen.any():
            return vtk.vtkPolyData()
        rough = canvas.rough_piece(chosen)
        fineness = canvas.channels.scan.spacing.prod() / canvas.scan.spacing.prod()
        if rough.mask.size * fineness <= _MOST_EXACT_VOXELS and (piece := canvas.piece(chosen)):
            return _surfaceOf(piece, volumeAffine(self._volumeNode))
        return _surfaceOf(rough, workingAffine(canvas, self._volumeNode))

    def _show(self, surfaces: list[Any]) -> None:
        self._shown = None
        if not surfaces:
            self._model.hide()
        elif len(surfaces) == 1:
            self._model.show(surfaces[0], self._volumeNode)
        else:
            joiner = vtk.vtkAppendPolyData()
            for surface in surfaces:
                joiner.AddInputData(surface)
            joiner.Update()
            self._model.show(joiner.GetOutput(), self._volumeNode)


def _surfaceOf(patch: VoxelPatch, affine: Array) -> Any:
    return placed(surfaceOf(np.pad(patch.mask, 1), patch.start - 1), affine)
