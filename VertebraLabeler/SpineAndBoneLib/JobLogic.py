"""Running one worker job on a volume, and stopping it if the volume or the scene goes away."""

from collections.abc import Callable
from typing import Any, Protocol

import slicer
from slicer.i18n import tr as _

from vertebra_labeler.errors import UserError

from .Geometry import worldScanOf
from .WorkerClient import Callbacks, WorkerClient


class JobListener(Protocol):
    def onProgress(self, fraction: float) -> None: ...

    def onJobEnded(self, message: str) -> None: ...


class JobLogic(slicer.util.VTKObservationMixin):
    def __init__(self, worker: WorkerClient, listener: JobListener):
        super().__init__()
        self.worker, self._jobListener = worker, listener
        self._jobVolume: Any = None
        scene = slicer.mrmlScene
        self.addObserver(scene, scene.StartCloseEvent, self._onSceneClosing)
        self.addObserver(scene, scene.NodeRemovedEvent, self._onSceneChanged)

    @property
    def busy(self) -> bool:
        return self._jobVolume is not None

    def cleanup(self) -> None:
        self._onSceneClosing()
        self.removeObservers()
        if not self.worker.busy:
            self.worker.stop()

    def cancel(self, message: str = "") -> None:
        if self.busy:
            self.worker.stop()
            self._endJob(message or _("Cancelled."))

    def _submit(
        self,
        function: str,
        volumeNode: Any,
        arguments: dict[str, Any],
        finish: Callable[[Any], str],
    ) -> None:
        """`finish` takes the result, and gives a message for the user."""

        def onResult(result: Any) -> None:
            message = _("Something went wrong. The application log has the details.")
            try:
                message = finish(result)
            except UserError as error:
                message = str(error)
            finally:
                self._endJob(message)

        callbacks = Callbacks(self._jobListener.onProgress, onResult, self._endJob)
        self.worker.submit(function, worldScanOf(volumeNode), arguments, callbacks)
        self._jobVolume = volumeNode

    def _endJob(self, message: str) -> None:
        self._jobVolume = None
        self._jobListener.onJobEnded(message)

    def _onSceneClosing(self, *_event: object) -> None:
        self.cancel(_("The scene was closed, so the job was stopped."))

    def _onSceneChanged(self, *_event: object) -> None:
        if self.busy and not slicer.mrmlScene.IsNodePresent(self._jobVolume):
            self.cancel(_("The volume was deleted, so the job was stopped."))
