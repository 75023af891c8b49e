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
from SpineAndBoneLib.Geometry import volumeAffine
from vertebra_labeler.shared.base.volume import Array

from .Surfaces import TemporaryModel, placed, surfaceOf

LABEL, PROBABILITY, HIDDEN = "label", "probability", "hidden"
COLOURINGS = (LABEL, PROBABILITY, HIDDEN)  # In the order of the effect's menu.
_TILE = 48  # Working voxels along a tile's side.
_DENSE_HU = 200
_DOUBTFUL_LOGIT = -1  # A chance of bone above one in four.
_RIM_SHARE = 0.15  # A supervoxel with more of its surface against bone is that bone's rim.
_DARKEST_SHADE = 0.78  # Random shades tell neighbours of one colour apart.
_COLOUR_RAMP = np.array([(70, 120, 220), (230, 60, 40), (241, 214, 145)])  # Out, doubtful, in.
_OPACITY_OF_HU = {-400: 0, -100: 0.0015, 120: 0.002, 500: 0.03}  # The meshes must show through.


class Meshes:
    """The supervoxels' surface, in tiles, so that a stroke rebuilds only those that it touches."""

    def __init__(self, canvas: Canvas, volumeNode: Any):
        self._canvas = canvas
        self._volumeNode = volumeNode
        self._model = TemporaryModel("Supervoxels")
        self._model.display.SetActiveScalar("colours", vtk.vtkAssignAttribute.POINT_DATA)
        self._model.display.SetScalarRangeFlag(self._model.display.UseDirectMapping)
        self._model.display.SetScalarVisibility(True)
        self._model.display.SetAmbient(0.15)
        # Each tile's surface, and the supervoxel of each of its points.
        self._tiles: dict[tuple[int, ...], tuple[Any, Array]] = {}
        self._shades = np.random.default_rng(0).uniform(_DARKEST_SHADE, 1, canvas.count)
        self._affine = self._toRas()
        self.shown = np.zeros(canvas.count, bool)

    def update(self, labels: Array, colouring: str, withRejected: bool, level: int) -> None:
        """Shows the labelled supervoxels. `withRejected` adds the dense or doubtful ones."""
        shown = labels.copy()
        if withRejected:
            shown[: len(self._canvas.logits)] |= self._rejected
        self._updateTiles(shown)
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

    def _updateTiles(self, shown: Array) -> None:
        if not np.allclose(self._affine, self._toRas()):  # The volume has moved, so all are stale.
            self._affine = self._toRas()
            self._tiles = {}
            self.shown = np.zeros_like(shown)
        changed = self._canvas.boxes[shown != self.shown].astype(int)
        self.shown = shown
        spans = np.c_[changed[:, 0] // _TILE, changed[:, 1] // _TILE + 1]
        stale: set[tuple[int, ...]] = set()
        for span in np.unique(spans, axis=0).tolist():
            stale.update(itertools.product(*map(range, span[:3], span[3:])))
        for tile in stale:
            self._tiles[tile] = self._meshed(np.array(tile) * _TILE - 1)

    @functools.cached_property
    def _rejected(self) -> Array:
        """The dense or doubtful candidates, but not the rims of bones, which would hide them."""
        features = self._canvas.features
        bone = self._canvas.logits > 0
        doubtful = self._canvas.logits > _DOUBTFUL_LOGIT
        dense = features.columns["intensity: mean"] > compressed(np.array(_DENSE_HU))
        rim = features.graph.neighbour_means(bone.astype(float), features.graph.area) > _RIM_SHARE
        return bone | ((dense | doubtful) & ~rim)

    def remove(self) -> None:
        self._model.remove()

    def _toRas(self) -> Array:
        toScan = np.linalg.solve(self._canvas.scan.affine, self._canvas.channels.scan.affine)
        return volumeAffine(self._volumeNode) @ toScan

    def _meshed(self, start: Array) -> tuple[Any, Array]:
        """A tile's surface, and the supervoxel of each of its points."""
        labels = self._canvas.labels
        stop = start + _TILE + 1  # Tiles share a layer of voxels, so that they meet.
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
        smoother = vtk.vtkSmoothPolyDataFilter()
        smoother.SetInputData(surface)
        smoother.SetNumberOfIterations(4)
        smoother.SetRelaxationFactor(0.4)
        smoother.BoundarySmoothingOff()
        normals = vtk.vtkTriangleMeshPointNormals()
        normals.SetInputConnection(smoother.GetOutputPort())
        normals.Update()
        return placed(normals.GetOutput(), self._affine), labels[tuple(inner.T)]

    def _colours(self, labels: Array, colouring: str, level: int) -> Array:
        canvas = self._canvas
        chance = labels.astype(float)
        if colouring == PROBABILITY:
            chance = np.pad(expit(canvas.logits), (0, canvas.count - len(canvas.logits)))
        colours = [np.interp(chance, (0, 0.5, 1), ramp) for ramp in _COLOUR_RAMP.T]
        shades = self._shades[canvas.group_of(np.arange(canvas.count), level)]
        return (np.transpose(colours) * shades[:, None]).astype(np.uint8)


def showRendering(volumeNode: Any, visible: bool) -> bool:
    """Shows or hides the CT's volume rendering, and returns whether it was visible.

    A rendering that the user has set up keeps its look.
    """
    logic = slicer.modules.volumerendering.logic()
    display = logic.GetFirstVolumeRenderingDisplayNode(volumeNode)
    before = bool(display and display.GetVisibility())
    if display is None and visible:
        display = logic.CreateDefaultVolumeRenderingNodes(volumeNode)
        opacity = vtk.vtkPiecewiseFunction()
        for hounsfield, value in _OPACITY_OF_HU.items():
            opacity.AddPoint(hounsfield, value)
        colour = vtk.vtkColorTransferFunction()
        colour.AddRGBPoint(0, 0.8, 0.55, 0.5)
        colour.AddRGBPoint(500, 1, 1, 1)
        look = display.GetVolumePropertyNode()
        look.SetScalarOpacity(opacity)
        look.SetColor(colour)
        look.GetVolumeProperty().ShadeOff()
    if display:
        display.SetVisibility(visible)
    return before
