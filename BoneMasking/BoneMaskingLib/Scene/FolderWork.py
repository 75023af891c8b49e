"""Working through a folder of scans, with one in the scene at a time."""

from pathlib import Path
from typing import Any

import slicer
from slicer.i18n import tr as _

from bone_masking.worklist import Worklist
from vertebra_labeler.errors import UserError
from vertebra_labeler.shared.running.finding import Item

from .Canvases import canvasNodesOf, removeWithHelpers
from .Exports import addVolume, export
from .SegmentOnScan import SegmentOnScan
from .Segments import segmentationsOf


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
        done = _("{done} of {total} done.").format(
            done=total - len(self._worklist.remaining()), total=total
        )
        now = (
            _(" Now: {name}").format(name=self._worklist.name_of(self._scan))
            if self._scan and self.isOpen
            else ""
        )
        return str(done + now)

    def save(self, bone: SegmentOnScan) -> None:
        """Saves the open scan's mask, and takes both out of the scene."""
        if not self.isOpen or self._scan is None or bone.volumeNode is not self.volumeNode:
            raise UserError(_("Select the folder's open scan first."))
        others = [node for node in segmentationsOf(self.volumeNode) if node is not bone.node]
        if bone.node not in segmentationsOf(self.volumeNode):
            raise UserError(_("The selected segmentation belongs to another volume."))
        path = self._worklist.mask_of(self._scan)
        if path.exists():
            raise UserError(
                _("{path} was saved meanwhile. Export this mask under another name.").format(
                    path=path
                )
            )
        export(bone, path)
        removeWithHelpers(bone.node)
        # Any other segmentation may hold edits, so it stays, with its volume.
        for node in () if others else (*canvasNodesOf(self.volumeNode), self.volumeNode):
            removeWithHelpers(node)
        self.volumeNode = None

    def skip(self) -> None:
        """The scan stays in the scene, with any edits."""
        if self._scan and self.isOpen:
            self._skipped.add(self._scan)
            for node in segmentationsOf(self.volumeNode):
                node.SetDisplayVisibility(False)
        self.volumeNode = None

    def openNext(self) -> list[str]:
        """Opens the next scan that can be read, if any. Returns what the reader had to say."""
        problems = []
        for scan in self._worklist.remaining():
            if scan in self._skipped:
                continue
            try:
                opened = scan.open()
                self.volumeNode, self._scan = addVolume(opened.volume, scan.path.name), scan
                problems += [opened.note] * bool(opened.note)
                break
            except (UserError, OSError) as error:
                self._skipped.add(scan)
                problems.append(str(error))
        return problems
