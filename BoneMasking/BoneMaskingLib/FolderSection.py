"""The part of the panel that works through a folder."""

from collections.abc import Callable
from typing import Any

import slicer
from slicer.i18n import tr as _

from SpineAndBoneLib.JobBar import JobBar
from SpineAndBoneLib.Widgets import askFolder, onClick

from .OutputButtons import SelectedNodes
from .Scene.FolderWork import FolderWork


class FolderSection:
    def __init__(
        self, ui: Any, bar: JobBar, selectedNodes: SelectedNodes, opened: Callable[[Any], None]
    ):
        """`opened` takes each new scan's volume node."""
        self._ui = ui
        self._selectedNodes = selectedNodes
        self._opened = opened
        self._work: FolderWork | None = None
        self._notes: list[str] = []
        onClick(ui.chooseFolder, bar.act, self._chooseFolder)
        onClick(ui.saveNext, bar.act, self._saveAndNext)
        onClick(ui.skip, bar.act, self._skip)

    def update(self, busy: bool) -> None:
        work = self._work
        self._ui.chooseFolder.enabled = not busy
        self._ui.skip.enabled = not busy and work is not None
        self._ui.saveNext.enabled = not busy and work is not None and work.isOpen
        lines = [work.status(), *self._notes, *work.leftOut()] if work else []
        self._ui.folderStatus.text = "\n".join(lines)

    def _chooseFolder(self) -> str:
        folder = askFolder(_("Folder of scans"))
        if folder is None:
            return ""
        with slicer.util.WaitCursor():  # The search reads every DICOM header.
            work = FolderWork(folder)
        if self._work:
            self._work.skip()
        self._work = work
        return self._openNext(work)

    def _saveAndNext(self) -> str:
        assert self._work
        self._work.save(*self._selectedNodes())
        return self._openNext(self._work)

    def _skip(self) -> str:
        assert self._work
        self._work.skip()
        return self._openNext(self._work)

    def _openNext(self, work: FolderWork) -> str:
        self._notes = work.openNext()
        if not work.isOpen:
            return _("No scan is left to open in this folder.")
        self._opened(work.volumeNode)
        return ""
