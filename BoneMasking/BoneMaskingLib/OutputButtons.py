"""The buttons that save a mask, or make volumes from it."""

from collections.abc import Callable
from typing import Any

import qt
import slicer
from slicer.i18n import tr as _

from SpineAndBoneLib.Export import scanForExport
from SpineAndBoneLib.JobBar import JobBar
from SpineAndBoneLib.Widgets import askWhereToSave, button, row
from vertebra_labeler.shared.base.files import MASK_ENDINGS

from .Scene.Exports import export, maskedVolume
from .Scene.Logic import Logic
from .Scene.SegmentOnScan import SegmentOnScan

WithBone = Callable[[Callable[[SegmentOnScan], None]], None]  # Runs an action, and reports on it.


class OutputButtons:
    def __init__(self, logic: Logic, bar: JobBar, withBone: WithBone):
        self._logic, self._bar = logic, bar

        def action(name: str, text: str, toolTip: str, act: Callable[[SegmentOnScan], None]) -> Any:
            return button(name, text, toolTip, lambda: withBone(act))

        self.widget = qt.QWidget()
        self.widget.objectName = "outputs"
        layout = qt.QVBoxLayout(self.widget)
        layout.addLayout(
            row(
                action(
                    "export",
                    _("Export mask..."),
                    _("Write a .seg.nrrd, NIfTI or DICOM file, by the name's ending."),
                    self._export,
                ),
                action(
                    "saveCase",
                    _("Save as training case..."),
                    _(
                        "Add the scan and its Bone segment to a training folder, without header "
                        "fields or names."
                    ),
                    self._saveTrainingCase,
                ),
            )
        )
        layout.addLayout(
            row(
                action(
                    "removeBone",
                    _("Bone-removed volume"),
                    _("Make a copy of the CT with air in place of bone."),
                    lambda bone: _showVolume(maskedVolume(bone, False)),
                ),
                action(
                    "keepBone",
                    _("Bone-only volume"),
                    _("Make a copy of the CT with air in place of all else."),
                    lambda bone: _showVolume(maskedVolume(bone, True)),
                ),
            )
        )

    def _export(self, bone: SegmentOnScan) -> None:
        names = _("Slicer segmentation"), "NIfTI", "NIfTI", _("DICOM Segmentation")
        if path := askWhereToSave(
            _("Export mask"), "bones", dict(zip(MASK_ENDINGS, names, strict=True))
        ):
            self._bar.say(export(bone, path, scanForExport(bone.volumeNode, path)))

    def _saveTrainingCase(self, bone: SegmentOnScan) -> None:
        if corpus := qt.QFileDialog.getExistingDirectory(
            slicer.util.mainWindow(), _("Training folder")
        ):
            self._logic.saveTrainingCase(bone, corpus)


def _showVolume(volumeNode: Any) -> None:
    slicer.util.setSliceViewerLayers(background=volumeNode)
