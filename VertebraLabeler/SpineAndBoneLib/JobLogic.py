"""Running one worker job on a volume, and stopping it if the volume or the scene goes away."""

import time
from collections.abc import Callable
from os import PathLike
from pathlib import Path
from typing import Any

import slicer
from slicer.i18n import tr as _

from vertebra_labeler.errors import UserError
from vertebra_labeler.shared.running.training_cases import StagedCase

from .Export import savedMessage
from .Geometry import worldScanOf
from .WorkerClient import Callbacks, sharedWorker

POLL_MS = 20


def modelSettings(model: str | PathLike[str] | None, device: str) -> dict[str, Any]:
    """A job's `model` and `device`. The worker has another working directory than Slicer."""
    return {"model": str(Path(model).absolute()) if model else None, "device": device}


class JobLogic(slicer.util.VTKObservationMixin):
    """The base of the logics that start jobs. A `JobBar` follows the job, or a script waits."""

    def __init__(self) -> None:
        super().__init__()
        self.worker = sharedWorker()
        self.progress = 0.0  # From 0 to 1.
        self.onJobEnded: Callable[[str], None] = lambda _message: None
        self._jobVolume: Any = None
        self._failure = ""
        scene = slicer.mrmlScene
        self.addObserver(scene, scene.StartCloseEvent, self._onSceneClosing)
        self.addObserver(scene, scene.NodeRemovedEvent, self._onSceneChanged)

    @property
    def busy(self) -> bool:
        return self._jobVolume is not None

    def wait(self) -> None:
        """Returns when the job is done. Raises UserError if it failed or was stopped."""
        while self.busy:
            time.sleep(POLL_MS / 1000)
            self.worker.poll()
            slicer.app.processEvents()
        if self._failure:
            raise UserError(self._failure)

    def cancel(self, message: str = "") -> None:
        if self.busy:
            self.worker.stop()
            self._fail(message or _("Cancelled."))

    def close(self) -> None:
        """Stops any job, and lets go of the scene. An idle worker stays, for the next job."""
        self._onSceneClosing()
        self.removeObservers()

    def _submit(
        self,
        function: str,
        volumeNode: Any,
        arguments: dict[str, Any],
        finish: Callable[[Any], str],
    ) -> None:
        """Starts a job. `finish` takes its result, and returns a message for the user."""

        def onResult(result: Any) -> None:
            try:
                message = finish(result)
            except (UserError, OSError) as error:
                self._fail(str(error))
            except Exception:
                self._fail(_("Something went wrong. The application log has the details."))
                raise
            else:
                self._endJob(message)

        callbacks = Callbacks(self._setProgress, onResult, self._fail)
        self.worker.submit(function, worldScanOf(volumeNode), arguments, callbacks)
        self._jobVolume = volumeNode
        self._failure = ""
        self.progress = 0.0

    def _submitTrainingCase(
        self, function: str, volumeNode: Any, labels: dict[str, Any], corpus: Path, remark: str = ""
    ) -> None:
        """Has the worker prepare a case, and adds it to the corpus once Cancel can't interrupt."""

        def finish(folders: list[str]) -> str:
            case = StagedCase(*map(Path, folders))
            case.commit()
            return savedMessage(case.destination, remark)

        self._submit(function, volumeNode, labels | {"corpus": str(corpus.absolute())}, finish)

    def _setProgress(self, fraction: float) -> None:
        self.progress = fraction

    def _fail(self, message: str) -> None:
        self._failure = message
        self._endJob(message)

    def _endJob(self, message: str) -> None:
        self._jobVolume = None
        self.onJobEnded(message)

    def _onSceneClosing(self, *_event: object) -> None:
        self.cancel(_("The scene was closed, so the job was stopped."))

    def _onSceneChanged(self, *_event: object) -> None:
        if self.busy and not slicer.mrmlScene.IsNodePresent(self._jobVolume):
            self.cancel(_("The volume was deleted, so the job was stopped."))
