"""Edits to one segment by supervoxel. The editor's masking and undo hold for them."""

from typing import Any

import numpy as np

from bone_masking.painting.canvas import VoxelPatch
from bone_masking.painting.dense_levels import Kind
from bone_masking.painting.labels import present_labels, untouched_piece
from bone_masking.painting.strokes import Strokes
from bone_masking.painting.things import Things
from bone_masking.painting.touch_up import touch_up
from BoneMaskingLib.Scene.SegmentOnScan import SegmentOnScan
from BoneMaskingLib.Scene.Segments import MASKED_TAG, tagOf
from vertebra_labeler.shared.base.volume import Array

from .PausedSurfaces import pausedSurfaces
from .Writing import write

# The editor's undo and Slicer's files both keep a segment's tags, so strokes follow its voxels.
_STROKES_TAG = "SpineAndBone.Strokes"


class Painter:
    def __init__(self, effect: Any, things: Things, target: SegmentOnScan):
        self._effect = effect
        self._things = things
        self.canvas = canvas = things.canvas
        self.target = target
        model = tagOf(target.segment, MASKED_TAG)
        # Another model's mask, or another tool's, does not follow these supervoxels' edges.
        self.isOwnMask = bool(model) and canvas.model in (model, "")
        self._unedited = Strokes.none(
            canvas.automatic if self.isOwnMask else self.labels(), bool(model)
        )

    @property
    def strokes(self) -> Strokes:
        text = tagOf(self.target.segment, _STROKES_TAG)
        return (Strokes.from_text(text, self.canvas) if text else None) or self._unedited

    def labels(self) -> Array:
        """Whether each supervoxel is in the segment."""
        return present_labels(self.canvas, self.target.read)

    def withFringe(self, chosen: Array, label: bool) -> Array:
        """A whole thing, widened so as to leave no shell where the segment has other edges."""
        departs = (self._things.kinds == Kind.MASKED) != self.canvas.automatic
        if self.isOwnMask and not (chosen & departs).any():
            return chosen
        return chosen | (self._things.fringe(chosen, label) & ~self.strokes.painted)

    def beginEdit(self) -> None:
        """Saves the state for undo. It is free if nothing has changed since the last time."""
        pausedSurfaces().pause(self.target.node)
        self._effect.saveStateForUndo()

    def paint(self, chosen: Array, label: bool) -> None:
        """Adds the chosen supervoxels to the segment, or erases them if `label` is False."""
        if chosen.any():
            strokes = self.strokes
            self.beginEdit()
            self._write(self.canvas.piece(chosen), label)
            self._record(strokes.with_painted(chosen))

    def confirm(self, chosen: Array) -> None:
        """Records that the chosen supervoxels are right as they are."""
        self.beginEdit()
        self._record(self.strokes.with_painted(chosen))

    def applyLearnt(self, selections: list[tuple[Array, bool]]) -> None:
        """Gives each selection its label, in one step of undo. Edits by voxel stay."""
        strokes, before = self.strokes, self.labels()
        self.beginEdit()
        for chosen, label in selections:
            if self.isOwnMask:
                self._write(untouched_piece(self.canvas, self.target.read, chosen, label), label)
            else:
                self._write(self.canvas.piece(chosen), label)
        self._record(strokes.with_learnt(before != self.labels()))

    def scribble(self, positions: Array, label: bool, reach: float) -> None:
        """Spreads `label` from some voxels to the nearest edges, within `reach` millimetres."""
        seeds = np.unique(np.rint(positions[self.canvas.holds(positions)]).astype(int), axis=0)
        if not len(seeds):
            return
        strokes = self.strokes
        piece = touch_up(self.canvas.scan, self.target.read, seeds, label, strokes.scribbles, reach)
        touched = np.zeros(self.canvas.count, bool)
        touched[self.canvas.owners(np.r_[seeds, piece.indices()] if piece else seeds)] = True
        self.beginEdit()
        self._write(piece, label)
        self._record(strokes.with_painted(touched).with_scribble(seeds, label))

    def _write(self, piece: VoxelPatch | None, label: bool) -> None:
        write(self._effect, self.target, piece, label)

    def _record(self, strokes: Strokes) -> None:
        self.target.segment.SetTag(_STROKES_TAG, strokes.to_text(self.canvas))
