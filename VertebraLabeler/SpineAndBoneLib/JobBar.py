"""The widgets that follow a job or an action: its progress, Cancel, and a line for messages."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import slicer
from slicer.i18n import tr as _

from vertebra_labeler.errors import UserError

from .JobLogic import POLL_MS, JobLogic
from .Widgets import askFolder, onClick, timer


class JobBar(slicer.util.VTKObservationMixin):
    def __init__(
        self, logic: JobLogic, refresh: Callable[[], None], progress: Any, cancel: Any, message: Any
    ):
        """`refresh` updates the owner's widgets after an action or a job. It calls `update`."""
        super().__init__()
        self._logic = logic
        self._refresh = refresh
        self._progress = progress
        self._cancel = cancel
        self._message = message
        self._pollTimer = timer(POLL_MS, self._poll)
        # A job can end inside one of the scene's observers, which is no time to read the scene.
        self._refreshTimer = timer(0, self._refreshNow)
        logic.onJobEnded = self._onJobEnded
        onClick(cancel, logic.cancel)
        # Before the logic's observer, which may say that closing the scene has stopped a job.
        scene = slicer.mrmlScene
        self.addObserver(scene, scene.StartCloseEvent, self._onSceneClosing, priority=1)
        self.say("")

    @property
    def hasMessage(self) -> bool:
        return bool(self._message.text)

    def say(self, message: str) -> None:
        self._message.text = message[:1].upper() + message[1:]
        self._message.visible = bool(message)

    def act(self, action: Callable[[], str | None]) -> None:
        """Clears the message, runs a user's action, and shows what it returns or why it failed."""
        self.say("")
        with self.reporting():
            if message := action():
                self.say(message)

    def saveTrainingCase(self, save: Callable[[Path], None]) -> None:
        """Asks for the training folder, and gives it to `save`."""
        if corpus := askFolder(_("Training folder")):
            save(corpus)

    @contextmanager
    def reporting(self) -> Iterator[None]:
        """Shows an error that the user can put right, and refreshes the owner."""
        try:
            yield
        except (UserError, OSError) as error:
            self.say(str(error))
        self._refreshNow()

    def refreshSoon(self) -> None:
        """Refreshes the owner once Slicer has finished the change that it is making."""
        self._refreshTimer.start()

    def update(self) -> None:
        busy = self._logic.busy
        if not busy:
            self._pollTimer.stop()
        elif not self._pollTimer.active:
            self._progress.value = 0
            self._pollTimer.start()
        self._progress.visible = self._cancel.visible = busy

    def cleanup(self) -> None:
        self.removeObservers()
        self._pollTimer.stop()
        self._refreshTimer.stop()

    def _poll(self) -> None:
        self._logic.worker.poll()
        self._progress.value = round(100 * self._logic.progress)

    def _onJobEnded(self, message: str) -> None:
        self.say(message)
        self.refreshSoon()

    def _onSceneClosing(self, *_event: object) -> None:
        self.say("")

    def _refreshNow(self) -> None:
        try:
            self._refresh()
        finally:
            self._refreshTimer.stop()  # The refresh's own changes call for no other.
