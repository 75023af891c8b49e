"""The module's scene logic: labelling jobs, the reviews they start, and saving. No widgets."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import slicer
from slicer.i18n import tr as _

from SpineAndBoneLib.Dependencies import ensureTorch
from SpineAndBoneLib.Export import AskDicomFolder, savedMessage, scanForExport, seriesInDatabase
from SpineAndBoneLib.Geometry import moveBy, scanOf, toWorld, worldScanOf
from SpineAndBoneLib.JobLogic import JobLogic
from vertebra_labeler.corrections import Draft
from vertebra_labeler.errors import UserError
from vertebra_labeler.evidence import Evidence
from vertebra_labeler.measuring.measurements import assess
from vertebra_labeler.outputs import write_labelling
from vertebra_labeler.outputs.measurement_files import write_measurements

from .PointList import PointList
from .Review import Review


class Logic(JobLogic):
    def __init__(self, onSceneEdited: Callable[[], None] = lambda: None):
        """`onSceneEdited` asks for a call of `takeNodeEdits`, once Slicer has made its change."""
        super().__init__()
        self._onSceneEdited = onSceneEdited
        self.openReviews: dict[Any, Review] = {}  # By volume node.
        scene = slicer.mrmlScene
        self.addObserver(scene, scene.EndImportEvent, self._onSceneChanged)
        self.addObserver(scene, scene.NodeAddedEvent, self._onNodeAdded)

    def reviewOf(self, volumeNode: Any) -> Review | None:
        """The review of a volume's point list. None if the volume has not been labelled."""
        self._closeOrphans()
        if volumeNode is None or volumeNode.GetImageData() is None:
            return None
        if volumeNode not in self.openReviews and (points := PointList.of(volumeNode)):
            self.openReviews[volumeNode] = Review(points, points.load(), self._onSceneEdited)
            self._onSceneEdited()  # The list may have been edited with the module closed.
        return self.openReviews.get(volumeNode)

    def currentReviewOf(self, volumeNode: Any) -> Review:
        """The review, with every edit so far taken in. Raises UserError if there is none."""
        review = self.reviewOf(volumeNode)
        if review is None:
            raise UserError(_("This volume has no labels yet. Label its vertebrae first."))
        review.takeNodeEdits()
        return review

    def takeNodeEdits(self) -> None:
        self._closeOrphans()
        for review in self.openReviews.values():
            review.takeNodeEdits()

    def label(
        self,
        volumeNode: Any,
        settings: dict[str, Any],
        done: Callable[[Review], None] = lambda _review: None,
    ) -> None:
        """Starts labelling, with the `model` and `device` in `settings`."""
        ensureTorch()
        worldToVoxels = np.linalg.inv(worldScanOf(volumeNode).affine)

        def finish(evidence: str | None) -> str:
            if evidence is None:
                raise UserError(_("No spine was found in this volume."))
            # The user may have hardened a transform while the job ran.
            move = moveBy(scanOf(volumeNode).affine @ worldToVoxels)
            review = self._showLabels(volumeNode, Evidence.from_json(evidence).transformed(move))
            review.bodies.want()
            done(review)
            if review.draft.is_corrected:
                return _("Your corrections were kept. To start afresh, delete the point list.")
            return ""

        self._submit("vertebra_labeler.jobs:gather_evidence", volumeNode, settings, finish)

    def saveTrainingCase(self, review: Review, corpus: Path) -> None:
        """Starts adding the scan and its reviewed points to a corpus."""
        if fault := review.draft.evidence.header_fault:
            text = _("This volume is {fault}. Turn it upright and label it again first.")
            raise UserError(text.format(fault=fault))
        if not review.draft.marks:
            raise UserError(_("There are no points to save."))
        if not review.draft.reviewed:
            raise UserError(
                _("Training takes these names as the truth. Mark them as reviewed first.")
            )
        volumeNode = review.points.volumeNode
        inWorld = review.draft.transformed(moveBy(toWorld(volumeNode)))
        labels = {"centres": {mark.level: mark.position for mark in inWorld.marks}}
        self._submitTrainingCase(
            "vertebra_labeler.jobs:stage_training_case", volumeNode, labels, corpus
        )

    @staticmethod
    def export(review: Review, path: Path, askDicomFolder: AskDicomFolder) -> str:
        """Writes the points, and returns a message for the user.

        They are in the volume's own coordinates, so that they fit the volume's file.
        """
        scan = scanForExport(review.points.volumeNode, path, askDicomFolder)
        draft = review.draft
        remark = write_labelling(
            path, draft.labelling, scan, overwrite=True, reviewed=draft.reviewed
        )
        return savedMessage(path, remark)

    @staticmethod
    def exportMeasurements(review: Review, path: Path, askDicomFolder: AskDicomFolder) -> str:
        """Writes the table or the page, and returns a message for the user."""
        volumeNode, draft = review.points.volumeNode, review.draft
        # A series in the database has the slice numbers that the user's viewer shows.
        scan = seriesInDatabase(volumeNode) or scanForExport(volumeNode, path, askDicomFolder)
        measurements = assess(draft.labelling, review.bodies.bySite, scan)
        remark = write_measurements(
            path, measurements, scan, overwrite=True, reviewed=draft.reviewed
        )
        return savedMessage(path, remark)

    def _showLabels(self, volumeNode: Any, evidence: Evidence) -> Review:
        if review := self.reviewOf(volumeNode):
            review.edit(lambda draft: draft.relabelled(evidence))
            return review
        draft = Draft.start(evidence)
        points = PointList.create(volumeNode)
        points.show(draft)
        review = self.openReviews[volumeNode] = Review(points, draft, self._onSceneEdited)
        return review

    def _onSceneClosing(self, *_event: object) -> None:
        super()._onSceneClosing()
        while self.openReviews:
            _volumeNode, review = self.openReviews.popitem()
            review.removeObservers()

    def _onSceneChanged(self, *_event: object) -> None:
        super()._onSceneChanged()
        self._closeOrphans()
        self._onSceneEdited()

    def _onNodeAdded(self, *_event: object) -> None:
        # A script may have labelled a volume. A scene that is opening has no points yet.
        if not slicer.mrmlScene.IsBatchProcessing():
            self._onSceneEdited()

    def _closeOrphans(self) -> None:
        present = slicer.mrmlScene.IsNodePresent
        for volumeNode, review in list(self.openReviews.items()):
            hasScan = present(volumeNode) and volumeNode.GetImageData()
            if not (hasScan and present(review.points.node)):
                self.openReviews.pop(volumeNode).removeObservers()
