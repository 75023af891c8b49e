"""The part of the panel that works through a folder."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import ctk
import qt
import slicer
from slicer.i18n import tr as _

from SpineAndBoneLib.JobBar import JobBar
from SpineAndBoneLib.Widgets import button, row, textLabel

from .OutputButtons import WithBone
from .Scene.FolderWork import FolderWork
from .Scene.SegmentOnScan import SegmentOnScan


class FolderSection:
    def __init__(self, bar: JobBar, withBone: WithBone, opened: Callable[[Any], None]):
        """`opened` takes each new scan's volume node."""
        self._bar, self._opened = bar, opened
        self._work: FolderWork | None = None
        self._notes = ""
        self._choose = button(
            "chooseFolder",
            _("Open a folder..."),
            _("Work through its scans. Their masks go into its masks folder."),
            self._onChooseFolder,
        )
        self._saveNext = button(
            "saveNext",
            _("Save and next"),
            _("Save this mask, then open and mask the next scan."),
            lambda: withBone(self._saveAndNext),
        )
        self._skip = button("skip", _("Skip"), _("Leave this scan for later."), self._onSkip)
        self._status = textLabel("folderStatus")
        section = self.widget = ctk.ctkCollapsibleButton()
        section.objectName, section.text = "folder", _("Folder of scans")
        layout = qt.QVBoxLayout(section)
        layout.addLayout(row(self._choose, self._saveNext, self._skip))
        layout.addWidget(self._status)

    def update(self, busy: bool) -> None:
        work = self._work
        self._choose.enabled = not busy
        self._skip.enabled = not busy and work is not None
        self._saveNext.enabled = not busy and work is not None and work.isOpen
        self._status.text = "\n".join(filter(None, [work.status() if work else "", self._notes]))

    def _onChooseFolder(self) -> None:
        if folder := qt.QFileDialog.getExistingDirectory(
            slicer.util.mainWindow(), _("Folder of scans")
        ):
            with self._bar.reporting():
                earlier, self._work = self._work, FolderWork(Path(folder))
                if earlier:
                    earlier.skip()
                self._openNext(self._work)

    def _saveAndNext(self, bone: SegmentOnScan) -> None:
        assert self._work
        self._work.save(bone)
        self._openNext(self._work)

    def _onSkip(self) -> None:
        assert self._work
        with self._bar.reporting():
            self._work.skip()
            self._openNext(self._work)

    def _openNext(self, work: FolderWork) -> None:
        self._notes = "\n".join(work.openNext())
        self._bar.say("" if work.isOpen else _("No scan is left to open in this folder."))
        if work.isOpen:
            self._opened(work.volumeNode)
