"""The module's scene logic: labelling jobs, the reviews they start, and saving. No widgets."""

from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol

import numpy as np
import slicer
from slicer.i18n import tr as _

from SpineAndBoneLib.Geometry import moveBy, scanOf, toWorld, worldScanOf
from SpineAndBoneLib.JobLogic import JobListener, JobLogic
from SpineAndBoneLib.WorkerClient import WorkerClient
from vertebra_labeler.corrections import Draft
from vertebra_labeler.errors import UserError
from vertebra_labeler.evidence import Evidence
from vertebra_labeler.outputs import write_labelling

from .PointList import PointList
from .Review import Review

if TYPE_CHECKING:
    from vertebra_labeler.reading import Scan


class Listener(JobListener, Protocol):
    def onLabelled(self, volumeNode: Any) -> None: ...

    def onSceneEdited(self) -> None:
        """Call `takeNodeEdits` once Slicer has finished its change."""


class Logic(JobLogic):
    def __init__(self, worker: WorkerClient, listener: Listener):
        super().__init__(worker, listener)
        self._listener = listener
        self.openReviews: dict[Any, Review] = {}  # By volume node.
        self.addObserver(slicer.mrmlScene, slicer.mrmlScene.EndImportEvent, self._onSceneChanged)

    def reviewOf(self, volumeNode: Any) -> Review | None:
        self._closeOrphans()
        if (
            volumeNode
            and volumeNode not in self.openReviews
            and volumeNode.GetImageData()
            and (points := PointList.of(volumeNode))
        ):
            self.openReviews[volumeNode] = Review(
                points, points.load(), self._listener.onSceneEdited
            )
            self._listener.onSceneEdited()  # The list may have been edited with the module closed.
        return self.openReviews.get(volumeNode)

    def takeNodeEdits(self) -> None:
        self._closeOrphans()
        for review in self.openReviews.values():
            review.takeNodeEdits()

    def label(self, volumeNode: Any, settings: dict[str, Any]) -> None:
        """`settings` has the job's `model` and `device`."""
        worldToVoxels = np.linalg.inv(worldScanOf(volumeNode).affine)

        def finish(evidence: str | None) -> str:
            if evidence is None:
                return _("No spine was found in this volume.")
            # The user may have hardened a transform while the job ran.
            move = moveBy(scanOf(volumeNode).affine @ worldToVoxels)
            return self._showLabels(volumeNode, Evidence.from_json(evidence).transformed(move))

        self._submit("vertebra_labeler.jobs:gather_evidence", volumeNode, settings, finish)

    def saveTrainingCase(self, review: Review, corpus: str) -> None:
        if fault := review.draft.evidence.header_fault:
            raise UserError(
                _("This volume is {fault}. Turn it upright and label it again first.").format(
                    fault=fault
                )
            )
        if not review.draft.reviewed:
            raise UserError(
                _("Training takes these names as the truth. Mark them as reviewed first.")
            )
        volumeNode = review.points.volumeNode
        centres = {
            mark.level: mark.position
            for mark in review.draft.transformed(moveBy(toWorld(volumeNode))).marks
        }
        arguments = {"centres": centres, "corpus": corpus}
        self._submit(
            "vertebra_labeler.jobs:save_training_case",
            volumeNode,
            arguments,
            lambda folder: _("Saved {path}.").format(path=folder),
        )

    @staticmethod
    def export(review: Review, path: Path, scan: "Scan") -> None:
        """In the volume's own coordinates, so that the points fit the volume's file."""
        write_labelling(path, review.draft.labelling, scan, True, review.draft.reviewed)

    def _showLabels(self, volumeNode: Any, evidence: Evidence) -> str:
        message = ""
        if review := self.reviewOf(volumeNode):
            review.edit(lambda draft: draft.relabelled(evidence))
            if review.draft.is_corrected:
                message = _("Your corrections were kept. To start afresh, delete the point list.")
        else:
            review = Review(
                PointList.create(volumeNode), Draft.start(evidence), self._listener.onSceneEdited
            )
            review.show(review.draft)
            self.openReviews[volumeNode] = review
        self._listener.onLabelled(volumeNode)
        return message

    def _onSceneClosing(self, *_event: object) -> None:
        super()._onSceneClosing()
        while self.openReviews:
            self.openReviews.popitem()[1].removeObservers()

    def _onSceneChanged(self, *_event: object) -> None:
        super()._onSceneChanged()
        self._closeOrphans()
        self._listener.onSceneEdited()

    def _closeOrphans(self) -> None:
        present = slicer.mrmlScene.IsNodePresent
        for volumeNode, review in list(self.openReviews.items()):
            if not (
                present(volumeNode) and volumeNode.GetImageData() and present(review.points.node)
            ):
                self.openReviews.pop(volumeNode).removeObservers()
