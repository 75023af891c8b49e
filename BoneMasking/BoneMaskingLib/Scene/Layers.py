"""A segmentation's layers: labelmaps that several segments share, each with a value of its own."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import slicer
import vtk

from bone_masking.bone_mask import relabelled
from bone_masking.supervoxels.grid import slices_of
from SpineAndBoneLib.Geometry import imageMatrixOf
from vertebra_labeler.shared.base.volume import Array

from .Events import unheard
from .Images import fillImage, imageAffine, orientedImage, voxelsOf
from .Segments import LABELMAP

_SAME_GRID_MM = 1e-3


@dataclass(frozen=True)
class Layer:
    """The voxels of a labelmap, and the segments that are of interest in it.

    Attributes:
        voxels: The box of the grid that the labelmap holds.
        start: The index in the grid of the box's first voxel.
        affine: From an index in the grid to the segmentation's own RAS.
        values: Each segment's value, by its ID.
    """

    voxels: Array
    start: Array
    affine: Array
    values: Mapping[str, int]

    @classmethod
    def of(cls, labelmap: Any, values: Mapping[str, int]) -> "Layer":
        """A view of a labelmap."""
        return cls(*voxelsOf(labelmap), imageAffine(labelmap), values)

    @property
    def stop(self) -> Array:
        return self.start + self.voxels.shape

    def copy(self) -> "Layer":
        return replace(self, voxels=self.voxels.copy())

    def at(self, indices: Array) -> Array:
        """The values at (N, 3) indices of the grid, which are 0 outside the box."""
        inBox = indices - self.start
        inside = ((inBox >= 0) & (inBox < self.voxels.shape)).all(1)
        found = np.zeros(len(indices), int)
        found[inside] = self.voxels[tuple(inBox[inside].T)]
        return found

    def codesAt(self, indices: Array, codes: Mapping[str, int]) -> Array:
        """The code of the segment at each index. It is 0 for a segment that has none."""
        codeOfValue = {value: codes[key] for key, value in self.values.items() if key in codes}
        return relabelled(self.at(indices), codeOfValue)

    def box(self, start: Array, stop: Array) -> Array:
        """The values in a box that includes its own."""
        if np.array_equal([start, stop], [self.start, self.stop]):
            return self.voxels
        voxels = np.zeros(stop - start, self.voxels.dtype)
        if self.voxels.size:
            voxels[slices_of(self.start - start, self.stop - start)] = self.voxels
        return voxels

    def hasGrid(self, affine: Array) -> bool:
        return not self.voxels.size or np.allclose(self.affine, affine, atol=_SAME_GRID_MM)

    def onGrid(self, affine: Array) -> "Layer":
        """The same segments on another grid."""
        result = slicer.vtkOrientedImageData()
        slicer.vtkOrientedImageDataResample.ResampleOrientedImageToReferenceOrientedImage(
            orientedImage(self.voxels, self.start, self.affine),
            orientedImage(np.zeros((1, 1, 1)), np.zeros(3, int), affine),
            result,
            False,
            True,  # The result is padded to hold it all.
        )
        return Layer.of(result, self.values)


def labelmapsOf(segmentation: Any, segmentIds: Iterable[str]) -> dict[Any, dict[str, int]]:
    """The labelmaps that hold these segments, each with their values by ID."""
    labelmaps: dict[Any, dict[str, int]] = {}
    for segmentId in segmentIds:
        segment = segmentation.GetSegment(segmentId)
        if labelmap := segment.GetRepresentation(LABELMAP):
            labelmaps.setdefault(labelmap, {})[segmentId] = segment.GetLabelValue()
    return labelmaps


def layersOf(segmentation: Any, segmentIds: Iterable[str]) -> list[Layer]:
    """Views of the layers that hold these segments."""
    return [Layer.of(*each) for each in labelmapsOf(segmentation, segmentIds).items()]


def changedVoxels(before: Sequence[Layer], after: Sequence[Layer]) -> Array:
    """The indices of all voxels where any segment may differ between two states of one grid."""
    found = [np.zeros((0, 3), int)]
    unmatched = list(before)
    for new in after:
        match = next((i for i, old in enumerate(unmatched) if _isSameLayer(old, new)), None)
        if match is None:
            found.append(_voxelsOf(new, new.values))
            continue
        old = unmatched.pop(match)
        found.append(_differences(old, new))
        found.append(_voxelsOf(old, old.values.keys() - new.values.keys()))
        found.append(_voxelsOf(new, new.values.keys() - old.values.keys()))
    found += [_voxelsOf(old, old.values) for old in unmatched]
    indices = np.concatenate(found)
    if not len(indices):
        return indices
    low = indices.min(0)
    flat = np.ravel_multi_index(tuple((indices - low).T), indices.max(0) + 1 - low)
    return indices[np.unique(flat, return_index=True)[1]]


def setVoxels(segmentation: Any, segmentId: str, indices: Array, affine: Array, add: bool) -> None:
    """Adds voxels to a segment, or removes some that it has. The caller announces the change."""
    segment = segmentation.GetSegment(segmentId)
    if add and Layer.of(segment.GetRepresentation(LABELMAP), {}).at(indices).any():
        segmentation.SeparateSegmentLabelmap(segmentId)  # Another segment lies there.
    labelmap = segment.GetRepresentation(LABELMAP)
    layer = Layer.of(labelmap, {})
    corners = np.r_[indices, [layer.start, layer.stop - 1]] if layer.voxels.size else indices
    start, stop = corners.min(0), corners.max(0) + 1
    voxels = layer.box(start, stop)
    voxels[tuple((indices - start).T)] = segment.GetLabelValue() if add else 0
    if voxels is layer.voxels:
        # Unlike the labelmap's own Modified, this does not discard every segment's surface.
        labelmap.GetPointData().GetScalars().Modified()
    else:
        replaceVoxels(labelmap, Layer(voxels, start, affine, {}))


def replaceVoxels(labelmap: Any, layer: Layer) -> None:
    """Gives a labelmap a layer's grid and voxels. The caller announces the change."""
    with unheard(labelmap, vtk.vtkCommand.ModifiedEvent):
        labelmap.SetImageToWorldMatrix(imageMatrixOf(layer.affine))
        fillImage(labelmap, layer.voxels, layer.start)


def _isSameLayer(old: Layer, new: Layer) -> bool:
    """Whether they share segments, with the same values. Saving a scene changes the values."""
    shared = old.values.keys() & new.values.keys()
    return bool(shared) and all(old.values[key] == new.values[key] for key in shared)


def _differences(old: Layer, new: Layer) -> Array:
    filled = [layer for layer in (old, new) if layer.voxels.size] or [new]
    start = np.min([layer.start for layer in filled], axis=0)
    stop = np.max([layer.stop for layer in filled], axis=0)
    planes = map(np.not_equal, old.box(start, stop), new.box(start, stop))
    return _indicesOf(planes) + start


def _voxelsOf(layer: Layer, segmentIds: Iterable[str]) -> Array:
    found = [np.zeros((0, 3), int)]
    for segmentId in segmentIds:
        value = layer.values[segmentId]
        found.append(_indicesOf(plane == value for plane in layer.voxels) + layer.start)
    return np.concatenate(found)


def _indicesOf(planes: Iterable[Array]) -> Array:
    """Where planes are true. One at a time they stay in the cache, and most are passed over."""
    found = [
        np.insert(np.divmod(np.flatnonzero(plane), plane.shape[1]), 0, number, axis=0).T
        for number, plane in enumerate(planes)
        if plane.any()
    ]
    return np.concatenate([np.zeros((0, 3), int), *found])
