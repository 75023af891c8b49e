"""The supervoxels in 3D, over a faint rendering of the CT."""

import functools
import itertools
from typing import Any

import numpy as np
import slicer
import vtk
from scipy.special import expit
from vtk.util.numpy_support import numpy_to_vtk, vtk_to_numpy

from bone_masking.painting.canvas import Canvas
from bone_masking.supervoxels.channels import compressed
from bone_masking.supervoxels.grid import slices_of
from SpineAndBoneLib.Frames import volumeAffine
from vertebra_labeler.shared.base.volume import Array

from .Surfaces import TemporaryModel, placed, surfaceOf

LABEL, PROBABILITY, HIDDEN = "label", "probability", "hidden"
_TILE = 48
_DENSE_HU = 200
_IN, _OUT, _DOUBT = np.array([(241, 214, 145), (70, 120, 220), (230, 60, 40)])


class Meshes:
    """The surface is kept in tiles, so that a stroke rebuilds only those that it touches."""

    def __init__(self, canvas: Canvas, volumeNode: Any):
        self._canvas, self._volumeNode = canvas, volumeNode
        self._model = TemporaryModel("Supervoxels")
        self._model.display.SetActiveScalar("colours", vtk.vtkAssignAttribute.POINT_DATA)
        self._model.display.SetScalarRangeFlag(self._model.display.UseDirectMapping)
        self._model.display.SetScalarVisibility(True)
        self._model.display.SetAmbient(0.15)
        self._tiles: dict[
            tuple[int, ...], tuple[Any, Array]
        ] = {}  # Surface, and each point's owner.
        self._shades = np.random.default_rng(0).uniform(0.78, 1, canvas.count)
        self._affine = self._toRas()
        self.shown = np.zeros(canvas.count, bool)

    def update(self, labels: Array, colouring: str, withRejected: bool, level: int) -> None:
        """`withRejected` also shows what is dense or doubtful, but not in the segment."""
        canvas, shown = self._canvas, labels.copy()
        if withRejected:
            shown[: len(canvas.logits)] |= self._rejected
        if not np.allclose(self._affine, self._toRas()):
            self._affine, self._tiles, self.shown = self._toRas(), {}, np.zeros_like(shown)
        boxes, self.shown = canvas.boxes[shown != self.shown].astype(int), shown
        spans = np.unique(np.c_[boxes[:, 0] // _TILE, boxes[:, 1] // _TILE + 1], axis=0).tolist()
        for tile in {
            t for span in spans for t in itertools.product(*map(range, span[:3], span[3:]))
        }:
            self._tiles[tile] = self._meshed(np.array(tile) * _TILE - 1)
        tiles = [tile for tile in self._tiles.values() if len(tile[1])]
        if colouring == HIDDEN or not tiles:
            self._model.hide()
            return
        joiner = vtk.vtkAppendPolyData()
        for surface, _ in tiles:
            joiner.AddInputData(surface)
        joiner.Update()
        owners = np.concatenate([owners for _, owners in tiles])
        colours = numpy_to_vtk(self._colours(labels, colouring, level)[owners], deep=True)
        colours.SetName("colours")
        joiner.GetOutput().GetPointData().SetScalars(colours)
        self._model.show(joiner.GetOutput(), self._volumeNode)

    @functools.cached_property
    def _rejected(self) -> Array:
        """Without the rims of bones, which would hide them."""
        features, logits = self._canvas.features, self._canvas.logits
        dense = features.columns["intensity: mean"] > compressed(np.array(_DENSE_HU))
        rim = features.graph.neighbour_means(1.0 * (logits > 0), features.graph.area) > 0.15
        return (logits > 0) | (dense | (logits > -1)) & ~rim

    def remove(self) -> None:
        self._model.remove()

    def _toRas(self) -> Array:
        toScan = np.linalg.solve(self._canvas.scan.affine, self._canvas.channels.scan.affine)
        return volumeAffine(self._volumeNode) @ toScan

    def _meshed(self, start: Array) -> tuple[Any, Array]:
        """Tiles share their last layer of voxels with the next, so that they meet."""
        labels, stop = self._canvas.labels, start + _TILE + 1
        low, high = np.maximum(start, 0), np.minimum(stop, labels.shape)
        mask = np.zeros((_TILE + 1,) * 3, bool)
        mask[slices_of(low - start, high - start)] = self.shown[labels[slices_of(low, high)]]
        surface = surfaceOf(mask, start)
        if not surface.GetNumberOfPoints():
            return surface, np.zeros(0, int)
        # Each point lies half way between a voxel that is shown and one that is not.
        points = vtk_to_numpy(surface.GetPoints().GetData())[:, ::-1]
        before, after = np.floor(points).astype(int), np.ceil(points).astype(int)
        inner = np.where(mask[tuple((before - start).T)][:, None], before, after)
        smoother, normals = vtk.vtkSmoothPolyDataFilter(), vtk.vtkTriangleMeshPointNormals()
        smoother.SetInputData(surface)
        smoother.SetNumberOfIterations(4)
        smoother.SetRelaxationFactor(0.4)
        smoother.BoundarySmoothingOff()
        normals.SetInputConnection(smoother.GetOutputPort())
        normals.Update()
        return placed(normals.GetOutput(), self._affine), labels[tuple(inner.T)]

    def _colours(self, labels: Array, colouring: str, level: int) -> Array:
        canvas, chance = self._canvas, labels.astype(float)
        if colouring == PROBABILITY:
            chance = np.pad(expit(canvas.logits), (0, canvas.count - len(canvas.logits)))
        colours = [
            np.interp(chance, (0, 0.5, 1), ramp) for ramp in np.transpose([_OUT, _DOUBT, _IN])
        ]
        shades = self._shades[canvas.group_of(np.arange(canvas.count), level)]
        return (np.transpose(colours) * shades[:, None]).astype(np.uint8)


def showRendering(volumeNode: Any, visible: bool) -> bool:
    """Returns whether it was visible. One that the user has set up keeps its look."""
    logic = slicer.modules.volumerendering.logic()
    display = logic.GetFirstVolumeRenderingDisplayNode(volumeNode)
    before = bool(display and display.GetVisibility())
    if display is None and visible:
        display = logic.CreateDefaultVolumeRenderingNodes(volumeNode)
        opacity, colour = vtk.vtkPiecewiseFunction(), vtk.vtkColorTransferFunction()
        for hounsfield, value in ((-400, 0), (-100, 0.0015), (120, 0.002), (500, 0.03)):
            opacity.AddPoint(hounsfield, value)
        colour.AddRGBPoint(0, 0.8, 0.55, 0.5)
        colour.AddRGBPoint(500, 1, 1, 1)
        look = display.GetVolumePropertyNode()
        look.SetScalarOpacity(opacity)
        look.SetColor(colour)
        look.GetVolumeProperty().ShadeOff()
    if display:
        display.SetVisibility(visible)
    return before
