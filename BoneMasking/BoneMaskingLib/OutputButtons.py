"""The controls that mark a mask as reviewed, save it, or make volumes from it."""

from collections.abc import Callable
from typing import Any

import slicer
from slicer.i18n import tr as _

from bone_masking.mask_files import surfaces_in
from SpineAndBoneLib.JobBar import JobBar
from SpineAndBoneLib.Widgets import askFolder, askWhereToSave, onClick
from vertebra_labeler.errors import UserError
from vertebra_labeler.shared.base.files import MASK_ENDINGS

from .Scene.Exports import export, exportSurfaces, maskedVolume
from .Scene.Logic import Logic
from .Scene.Skeleton import Skeleton

# Returns the segmentation node and the volume node that the user has selected.
SelectedNodes = Callable[[], tuple[Any, Any]]


class OutputButtons:
    def __init__(self, ui: Any, logic: Logic, bar: JobBar, selectedNodes: SelectedNodes):
        self._ui = ui
        self._logic = logic
        self._bar = bar
        self._selectedNodes = selectedNodes
        self._checkedState: object = None
        self._reviewed = False
        onClick(ui.reviewed, bar.act, self._markReviewed)
        onClick(ui.export, bar.act, self._export)
        onClick(ui.exportSurfaces, bar.act, self._exportSurfaces)
        onClick(ui.saveCase, bar.act, self._saveTrainingCase)
        onClick(ui.removeBone, bar.act, lambda: self._showMaskedVolume(keepBone=False))
        onClick(ui.keepBone, bar.act, lambda: self._showMaskedVolume(keepBone=True))

    def update(self, segmentationNode: Any, volumeNode: Any) -> None:
        self._ui.outputs.enabled = not self._logic.busy and segmentationNode is not None
        self._ui.reviewed.checked = self._isReviewed(segmentationNode, volumeNode)

    def _isReviewed(self, segmentationNode: Any, volumeNode: Any) -> bool:
        try:
            skeleton = Skeleton(segmentationNode, volumeNode)
            if skeleton.state() != self._checkedState:  # A check reads the whole mask.
                self._reviewed = skeleton.checkReviewed()
                self._checkedState = skeleton.state()
        except UserError:
            return False
        return self._reviewed

    def _skeleton(self) -> Skeleton:
        return Skeleton(*self._selectedNodes())

    def _markReviewed(self) -> None:
        self._skeleton().setReviewed(self._ui.reviewed.checked)

    def _export(self) -> str:
        segmentationNode, volumeNode = self._selectedNodes()
        names: tuple[str, ...] = _("Slicer segmentation"), "NIfTI", "NIfTI", _("DICOM Segmentation")
        names += _("Table of bones"), "STL"
        formats = dict(zip(MASK_ENDINGS, names, strict=True))
        path = askWhereToSave(_("Export mask"), "bones", formats)
        return export(segmentationNode, volumeNode, path, askFolder) if path else ""

    def _exportSurfaces(self) -> str:
        skeleton = self._skeleton()
        folder = askFolder(_("Folder for the surfaces"))
        if folder and surfaces_in(folder):
            text = _("{folder} holds surfaces of bones already. Choose another folder.")
            raise UserError(text.format(folder=folder))
        return exportSurfaces(skeleton, folder) if folder else ""

    def _saveTrainingCase(self) -> None:
        skeleton = self._skeleton()
        self._bar.saveTrainingCase(lambda corpus: self._logic.saveTrainingCase(skeleton, corpus))

    def _showMaskedVolume(self, keepBone: bool) -> None:
        slicer.util.setSliceViewerLayers(background=maskedVolume(self._skeleton(), keepBone))
