"""The module's scene logic: labelling jobs, the reviews they start, and saving. No widgets."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, Protocol

import numpy as np
import slicer
from slicer.i18n import tr as _

from vertebra_labeler.corrections import Draft
from vertebra_labeler.errors import UserError
from vertebra_labeler.evidence import Evidence
from vertebra_labeler.markups import write_markups

from .Geometry import moveBy, scanOf, toWorld, worldScanOf
from .PointList import PointList
from .Review import Review
from .WorkerClient import Callbacks, WorkerClient


class Listener(Protocol):
    def onProgress(self, fraction: float) -> None: ...

    def onJobEnded(self, message: str) -> None: ...

    def onLabelled(self, volumeNode: Any) -> None: ...

    def onSceneEdited(self) -> None:
        """Call `takeNodeEdits` once Slicer has finished its change."""


class Logic(slicer.util.VTKObservationMixin):
    def __init__(self, worker: WorkerClient, listener: Listener):
        super().__init__()
        self.worker, self._listener = worker, listener
        self.openReviews: dict[Any, Review] = {}  # By volume node.
        self._jobVolume: Any = None
        scene = slicer.mrmlScene
        self.addObserver(scene, scene.StartCloseEvent, self._onSceneClosing)
        self.addObserver(scene, scene.EndImportEvent, self._onSceneChanged)
        self.addObserver(scene, scene.NodeRemovedEvent, self._onSceneChanged)

    @property
    def busy(self) -> bool:
        return self._jobVolume is not None

    def cleanup(self) -> None:
        self._onSceneClosing()
        self.removeObservers()
        self.worker.stop()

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

    def label(self, volumeNode: Any, model: str = "", useGpu: bool = True) -> None:
        worldToVoxels = np.linalg.inv(worldScanOf(volumeNode).affine)

        def finish(evidence: str | None) -> str:
            if evidence is None:
                return _("No spine was found in this volume.")
            # The user may have hardened a transform while the job ran.
            move = moveBy(scanOf(volumeNode).affine @ worldToVoxels)
            return self._showLabels(volumeNode, Evidence.from_json(evidence).transformed(move))

        arguments = {"model": model or None, "device": "auto" if useGpu else "cpu"}
        self._submit("gather_evidence", volumeNode, arguments, finish)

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
            "save_training_case",
            volumeNode,
            arguments,
            lambda folder: _("Saved {path}.").format(path=folder),
        )

    @staticmethod
    def export(review: Review, path: Path) -> None:
        """In the volume's own coordinates, so that the points fit the volume's file."""
        write_markups(path, review.draft.labelling, review.draft.reviewed)

    def cancel(self, message: str = "") -> None:
        if self.busy:
            self.worker.stop()
            self._endJob(message or _("Cancelled."))

    def _submit(
        self, job: str, volumeNode: Any, arguments: dict[str, Any], finish: Callable[[Any], str]
    ) -> None:
        def onResult(result: Any) -> None:
            message = _("Something went wrong. The application log has the details.")
            try:
                message = finish(result)
            except UserError as error:
                message = str(error)
            finally:
                self._endJob(message)

        callbacks = Callbacks(self._listener.onProgress, onResult, self._endJob)
        self.worker.submit(
            f"vertebra_labeler.jobs:{job}", worldScanOf(volumeNode), arguments, callbacks
        )
        self._jobVolume = volumeNode

    def _endJob(self, message: str) -> None:
        self._jobVolume = None
        self._listener.onJobEnded(message)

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
        self.cancel(_("The scene was closed, so the job was stopped."))
        while self.openReviews:
            self.openReviews.popitem()[1].removeObservers()

    def _onSceneChanged(self, *_event: object) -> None:
        if self.busy and not slicer.mrmlScene.IsNodePresent(self._jobVolume):
            self.cancel(_("The volume was deleted, so the job was stopped."))
        self._closeOrphans()
        self._listener.onSceneEdited()

    def _closeOrphans(self) -> None:
        present = slicer.mrmlScene.IsNodePresent
        for volumeNode, review in list(self.openReviews.items()):
            if not (
                present(volumeNode) and volumeNode.GetImageData() and present(review.points.node)
            ):
                self.openReviews.pop(volumeNode).removeObservers()
