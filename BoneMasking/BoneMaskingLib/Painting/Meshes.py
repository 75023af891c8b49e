"""The supervoxels in 3D, over a faint rendering of the CT."""

import functools
import itertools
import time
from typing import Any

import numpy as np
import slicer
import vtk
from scipy.special import expit
from vtk.util.numpy_support import numpy_to_vtk, vtk_to_numpy

from bone_masking.painting.dense_levels import Kind
from bone_masking.painting.things import Things
from bone_masking.supervoxels.channels import compressed
from bone_masking.supervoxels.grid import slices_of
from SpineAndBoneLib.Geometry import indexToWorld
from vertebra_labeler.shared.base.volume import Array

from .Surfaces import TemporaryModel, placed, surfaceOf, workingAffine

LABEL, PROBABILITY, HIDDEN = "label", "probability", "hidden"
COLOURINGS = (LABEL, PROBABILITY, HIDDEN)  # In the order of the effect's menu.
_TILE = 48  # Working voxels along a tile's side.
_BUILDING_SECONDS = 0.01
_DENSE_HU = 200
_DOUBTFUL_LOGIT = -1  # A chance of bone above one in four.
_RIM_SHARE = 0.15  # A supervoxel with more of its surface against bone is that bone's rim.
_DARKEST_SHADE = 0.78  # Random shades tell neighbours of one colour apart.
_COLOUR_RAMP = np.array([(70, 120, 220), (230, 60, 40), (241, 214, 145)])  # Out, doubtful, in.
_OPACITY_OF_HU = {-400: 0, -100: 0.0015, 120: 0.002, 500: 0.03}  # The meshes must show through.


class Meshes:
    """The supervoxels' surface, in tiles, so that a stroke rebuilds only those that it touches."""

    def __init__(self, things: Things, volumeNode: Any):
        self._things = things
        self._canvas = things.canvas
        self._volumeNode = volumeNode
        self._model = TemporaryModel("Supervoxels")
        self._model.display.SetActiveScalar("colours", vtk.vtkAssignAttribute.POINT_DATA)
        self._model.display.SetScalarRangeFlag(self._model.display.UseDirectMapping)
        self._model.display.SetScalarVisibility(True)
        self._model.display.SetAmbient(0.15)
        # Each tile's surface, and the supervoxel of each of its points.
        self._tiles: dict[tuple[int, ...], tuple[Any, Array]] = {}
        self._staleTiles: set[tuple[int, ...]] = set()
        self._shades = np.random.default_rng(0).uniform(_DARKEST_SHADE, 1, self._canvas.count)
        self._affine = workingAffine(self._canvas, volumeNode)
        self.shown = np.zeros(self._canvas.count, bool)
        self._labels = self.shown
        self._look = LABEL, 0
        self._state: object = None
        self.upToDate = True

    def want(self, labels: Array, colouring: str, withRejected: bool, level: int) -> None:
        """Says what `build` is to show. `withRejected` adds the dense or doubtful supervoxels."""
        farCorner = indexToWorld(self._volumeNode, self._canvas.scan.shape)  # It shows any move.
        state = labels.tobytes(), colouring, withRejected, level, farCorner.tobytes()
        if state != self._state:
            self._state = state
            self._labels = labels
            self._look = colouring, level
            self._markStale(labels | self._rejected if withRejected else labels)
            self.upToDate = False

    def build(self) -> None:
        """Builds for a moment, so that painting can go on meanwhile."""
        deadline = time.perf_counter() + _BUILDING_SECONDS
        while self._staleTiles:
            tile = self._staleTiles.pop()
            self._tiles[tile] = self._meshed(np.array(tile) * _TILE - 1)
            if time.perf_counter() > deadline:
                return
        self._show(*self._look)
        self.upToDate = True

    def remove(self) -> None:
        self._model.remove()

    def _markStale(self, shown: Array) -> None:
        affine = workingAffine(self._canvas, self._volumeNode)
        if not np.allclose(self._affine, affine):  # The volume has moved, so all are stale.
            self._affine = affine
            self._tiles = {}
            self.shown = np.zeros_like(shown)
        changed = self._canvas.boxes[shown != self.shown].astype(int)
        self.shown = shown
        spans = np.c_[changed[:, 0] // _TILE, changed[:, 1] // _TILE + 1]
        for span in np.unique(spans, axis=0).tolist():
            self._staleTiles.update(itertools.product(*map(range, span[:3], span[3:])))

    def _show(self, colouring: str, level: int) -> None:
        tiles = [tile for tile in self._tiles.values() if len(tile[1])]
        if colouring == HIDDEN or not tiles:
            self._model.hide()
            return
        joiner = vtk.vtkAppendPolyData()
        for surface, _ in tiles:
            joiner.AddInputData(surface)
        joiner.Update()
        owners = np.concatenate([owners for _, owners in tiles])
        colours = numpy_to_vtk(self._colours(colouring, level).take(owners, 0), deep=True)
        colours.SetName("colours")
        joiner.GetOutput().GetPointData().SetScalars(colours)
        self._model.show(joiner.GetOutput(), self._volumeNode)

    @functools.cached_property
    def _rejected(self) -> Array:
        """What is dense or like bone, but not the rims of bones, which would hide them."""
        things, measures = self._things, self._canvas.measures
        masked = (things.kinds == Kind.MASKED).astype(float)
        dense = measures.density > compressed(np.array(_DENSE_HU))
        rim = measures.graph.neighbour_means(masked, measures.graph.area) > _RIM_SHARE
        return (things.kinds >= Kind.MISSED) | (
            (dense | (self._canvas.all_logits > _DOUBTFUL_LOGIT)) & ~rim
        )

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

    def _colours(self, colouring: str, level: int) -> Array:
        chance = expit(self._canvas.all_logits) if colouring == PROBABILITY else self._labels * 1.0
        colours = [np.interp(chance, (0, 0.5, 1), ramp) for ramp in _COLOUR_RAMP.T]
        shades = self._shades[self._things.groups[level]]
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
