"""Edits to one segment by supervoxel. The editor's masking and undo hold for them."""

from typing import Any

import numpy as np

from bone_masking.painting.canvas import VoxelPatch
from bone_masking.painting.dense_levels import Kind
from bone_masking.painting.labels import Reader, present_labels, without_edits
from bone_masking.painting.strokes import Strokes
from bone_masking.painting.things import Things
from bone_masking.painting.touch_up import touch_up
from BoneMaskingLib.Scene.SegmentOnScan import SegmentOnScan
from BoneMaskingLib.Scene.Segments import MASKED_TAG, tagOf
from BoneMaskingLib.Scene.Unedited import uneditedBone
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
        self._isOwnMask = bool(model) and canvas.model in (model, "")
        self._isBone = target.isBone
        self._readUnedited: Reader = canvas.in_automatic
        decided = canvas.automatic
        if not self._isOwnMask:
            self._readUnedited = uneditedBone(target).read if self._isBone else target.read
            decided = present_labels(canvas, self._readUnedited)
        self._noStrokes = Strokes.none(decided, bool(model))
        self._hasUnsavedEdit = False

    def isFor(self, target: SegmentOnScan) -> bool:
        """False too once a rename has made the segment Bone, or something else."""
        return self.target == target and self._isBone == target.isBone

    @property
    def strokes(self) -> Strokes:
        text = tagOf(self.target.segment, _STROKES_TAG)
        return (Strokes.from_text(text, self.canvas) if text else None) or self._noStrokes

    def labels(self) -> Array:
        """Whether each supervoxel is in the segment."""
        return present_labels(self.canvas, self.target.read)

    def beginEdit(self) -> None:
        """Saves the state for undo. It is free if nothing has changed since the last time."""
        pausedSurfaces().pause(self.target.node)
        self._effect.saveStateForUndo()

    def saveLastEdit(self) -> None:
        """Makes the copy that the next stroke, or undo, would otherwise have to wait for."""
        if self._hasUnsavedEdit:
            self._hasUnsavedEdit = False
            self.beginEdit()

    def paint(self, chosen: Array, label: bool) -> None:
        """Adds the chosen supervoxels to the segment, or erases them if `label` is False."""
        if chosen.any():
            strokes = self.strokes
            self.beginEdit()
            self._write(self.canvas.piece(chosen), label)
            self._record(strokes.with_painted(chosen))

    def paintWhole(self, chosen: Array, label: bool) -> None:
        """Like `paint`, for whole things, of which no shell is to be left."""
        if not (fringe := self._fringe(chosen, label)).any():
            return self.paint(chosen, label)
        # Round a thing that the user's own edit made or took, the edited voxels are its shell.
        if self.strokes.corrected(self.labels())[chosen].any():
            return self.paint(chosen | fringe, label)
        strokes = self.strokes
        self.beginEdit()
        self._write(self.canvas.piece(chosen), label)
        self._writeAroundEdits(fringe, label)
        self._record(strokes.with_painted(chosen | fringe))

    def confirm(self, chosen: Array) -> None:
        """Records that the chosen supervoxels are right as they are."""
        self.beginEdit()
        self._record(self.strokes.with_painted(chosen))

    def flip(self, chosen: Array, label: bool) -> None:
        """Makes the change that a stop suggests, as the user's own. What they have set stays."""
        strokes = self.strokes
        changed = self._applySuggestions([(chosen, label)], strokes.settled(self.labels()))
        self._record(strokes.with_painted(changed))

    def applyLearnt(self, suggestions: list[tuple[Array, bool]]) -> None:
        """Gives each selection its label, in one step of undo. What the user has set stays."""
        strokes, before = self.strokes, self.labels()
        self._applySuggestions(suggestions, strokes.settled(before))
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

    def _fringe(self, chosen: Array, label: bool) -> Array:
        """What widens a whole thing so as to leave no shell, where Bone has other edges."""
        departs = (self._things.kinds == Kind.MASKED) != self.canvas.automatic
        if not self._isBone or (self._isOwnMask and not (chosen & departs).any()):
            return np.zeros_like(chosen)
        return self._things.fringe(chosen, label) & ~self.strokes.painted

    def _applySuggestions(self, suggestions: list[tuple[Array, bool]], settled: Array) -> Array:
        """Returns the supervoxels that were free to change."""
        self.beginEdit()
        changed = np.zeros_like(settled)
        for chosen, label in suggestions:
            free = (chosen | self._fringe(chosen, label)) & ~settled
            self._writeAroundEdits(free, label)
            changed |= free
        return changed

    def _writeAroundEdits(self, chosen: Array, label: bool) -> None:
        if piece := self.canvas.piece(chosen):
            self._write(without_edits(piece, self.target.read, self._readUnedited), label)

    def _write(self, piece: VoxelPatch | None, label: bool) -> None:
        write(self._effect, self.target, piece, label)

    def _record(self, strokes: Strokes) -> None:
        self.target.segment.SetTag(_STROKES_TAG, strokes.to_text(self.canvas))
        self._hasUnsavedEdit = True
