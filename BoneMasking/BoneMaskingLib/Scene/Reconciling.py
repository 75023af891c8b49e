"""After an edit to Bone or to one of its parts, making the others agree with it."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import slicer

from bone_masking.bone_mask import Segment
from bone_masking.joining import joined_labels
from vertebra_labeler.shared.base.volume import Array

from .Layers import Layer, changedVoxels, labelmapsOf, layersOf, replaceVoxels, setVoxels

_UNNAMED = 1  # The code of Bone. Those of the parts follow it.


def overwriterOf(node: Any) -> str:
    """The ID of the segment that an editor is changing, if it erases all else where that goes.

    That is how Slicer's own Segment Editor works by default.
    """
    for editor in slicer.util.getNodesByClass("vtkMRMLSegmentEditorNode"):
        isEditing = editor.GetSegmentationNode() is node and editor.GetActiveEffectName()
        if isEditing and editor.GetOverwriteMode() != editor.OverwriteNone:
            return str(editor.GetSelectedSegmentID() or "")
    return ""


def reconcile(
    segmentation: Any,
    before: Sequence[Layer],
    boneId: str,
    parts: Mapping[str, Segment],
    overwriter: str,
) -> set[str]:
    """Carries on what has been done to the segments since they were as in `before`.

    - What was painted into a part joins Bone, and leaves any other part.
    - What was erased from Bone leaves its part.
    - What was erased from a part leaves Bone, if Other bone is there to make the parts fill Bone.
    - What was painted into Bone joins the part that it touches.

    `overwriter` is what `overwriterOf` gave during the edit. What the editor erased from under
    that segment is put back, as Bone and its parts are meant to overlap.

    Returns the IDs of the segments that it changed, which the caller announces.
    """
    before, after, affine = _onOneGrid(segmentation, before, [boneId, *parts])
    indices = changedVoxels(before, after)
    if not len(indices):
        return set()
    codes = {key: code for code, key in enumerate(parts, _UNNAMED + 1)}
    other = next((codes[key] for key in parts if parts[key] == Segment.other_bone()), 0)
    boneCodes = {boneId: _UNNAMED}

    isBone = _codesAt(after, indices, boneCodes).any(0)
    wasBone = _codesAt(before, indices, boneCodes).any(0)
    partsNow = _codesAt(after, indices, codes)
    partsBefore = _codesAt(before, indices, codes)
    wasPart = partsBefore.max(0)
    isNew = [(row != partsBefore).all(0) for row in partsNow]
    painted = np.where(isNew, partsNow, 0).max(0)

    bone = isBone | (painted > 0)
    if overwriter in codes:
        bone |= (partsNow == codes[overwriter]).any(0)
    part = np.where(painted > 0, painted, partsNow.max(0))
    part[wasBone & ~bone] = 0
    lostPart = bone & (part == 0) & (wasPart > 0)
    if overwriter == boneId:
        part[lostPart] = wasPart[lostPart]
    elif other:
        bone[lostPart] = False
    if (newBone := bone & ~wasBone & (part == 0)).any():
        joined = joined_labels(
            indices[newBone],
            lambda near: _codesAt(before, near, boneCodes | codes).max(0),
            np.linalg.norm(affine[:3, :3], axis=0),
        )
        part[newBone] = np.where(joined > _UNNAMED, joined, 0)
    part[bone & (part == 0)] = other  # This takes in a part that was deleted, too.

    states = {boneId: (isBone, bone)}
    involved = np.union1d(partsNow[partsNow != part], part[(partsNow != part).all(0)])
    for key, code in codes.items():
        if code in involved:
            states[key] = (partsNow == code).any(0), part == code
    changed = set()
    for add in (False, True):  # Removing comes first, to make room on a shared layer.
        for key, (has, shouldHave) in states.items():
            if (differs := (has != add) & (shouldHave == add)).any():
                setVoxels(segmentation, key, indices[differs], affine, add)
                changed.add(key)
    return changed


def _codesAt(layers: Sequence[Layer], indices: Array, codes: Mapping[str, int]) -> Array:
    """A row of codes for each layer that has any of these segments, after a row of zeros."""
    rows = [layer.codesAt(indices, codes) for layer in layers if layer.values.keys() & codes.keys()]
    return np.array([np.zeros(len(indices), np.uint8), *rows])


def _onOneGrid(
    segmentation: Any, before: Sequence[Layer], segmentIds: Sequence[str]
) -> tuple[Sequence[Layer], list[Layer], Array]:
    """Both states on the grid of the last edit, as Slicer resamples only the edited layer."""
    after = layersOf(segmentation, segmentIds)
    earlier = max(before, key=lambda layer: layer.voxels.size).affine
    affine = next((layer.affine for layer in after if not layer.hasGrid(earlier)), None)
    if affine is None:
        return before, after, earlier
    stayed = {
        labelmap: layer
        for labelmap, layer in zip(labelmapsOf(segmentation, segmentIds), after, strict=True)
        if not layer.hasGrid(affine)
    }
    if not stayed:
        return [], [], affine  # All moved together, as by a transform, which is no edit.
    for labelmap, layer in stayed.items():
        replaceVoxels(labelmap, layer.onGrid(affine))
    moved = [layer.onGrid(affine) if layer.voxels.size else layer for layer in before]
    return moved, layersOf(segmentation, segmentIds), affine
