"""Working through a folder of scans, with one in the scene at a time."""

from pathlib import Path
from typing import Any

import slicer
from slicer.i18n import tr as _

from bone_masking.worklist import Worklist
from SpineAndBoneLib.Geometry import setScan
from SpineAndBoneLib.Nodes import addNode, removeWithHelpers
from vertebra_labeler.errors import UserError
from vertebra_labeler.shared.running.cohort.items import Item

from .Canvases import canvasNodesOf
from .SegmentationFile import writeSegmentation
from .Segments import segmentationsOf

_MOST_NAMED = 3  # Of what is left out, as the panel has little room.


class FolderWork:
    def __init__(self, folder: Path):
        self._worklist = Worklist.of(folder)
        self._skipped: set[Item] = set()
        self._scan: Item | None = None
        self.volumeNode: Any = None

    @property
    def isOpen(self) -> bool:
        return self.volumeNode is not None and bool(slicer.mrmlScene.IsNodePresent(self.volumeNode))

    def status(self) -> str:
        total = len(self._worklist.scans)
        done = total - len(self._worklist.remaining())
        sentences = [_("{done} of {total} done.").format(done=done, total=total)]
        if self._scan and self.isOpen:
            sentences.append(_("Now: {name}").format(name=self._worklist.name_of(self._scan)))
        return " ".join(sentences)

    def leftOut(self) -> list[str]:
        """Sentences on the files and folders that are not among the scans."""
        leftOut = self._worklist.left_out
        text = _("{name} is left out, as {reason}.")
        sentences = [
            text.format(name=self._worklist.name_of(each), reason=each.reason)
            for each in leftOut[:_MOST_NAMED]
        ]
        if len(leftOut) > _MOST_NAMED:
            sentences.append(_("Left out in all: {count}.").format(count=len(leftOut)))
        return sentences

    def save(self, segmentationNode: Any, volumeNode: Any) -> None:
        """Saves the open scan's mask, and takes both out of the scene."""
        if not self.isOpen or self._scan is None or volumeNode is not self.volumeNode:
            raise UserError(_("Select the folder's open scan first."))
        if segmentationNode not in segmentationsOf(volumeNode):
            raise UserError(_("The selected segmentation belongs to another volume."))
        path = self._worklist.mask_of(self._scan)
        if path.exists():
            text = _("{path} was saved meanwhile. Export this mask under another name.")
            raise UserError(text.format(path=path))
        writeSegmentation(segmentationNode, path)
        removeWithHelpers(segmentationNode)
        # Any other segmentation may hold edits, so it stays, with its volume.
        if not segmentationsOf(volumeNode):
            for node in (*canvasNodesOf(volumeNode), volumeNode):
                removeWithHelpers(node)
        self.volumeNode = None

    def skip(self) -> None:
        """Leaves the open scan for later. It stays in the scene, with any edits."""
        if self._scan and self.isOpen:
            self._skipped.add(self._scan)
            for node in segmentationsOf(self.volumeNode):
                node.SetDisplayVisibility(False)
        self.volumeNode = None

    def openNext(self) -> list[str]:
        """Opens the next scan that can be read, if any. Returns what the reader had to say."""
        notes = []
        for scan in self._worklist.remaining():
            if scan in self._skipped:
                continue
            try:
                opened = scan.open()
            except (UserError, OSError) as error:
                self._skipped.add(scan)
                notes.append(str(error))
                continue
            self._scan = scan
            self.volumeNode = addNode("vtkMRMLScalarVolumeNode", scan.path.name)
            setScan(self.volumeNode, opened.volume)
            self.volumeNode.CreateDefaultDisplayNodes()
            if opened.note:
                notes.append(opened.note)
            break
        return notes
