"""Edits to one segment by supervoxel. They go through the editor, so its masking and undo hold."""

from collections.abc import Callable
from typing import Any

import numpy as np
import slicer
from slicer.i18n import tr as _

from bone_masking.painting.canvas import Canvas, VoxelPatch
from bone_masking.painting.learning import doubtful_regions, learn, present_labels
from bone_masking.painting.strokes import Strokes
from bone_masking.painting.touch_up import touch_up
from BoneMaskingLib.Scene.SegmentOnScan import SegmentOnScan
from BoneMaskingLib.Scene.Segments import MASKED_TAG, boneSegmentId, tagOf
from vertebra_labeler.shared.base.volume import Array

# The editor's undo and Slicer's files both keep a segment's tags, so strokes follow its voxels.
_STROKES_TAG = "SpineAndBone.Strokes"


class Painter:
    def __init__(
        self, effect: Any, canvas: Canvas, target: SegmentOnScan, pauseSurface: Callable[[], None]
    ):
        self._pauseSurface = pauseSurface
        self._effect = effect
        self.canvas = canvas
        self.target = target
        self._visited: set[int] = set()

    @property
    def strokes(self) -> Strokes:
        segment = self.target.segment
        text = tagOf(segment, _STROKES_TAG)
        stored = Strokes.from_text(text, self.canvas) if text else None
        return stored or Strokes.none(self.canvas, bool(tagOf(segment, MASKED_TAG)))

    def labels(self) -> Array:
        """Whether each supervoxel is in the segment."""
        return present_labels(self.canvas, self.target.read, self.strokes)

    def paint(self, chosen: Array, label: bool) -> None:
        """Adds the chosen supervoxels to the segment, or erases them if `label` is False."""
        if chosen.any():
            strokes = self.strokes
            self._beginEdit()
            self._write(self.canvas.piece(chosen), label)
            self._record(strokes.with_painted(chosen))

    def scribble(self, positions: Array, label: bool, reach: float) -> None:
        """Spreads `label` from some voxels to the nearest edges, within `reach` millimetres."""
        seeds = np.unique(np.rint(positions[self.canvas.holds(positions)]).astype(int), axis=0)
        if not len(seeds):
            return
        strokes = self.strokes
        piece = touch_up(self.canvas.scan, self.target.read, seeds, label, strokes.scribbles, reach)
        touched = np.zeros(self.canvas.count, bool)
        touched[self.canvas.owners(np.r_[seeds, piece.indices()] if piece else seeds)] = True
        self._beginEdit()
        self._write(piece, label)
        self._record(strokes.with_painted(touched).with_scribble(seeds, label))

    def learn(self) -> str:
        """Updates the rest of the scan from the strokes so far, and returns a message."""
        if self.target.segmentId != boneSegmentId(self.target.node):
            return _("What is learnt is bone. Select the segment named Bone first.")
        edit = learn(self.canvas, self.target.read, self.strokes)
        if edit is None:
            return _("There is nothing to learn from yet. Paint or erase some bone first.")
        self._beginEdit()
        self._write(edit.added, True)
        self._write(edit.removed, False)
        self._record(edit.strokes)
        millilitres = self.canvas.scan.spacing.prod() / 1000
        added, removed = (
            np.count_nonzero(piece.mask) * millilitres if piece else 0
            for piece in (edit.added, edit.removed)
        )
        return _("Added {added:.1f} mL and removed {removed:.1f} mL.").format(
            added=added, removed=removed
        )

    def nextDoubtful(self) -> Array | None:
        """A voxel of the most doubtful region not yet shown. After the last, it starts again."""
        for supervoxel in doubtful_regions(self.canvas, self.labels(), self.strokes).tolist():
            if supervoxel not in self._visited:
                self._visited.add(supervoxel)
                shape = self.canvas.scan.voxels.shape
                return np.array(np.unravel_index(self.canvas.probes[supervoxel], shape))
        self._visited.clear()
        return None

    def _beginEdit(self) -> None:
        self._pauseSurface()
        self._effect.saveStateForUndo()

    def _write(self, piece: VoxelPatch | None, label: bool) -> None:
        """Adds or erases some voxels. What is erased from Bone leaves its vertebra too."""
        target = self.target
        modes = slicer.qSlicerSegmentEditorAbstractEffect
        if not (piece and target.segment):
            return
        erasesBone = not label and target.segmentId == boneSegmentId(target.node)
        vertebrae = target.vertebraeAt(piece.indices()) if erasesBone else []
        if modifier := target.modifier(piece, self._effect.referenceGeometryImage()):
            mode = modes.ModificationModeAdd if label else modes.ModificationModeRemove
            for segmentId in (target.segmentId, *vertebrae):
                self._effect.modifySegmentByLabelmap(target.node, segmentId, modifier, mode)

    def _record(self, strokes: Strokes) -> None:
        self.target.segment.SetTag(_STROKES_TAG, strokes.to_text(self.canvas))
